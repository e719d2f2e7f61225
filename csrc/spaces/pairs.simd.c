/* Sums of squares for eight pairs at a time. The squares are made along each row and transposed, so
 * that lanes hold pairs and each sum still runs in column order. */
#include "spaces/pairs.h"

#include "simd/loads.h"
#include "simd/transpose.h"

enum { PAIRS = 8, SQUARES = PAIRS / VD_LANES };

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

FC_INLINE float quick_sum(fc_storage storage, bool divides, const void *x, float x_scale,
                          const void *y, float y_scale, int64_t n_columns) {
    vf sums[4] = {vf_zero(), vf_zero(), vf_zero(), vf_zero()};
    float rest = 0;
    int64_t column = 0;
    for (; column + 4 * VF_LANES <= n_columns; column += 4 * VF_LANES) {
        FC_UNROLL for (int v = 0; v < 4; v++) {
            const vf from = vf_load_cells(x, column + v * VF_LANES, storage),
                     to = vf_load_cells(y, column + v * VF_LANES, storage);
            const vf gap = divides ? vf_fma(from, vf_set(x_scale), vf_mul(to, vf_set(-y_scale)))
                                   : vf_sub(from, to);
            sums[v] = vf_fma(gap, gap, sums[v]);
        }
    }
    for (; column < n_columns; column++) {
        const float gap = fc_narrow_cell(x, column, storage) * x_scale -
                          fc_narrow_cell(y, column, storage) * y_scale;
        rest += gap * gap;
    }
    return vf_sum(vf_add(vf_add(sums[0], sums[1]), vf_add(sums[2], sums[3]))) + rest;
}

double FC_SIMD(fc_quick_root)(const fc_space *a, int32_t row_a, const fc_space *b, int32_t row_b) {
    const fc_storage storage = a->points.storage;
    if (storage == FC_FLOAT64 || storage != b->points.storage)
        return 0;
    const void *x = fc_value_address(a, row_a, 0), *y = fc_value_address(b, row_b, 0);
    const int64_t d = a->points.n_columns;
    if (a->lengths && !(FC_MAX(a->lengths[row_a], b->lengths[row_b]) < 1e30))
        return 0;
#define SUM(storage)                                                             \
    (a->lengths ? quick_sum(storage, true, x, (float)(1 / a->lengths[row_a]), y, \
                            (float)(1 / b->lengths[row_b]), d)                   \
                : quick_sum(storage, false, x, 1, y, 1, d))
    const float sum = storage == FC_FLOAT32 ? SUM(FC_FLOAT32) : SUM(storage);
    if (!(1e-25f < sum && sum < 1e38f))
        return 0;
    return sqrt(sum) * (1 - (double)(d / VF_LANES + 80) * 0x1p-24) - (a->lengths ? 0x1p-21 : 0);
}
