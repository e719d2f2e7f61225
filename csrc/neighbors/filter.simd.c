/* The float32 filter: |a - b|^2 = |a|^2 + |b|^2 - 2 a.b for offsets a and b from one pivot.
 *
 * The lengths come from float64. The product of rounded offsets is off by at most
 * (d + 2) 2^-24 |a| |b|, so twice (d + 16) 2^-24 (t |a|^2 + |b|^2 / t) covers it and the rounding
 * of the comparison, for any t up to 1. For a far query, |b| / |a| is far tighter than 1. Pairs
 * that close to the limit get the distance of record. */
#include "neighbors/methods.h"
#include "simd/vec.h"
#include "spaces/pairs.h"

enum { ROWS = VEC_REGISTERS == 32 ? 8 : 4, SPAN = 2 * VF_LANES };

#define FAR_OUT 64          /* the squared length of a query, over that of the rows */
#define LEAST_RATIO 0x1p-22 /* of t, which must also cover the errors of float64 */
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

FC_INLINE void multiply(int n_rows, const float *const *rows, const float *block, int64_t d,
                        float *out) {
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
            vf_store(out + r * FC_BLOCK + lane, sums[r][0]);
            vf_store(out + r * FC_BLOCK + lane + VF_LANES, sums[r][1]);
        }
    }
}

static void multiply_all(int count, const float *const *rows, const float *block, int64_t d,
                         float *out) {
    int done = 0;
    for (; done + ROWS <= count; done += ROWS)
        multiply(ROWS, rows + done, block, d, out + done * FC_BLOCK);
    for (; done + ROWS / 2 <= count; done += ROWS / 2)
        multiply(ROWS / 2, rows + done, block, d, out + done * FC_BLOCK);
    for (; done + 2 <= count; done += 2)
        multiply(2, rows + done, block, d, out + done * FC_BLOCK);
    if (done < count)
        multiply(1, rows + done, block, d, out + done * FC_BLOCK);
}

/* The places where share * |b|^2 + rest <= a.b */
FC_INLINE uint32_t reaching(const float *products, const float *squares, double share,
                            double rest) {
    uint32_t bits = 0;
    for (int i = 0; i < FC_BLOCK; i += VF_LANES) {
        const vf bound = vf_fma(vf_load(squares + i), vf_set((float)share), vf_set((float)rest));
        bits |= vf_bits(vf_le(bound, vf_load(products + i))) << i;
    }
    return bits;
}

/* Clears the doubtful places that lie beyond their query's limit. */
static void settle(const fc_walk *walk, uint32_t queries, const uint32_t *doubts, int64_t block,
                   uint32_t *near) {
    int32_t asking[FC_BLOCK * FC_BLOCK], rows[FC_BLOCK * FC_BLOCK];
    double reduced[FC_BLOCK * FC_BLOCK];
    int count = 0;
    FC_FOR_EACH_BIT(slot, queries) {
        FC_FOR_EACH_BIT(i, doubts[slot]) {
            asking[count] = walk->batch.rows[slot];
            rows[count++] = walk->index->rows[block * FC_BLOCK + i];
        }
    }
    if (!count)
        return;
    fc_measure_pairs(walk->run, walk->queries, asking, walk->index->space, rows, count, reduced);
    count = 0;
    FC_FOR_EACH_BIT(slot, queries) {
        FC_FOR_EACH_BIT(i, doubts[slot]) {
            near[slot] ^= (uint32_t)(reduced[count++] > walk->batch.limits[slot]) << i;
        }
    }
}

uint32_t FC_SIMD(fc_filter_block)(fc_walk *walk, const fc_centered *centered, uint32_t queries,
                                  int64_t block, uint32_t *near) {
    const fc_index *index = walk->index;
    const int64_t d = fc_dimensions(index->space), first_place = block * FC_BLOCK;
    const double error = (double)(d + 16) * 0x1p-23;
    const double limit_scale = centered->scale * centered->scale / 2;
    const double outer = index->pivots->outer[block] * centered->scale;
    const float *squares = index->pivots->squares + first_place, *rows[FC_BLOCK];
    float products[FC_BLOCK * FC_BLOCK], *line = products;
    uint32_t found = 0, doubts[FC_BLOCK];
    int count = 0;
    FC_FOR_EACH_BIT(slot, queries) { rows[count++] = centered->offsets + slot * d; }
    multiply_all(count, rows, index->pivots->offsets + first_place * d, d, products);
    FC_FOR_EACH_BIT(slot, queries) {
        const double square = centered->squares[slot], limit = walk->batch.limits[slot];
        const double rest = square / 2 - FC_MIN(limit * limit_scale, 4 * LARGEST_SQUARE);
        uint32_t maybe = index->members[block], surely = 0;
        if (square < LARGEST_SQUARE && error < 0.5) {
            double of_row = error / 2, slack = of_row * square;
            if (square > FAR_OUT * outer * outer) {
                const double t = FC_MAX(outer / sqrt(square), LEAST_RATIO);
                of_row /= t, slack *= t;
            }
            maybe &= reaching(line, squares, 0.5 - of_row, rest - slack - UNDERFLOW_SLACK);
            surely = reaching(line, squares, 0.5 + of_row, rest + slack + UNDERFLOW_SLACK);
        }
        near[slot] = maybe, doubts[slot] = maybe & ~surely;
        line += FC_BLOCK;
    }
    settle(walk, queries, doubts, block, near);
    FC_FOR_EACH_BIT(slot, queries) { found |= (uint32_t)(near[slot] != 0) << slot; }
    return found;
}
