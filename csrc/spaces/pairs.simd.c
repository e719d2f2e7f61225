/* Sums of squares for eight pairs at a time. The squares are made along each row and transposed, so
 * that lanes hold pairs and each sum still runs in column order. */
#include "spaces/pairs.h"

#include <string.h>

#include "simd/loads.h"
#include "simd/transpose.h"

enum { PAIRS = 8, SQUARES = PAIRS / VD_LANES, QUICK = PAIRS / 2 };

typedef struct {
    const char *values[PAIRS];
    double lengths[PAIRS], inverses[PAIRS];
} side;

/* One correction with fused operations makes a product with the inverse the correctly rounded
 * quotient (Brisebarre, Muller and Raina, 2004). That needs no underflow, so narrow values. */
FC_INLINE vd coordinates(fc_storage storage, bool divides, const side *s, int pair,
                         int64_t column) {
    const vd values = vd_load_cells(s->values[pair], column, storage);
    if (!divides)
        return values;
    if (storage == FC_FLOAT64 || VD_LANES < 4)
        return vd_div(values, vd_set(s->lengths[pair]));
    const vd inverse = vd_set(s->inverses[pair]), quotient = vd_mul(values, inverse);
    return vd_fma(vd_fma(quotient, vd_set(-s->lengths[pair]), values), inverse, quotient);
}

FC_INLINE void add_columns(fc_storage of_a, fc_storage of_b, bool divides, const side *a,
                           const side *b, int64_t n_columns, double *sums) {
    vd totals[SQUARES];
    FC_UNROLL for (int s = 0; s < SQUARES; s++) totals[s] = vd_zero();
    for (int64_t column = 0; column < n_columns; column += VD_LANES) {
        FC_UNROLL for (int s = 0; s < SQUARES; s++) {
            vd terms[VD_LANES];
            FC_UNROLL for (int i = 0; i < VD_LANES; i++) {
                const vd gap = vd_sub(coordinates(of_a, divides, a, s * VD_LANES + i, column),
                                      coordinates(of_b, divides, b, s * VD_LANES + i, column));
                terms[i] = vd_mul(gap, gap);
            }
            vd_transpose(terms);
            FC_UNROLL for (int i = 0; i < VD_LANES; i++) totals[s] = vd_add(totals[s], terms[i]);
        }
    }
    FC_UNROLL for (int s = 0; s < SQUARES; s++) vd_store(sums + s * VD_LANES, totals[s]);
}

FC_INLINE void find_rows(const fc_space *space, const int32_t *rows, int64_t count, side *s) {
    for (int i = 0; i < PAIRS; i++) {
        const int32_t row = rows[FC_MIN(i, count - 1)];
        s->values[i] = fc_value_address(space, row, 0);
        s->lengths[i] = space->lengths ? space->lengths[row] : 1;
        s->inverses[i] = space->lengths ? 1 / s->lengths[i] : 1;
        FC_PREFETCH(fc_value_address(space, rows[FC_MIN(i + PAIRS, count - 1)], 0));
    }
}

void FC_SIMD(fc_square_pairs)(const fc_space *a, const int32_t *rows_a, const fc_space *b,
                              const int32_t *rows_b, int64_t count, double *reduced) {
    const int64_t n_columns = a->points.n_columns, whole = n_columns - n_columns % VD_LANES;
    const fc_storage of_a = a->points.storage, of_b = b->points.storage;
    for (int64_t first = 0; first < count; first += PAIRS) {
        side x, y;
        double sums[PAIRS];
        find_rows(a, rows_a + first, count - first, &x);
        find_rows(b, rows_b + first, count - first, &y);
#define ADD_AS(of_x, of_y)                                           \
    (a->lengths ? add_columns(of_x, of_y, true, &x, &y, whole, sums) \
                : add_columns(of_x, of_y, false, &x, &y, whole, sums))
#define ADD_ALIKE(storage) ADD_AS(storage, storage)
        of_a == of_b ? FC_FOR_STORAGE(of_a, ADD_ALIKE) : ADD_AS(of_a, of_b);
        for (int64_t i = first; i < FC_MIN(first + PAIRS, count); i++) {
            reduced[i] = sums[i - first];
            for (int64_t c = whole; c < n_columns; c++) {
                const double gap = fc_coordinate(a, rows_a[i], c) - fc_coordinate(b, rows_b[i], c);
                reduced[i] += gap * gap;
            }
        }
    }
}

/* Scattered rows come slowly from memory, so several are read at once, and the next are fetched. */
FC_INLINE void quick_sums(fc_storage storage, bool divides, const side *a, const side *b,
                          int64_t n_columns, double *sums) {
    vf totals[QUICK];
    int64_t column = 0;
    FC_UNROLL for (int i = 0; i < QUICK; i++) totals[i] = vf_zero();
    for (; column + 2 * VF_LANES <= n_columns; column += 2 * VF_LANES) {
        FC_UNROLL for (int i = 0; i < QUICK; i++) {
            FC_PREFETCH(b->values[QUICK + i] + column * fc_size_of(storage));
            FC_UNROLL for (int v = 0; v < 2; v++) {
                const vf from = vf_load_cells(a->values[i], column + v * VF_LANES, storage),
                         to = vf_load_cells(b->values[i], column + v * VF_LANES, storage);
                const vf gap = divides ? vf_fma(from, vf_set((float)a->inverses[i]),
                                                vf_mul(to, vf_set((float)-b->inverses[i])))
                                       : vf_sub(from, to);
                totals[i] = vf_fma(gap, gap, totals[i]);
            }
        }
    }
    FC_UNROLL for (int i = 0; i < QUICK; i++) sums[i] = vf_sum(totals[i]);
    for (; column < n_columns; column++)
        for (int i = 0; i < QUICK; i++) {
            const float gap =
                fc_narrow_cell(a->values[i], column, storage) * (float)a->inverses[i] -
                fc_narrow_cell(b->values[i], column, storage) * (float)b->inverses[i];
            sums[i] += gap * gap;
        }
}

/* The same where a side is float64, or the two differ. */
FC_INLINE void quick_wide_sums(fc_storage of_a, fc_storage of_b, const side *a, const side *b,
                               int64_t n_columns, double *sums) {
    vd totals[QUICK];
    int64_t column = 0;
    FC_UNROLL for (int i = 0; i < QUICK; i++) totals[i] = vd_zero();
    for (; column + VD_LANES <= n_columns; column += VD_LANES) {
        FC_UNROLL for (int i = 0; i < QUICK; i++) {
            const vd to =
                vd_mul(vd_load_cells(b->values[i], column, of_b), vd_set(-b->inverses[i]));
            const vd gap =
                vd_fma(vd_load_cells(a->values[i], column, of_a), vd_set(a->inverses[i]), to);
            totals[i] = vd_fma(gap, gap, totals[i]);
        }
    }
    /* The last few columns are left out, which only lowers a sum. */
    FC_UNROLL for (int i = 0; i < QUICK; i++) sums[i] = vd_sum(totals[i]);
}

void FC_SIMD(fc_quick_roots)(const fc_space *a, const int32_t *rows_a, const fc_space *b,
                             const int32_t *rows_b, int64_t count, double *roots) {
    const fc_storage storage = a->points.storage;
    const int64_t d = a->points.n_columns;
    const double share = 1 - (double)(d / VF_LANES + 80) * 0x1p-24;
    memset(roots, 0, count * sizeof *roots);
    for (int64_t first = 0; first < count; first += QUICK) {
        side x, y;
        double sums[QUICK];
        find_rows(a, rows_a + first, count - first, &x);
        find_rows(b, rows_b + first, count - first, &y);
#define SUM(storage)                                         \
    (a->lengths ? quick_sums(storage, true, &x, &y, d, sums) \
                : quick_sums(storage, false, &x, &y, d, sums))
        if (storage == FC_FLOAT64 && b->points.storage == FC_FLOAT32) /* as queries from a list */
            quick_wide_sums(FC_FLOAT64, FC_FLOAT32, &x, &y, d, sums);
        else if (storage != b->points.storage)
            quick_wide_sums(storage, b->points.storage, &x, &y, d, sums);
        else if (storage == FC_FLOAT64)
            quick_wide_sums(FC_FLOAT64, FC_FLOAT64, &x, &y, d, sums);
        else
            storage == FC_FLOAT32 ? SUM(FC_FLOAT32) : SUM(storage);
        for (int i = 0; i < FC_MIN(QUICK, count - first); i++)
            if (1e-25f < sums[i] && sums[i] < 1e38f && FC_MAX(x.lengths[i], y.lengths[i]) < 1e30)
                roots[first + i] = sqrt(sums[i]) * share - (a->lengths ? 0x1p-21 : 0);
    }
}
