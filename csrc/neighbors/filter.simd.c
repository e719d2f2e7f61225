/* The float32 filter: |a - b|^2 = |a|^2 + |b|^2 - 2 a.b for offsets a and b from one pivot.
 *
 * The lengths come from float64. The product of rounded offsets is off by at most
 * (d + 2) 2^-24 |a| |b|, so twice (d + 16) 2^-24 (|a|^2 + |b|^2) covers it and the rounding of the
 * comparison. Pairs that close to the limit get the distance of record. */
#include "neighbors/methods.h"
#include "simd/vec.h"

enum { ROWS = VEC_REGISTERS == 32 ? 8 : 4, SPAN = 2 * VF_LANES };

#define UNDERFLOW_SLACK 1e-30
#define LARGEST_SQUARE 1e30 /* beyond it, float32 could overflow */

void FC_SIMD(fc_center_row)(const double *row, const double *pivot, int64_t n_columns, double scale,
                            float *offset) {
    int64_t c = 0;
    for (; c + VD_LANES <= n_columns; c += VD_LANES)
        vd_store_floats(offset + c,
                        vd_mul(vd_sub(vd_load(row + c), vd_load(pivot + c)), vd_set(scale)));
    for (; c < n_columns; c++)
        offset[c] = (float)((row[c] - pivot[c]) * scale);
}

typedef struct {
    const float *offsets[FC_BLOCK];
    /* A product is near if it reaches a query's and a row's share of the bound together. */
    float query_maybe[FC_BLOCK], query_surely[FC_BLOCK], row_maybe[FC_BLOCK], row_surely[FC_BLOCK];
    uint32_t maybe[FC_BLOCK], surely[FC_BLOCK];
} products;

FC_INLINE void multiply(int n_rows, products *p, int first, const float *block, int64_t d) {
    const float *rows[ROWS];
    uint32_t maybe[ROWS] = {0}, surely[ROWS] = {0};
    FC_UNROLL for (int r = 0; r < n_rows; r++) rows[r] = p->offsets[first + r];
    for (int lane = 0; lane < FC_BLOCK; lane += SPAN) {
        vf sums[ROWS][2];
        FC_UNROLL for (int r = 0; r < n_rows; r++) sums[r][0] = sums[r][1] = vf_zero();
        for (int64_t c = 0; c < d; c++) {
            const vf low = vf_load(block + c * FC_BLOCK + lane);
            const vf high = vf_load(block + c * FC_BLOCK + lane + VF_LANES);
            FC_UNROLL for (int r = 0; r < n_rows; r++) {
                const vf x = vf_set(rows[r][c]);
                sums[r][0] = vf_fma(x, low, sums[r][0]);
                sums[r][1] = vf_fma(x, high, sums[r][1]);
            }
        }
        FC_UNROLL for (int r = 0; r < n_rows; r++) {
            FC_UNROLL for (int v = 0; v < 2; v++) {
                const int at = lane + v * VF_LANES;
                const vf lower =
                    vf_add(vf_set(p->query_maybe[first + r]), vf_load(p->row_maybe + at));
                const vf upper =
                    vf_add(vf_set(p->query_surely[first + r]), vf_load(p->row_surely + at));
                maybe[r] |= vf_bits(vf_le(lower, sums[r][v])) << at;
                surely[r] |= vf_bits(vf_le(upper, sums[r][v])) << at;
            }
        }
    }
    FC_UNROLL for (int r = 0; r < n_rows; r++) {
        p->maybe[first + r] = maybe[r];
        p->surely[first + r] = surely[r];
    }
}

uint32_t FC_SIMD(fc_filter_block)(fc_walk *walk, const fc_centered *centered, uint32_t queries,
                                  int64_t block, uint32_t *near) {
    const fc_index *index = walk->index;
    const int64_t d = fc_dimensions(index->space), first_place = block * FC_BLOCK;
    const double error = (double)(d + 16) * 0x1p-23, scale = centered->scale;
    const float *rows = index->pivots->offsets + first_place * d;
    products p;
    int count = 0, done = 0;
    for (int i = 0; i < FC_BLOCK; i += VF_LANES) {
        const vf squares = vf_load(index->pivots->squares + first_place + i);
        vf_store(p.row_maybe + i, vf_mul(squares, vf_set((float)((1 - error) / 2))));
        vf_store(p.row_surely + i, vf_mul(squares, vf_set((float)((1 + error) / 2))));
    }
    FC_FOR_EACH_BIT(slot, queries) {
        const double square = FC_MIN(centered->squares[slot], LARGEST_SQUARE);
        const double limit = FC_MIN(walk->batch.limits[slot] * scale * scale, 8 * LARGEST_SQUARE);
        p.offsets[count] = centered->offsets + slot * d;
        p.query_maybe[count] = (float)(((1 - error) * square - limit - UNDERFLOW_SLACK) / 2);
        p.query_surely[count++] = (float)(((1 + error) * square - limit + UNDERFLOW_SLACK) / 2);
    }
    for (; done + ROWS <= count; done += ROWS)
        multiply(ROWS, &p, done, rows, d);
    for (; done + ROWS / 2 <= count; done += ROWS / 2)
        multiply(ROWS / 2, &p, done, rows, d);
    for (; done + 2 <= count; done += 2)
        multiply(2, &p, done, rows, d);
    if (done < count)
        multiply(1, &p, done, rows, d);
    uint32_t found = 0;
    count = 0;
    FC_FOR_EACH_BIT(slot, queries) {
        const bool trusted = centered->squares[slot] < LARGEST_SQUARE && error < 0.5;
        const uint32_t surely = trusted ? p.surely[count] : 0;
        uint32_t bits = (trusted ? p.maybe[count] : UINT32_MAX) & index->members[block];
        FC_FOR_EACH_BIT(i, bits & ~surely) {
            double reduced = fc_reduced_distance(walk->queries, walk->batch.rows[slot],
                                                 index->space, index->rows[first_place + i]);
            bits ^= (uint32_t)(reduced > walk->batch.limits[slot]) << i;
        }
        near[slot] = bits;
        found |= (uint32_t)(bits != 0) << slot;
        count++;
    }
    return found;
}
