/* Hartigan's rule for two halves. A cut takes |s|^2 / (w0 w1) off the error, where s is the first
 * half's sum about the mean, so a row's move is judged by one product with s, and made at once.
 * Dense rows meet the sums a block at a time, and a move reaches the rest of its block through
 * their products with it. Lanes are fixed and nothing is fused, so every level gives the same bits.
 */
#include "centers/halving.h"

#include "simd/vec.h"

enum { BLOCK = FC_CUT_BLOCK, LINE = 2 * FC_CUTS, VECTORS = LINE / VF_LANES, STRANDS = 4 };
#define LEAST_LEFT 1e-6 /* of a half's weight, by one move: what is less may be rounding */

/* Some rows, with a number for each cut: their products with a table, or their shares in it. */
typedef struct {
    int count;
    const fc_sampled_row *rows[BLOCK];
    double by_cut[BLOCK][FC_CUTS];
} block;

/* Two values by turns, as they meet this vector of a line. */
FC_INLINE vf two_columns(const float *values, int vector) {
#if VF_LANES == 1
    return values[vector % 2];
#else
    (void)vector;
    double both;
    memcpy(&both, values, sizeof both);
    const vd repeated = vd_set(both);
    vf floats;
    memcpy(&floats, &repeated, sizeof floats);
    return floats;
#endif
}

FC_INLINE void multiply_dense(const fc_cuts *cuts, const float *table, block *some) {
    const float *values[BLOCK];
    vf sums[BLOCK][VECTORS];
    FC_UNROLL for (int r = 0; r < BLOCK; r++) {
        values[r] = cuts->values + some->rows[FC_MIN(r, some->count - 1)]->begin;
        FC_UNROLL for (int v = 0; v < VECTORS; v++) sums[r][v] = vf_zero();
    }
    for (int64_t column = 0; column < cuts->n_columns; column += 2, table += LINE)
        FC_UNROLL for (int r = 0; r < BLOCK; r++) {
            FC_UNROLL for (int v = 0; v < VECTORS; v++) sums[r][v] =
                vf_add(sums[r][v],
                       vf_mul(two_columns(values[r] + column, v), vf_load(table + v * VF_LANES)));
        }
    float lanes[BLOCK][LINE];
    FC_UNROLL for (int r = 0; r < BLOCK; r++) {
        FC_UNROLL for (int v = 0; v < VECTORS; v++) vf_store(lanes[r] + v * VF_LANES, sums[r][v]);
    }
    for (int r = 0; r < BLOCK; r++)
        FC_KEEP_LOOP for (int cut = 0; cut < FC_CUTS; cut++) some->by_cut[r][cut] =
            lanes[r][2 * cut] + lanes[r][2 * cut + 1];
}

FC_INLINE void add_dense(const fc_cuts *cuts, const block *some, int count, float *table) {
    const float *values[BLOCK];
    vf factors[BLOCK][VECTORS];
    FC_UNROLL for (int r = 0; r < count; r++) {
        float lanes[LINE];
        FC_KEEP_LOOP for (int cut = 0; cut < FC_CUTS; cut++) lanes[2 * cut] = lanes[2 * cut + 1] =
            (float)some->by_cut[r][cut];
        FC_UNROLL for (int v = 0; v < VECTORS; v++) factors[r][v] = vf_load(lanes + v * VF_LANES);
        values[r] = cuts->values + some->rows[r]->begin;
    }
    for (int64_t column = 0, d = cuts->n_columns; column < d; column += 2, table += LINE)
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            vf sum = vf_load(table + v * VF_LANES);
            FC_UNROLL for (int r = 0; r < count; r++) sum =
                vf_add(sum, vf_mul(two_columns(values[r] + column, v), factors[r][v]));
            vf_store(table + v * VF_LANES, sum);
        }
}

/* For each cut. */
FC_INLINE void add_product(float *restrict to, float factor, const float *restrict from) {
#if VF_LANES > FC_CUTS
    _mm256_storeu_ps(to, _mm256_add_ps(_mm256_loadu_ps(to), _mm256_mul_ps(_mm256_set1_ps(factor),
                                                                          _mm256_loadu_ps(from))));
#else
    for (int cut = 0; cut < FC_CUTS; cut += VF_LANES)
        vf_store(to + cut, vf_add(vf_load(to + cut), vf_mul(vf_set(factor), vf_load(from + cut))));
#endif
}

FC_INLINE void multiply_sparse(const fc_cuts *cuts, const float *table, block *one) {
    const float *values = cuts->values;
    const int32_t *columns = cuts->columns;
    float strands[STRANDS][FC_CUTS] = {{0}};
    int64_t at = one->rows[0]->begin;
    const int64_t end = one->rows[0]->end;
    while (at + STRANDS <= end)
        for (int s = 0; s < STRANDS; s++, at++)
            add_product(strands[s], values[at], table + (int64_t)columns[at] * FC_CUTS);
    for (; at < end; at++)
        add_product(strands[0], values[at], table + (int64_t)columns[at] * FC_CUTS);
    for (int s = 1; s < STRANDS; s++)
        add_product(strands[0], 1, strands[s]);
    for (int cut = 0; cut < FC_CUTS; cut += VD_LANES)
        vd_store(one->by_cut[0] + cut, vd_load_floats(strands[0] + cut));
}

FC_INLINE void add_sparse(const fc_cuts *cuts, const block *one, float *table) {
    const float *values = cuts->values;
    const int32_t *columns = cuts->columns;
    float factors[FC_CUTS];
    for (int cut = 0; cut < FC_CUTS; cut += VD_LANES)
        vd_store_floats(factors + cut, vd_load(one->by_cut[0] + cut));
    for (int64_t at = one->rows[0]->begin, end = one->rows[0]->end; at < end; at++)
        add_product(table + (int64_t)columns[at] * FC_CUTS, values[at], factors);
}

FC_INLINE int block_size(bool is_sparse) { return is_sparse ? 1 : BLOCK; }

FC_INLINE void multiply(const fc_cuts *cuts, bool is_sparse, const float *table, block *some) {
    if (is_sparse)
        multiply_sparse(cuts, table, some);
    else
        multiply_dense(cuts, table, some);
}

FC_INLINE void multiply_from(const fc_cuts *cuts, bool is_sparse, const float *table, int64_t first,
                             block *some) {
    some->count = (int)FC_MIN(cuts->count - first, block_size(is_sparse));
    for (int r = 0; r < block_size(is_sparse); r++)
        some->rows[r] = cuts->rows + first + FC_MIN(r, some->count - 1);
    multiply(cuts, is_sparse, table, some);
}

FC_INLINE void add_rows(const fc_cuts *cuts, bool is_sparse, const block *some, float *table) {
    if (is_sparse && some->count)
        add_sparse(cuts, some, table);
    else if (some->count == 1)
        add_dense(cuts, some, 1, table);
    else if (some->count == 2)
        add_dense(cuts, some, 2, table);
    else if (some->count == 3)
        add_dense(cuts, some, 3, table);
    else if (some->count)
        add_dense(cuts, some, BLOCK, table);
}

/* 1 for each of four bits that is set. */
#define BITS(n) {n & 1, n >> 1 & 1, n >> 2 & 1, n >> 3}
static const double ONES[16][4] = {BITS(0),  BITS(1),  BITS(2),  BITS(3), BITS(4),  BITS(5),
                                   BITS(6),  BITS(7),  BITS(8),  BITS(9), BITS(10), BITS(11),
                                   BITS(12), BITS(13), BITS(14), BITS(15)};

FC_INLINE void spell_out(unsigned sides, double *ones) {
    memcpy(ones, ONES[sides & 15], sizeof ONES[0]);
    memcpy(ones + 4, ONES[sides >> 4], sizeof ONES[0]);
}

/* Each cut's axis runs between its seeds. `middles` gets the point halfway along. */
FC_INLINE void lay_axes(fc_cuts *cuts, bool is_sparse, int32_t seeds[2][FC_CUTS], double *middles) {
    const int size = block_size(is_sparse);
    for (int first = 0; first < 2 * FC_CUTS; first += size) {
        block some = {.count = size};
        for (int r = 0, at = first; r < size; r++, at++) {
            some.rows[r] = cuts->rows + seeds[at % 2][at / 2];
            some.by_cut[r][at / 2] = at % 2 ? -1 : 1;
        }
        add_rows(cuts, is_sparse, &some, cuts->axes);
    }
    for (int first = 0; first < 2 * FC_CUTS; first += size) {
        block some = {.count = size};
        for (int r = 0, at = first; r < size; r++, at++)
            some.rows[r] = cuts->rows + seeds[at % 2][at / 2];
        multiply(cuts, is_sparse, cuts->axes, &some);
        for (int r = 0, at = first; r < size; r++, at++)
            middles[at / 2] += some.by_cut[r][at / 2] / 2;
    }
}

FC_INLINE void start_cuts(fc_cuts *cuts, bool is_sparse, int32_t seeds[2][FC_CUTS]) {
    double middles[FC_CUTS] = {0};
    lay_axes(cuts, is_sparse, seeds, middles);
    for (int64_t first = 0; first < cuts->count; first += block_size(is_sparse)) {
        block some;
        multiply_from(cuts, is_sparse, cuts->axes, first, &some);
        for (int r = 0; r < some.count; r++) {
            fc_sampled_row *row = cuts->rows + first + r;
            for (int v = 0; v < FC_CUTS; v += VD_LANES) {
                const vd_mask is_first = vd_lt(vd_load(middles + v), vd_load(some.by_cut[r] + v));
                const vd weight = vd_set(row->weight);
                const vd share = vd_select(is_first, weight, vd_zero());
                row->sides |= vd_bits(is_first) << v;
                vd_store(some.by_cut[r] + v, share);
                vd_store(cuts->weights[0] + v, vd_add(vd_load(cuts->weights[0] + v), share));
                vd_store(cuts->weights[1] + v,
                         vd_add(vd_load(cuts->weights[1] + v), vd_sub(weight, share)));
            }
        }
        add_rows(cuts, is_sparse, &some, cuts->sums);
        if (fc_cuts_must_stop(cuts, first, some.count))
            return;
    }
}

static void measure_dense_cuts(fc_cuts *cuts) {
    double squares[LINE] = {0};
    for (int64_t column = 0; column < cuts->n_columns; column += 2)
        FC_UNROLL for (int v = 0; v < LINE; v += VD_LANES) {
            const vd sum = vd_load_floats(cuts->sums + column * FC_CUTS + v);
            vd_store(squares + v, vd_add(vd_load(squares + v), vd_mul(sum, sum)));
        }
    for (int cut = 0; cut < FC_CUTS; cut++)
        cuts->squares[cut] = squares[2 * cut] + squares[2 * cut + 1];
}

/* `along` gets the products of the sums with the mean. */
static void measure_sparse_cuts(fc_cuts *cuts, double *along) {
    for (int v = 0; v < FC_CUTS; v += VD_LANES) {
        vd squares = vd_zero(), products = vd_zero();
        for (int64_t column = 0; column < cuts->n_columns; column++) {
            const vd mean = vd_set(cuts->mean[column]);
            const vd sum = vd_load_floats(cuts->sums + column * FC_CUTS + v);
            const vd apart = vd_sub(sum, vd_mul(mean, vd_load(cuts->weights[0] + v)));
            squares = vd_add(squares, vd_mul(apart, apart));
            products = vd_add(products, vd_mul(sum, mean));
        }
        vd_store(cuts->squares + v, squares);
        vd_store(along + v, products);
    }
}

FC_INLINE void add_scaled(double *to, double factor, const double *from) {
    for (int v = 0; v < FC_CUTS; v += VD_LANES)
        vd_store(to + v, vd_add(vd_load(to + v), vd_mul(vd_set(factor), vd_load(from + v))));
}

/* Moves the row in each cut that gains by it, but for the sums, and says whether any did. */
FC_INLINE bool try_row(fc_cuts *cuts, bool is_sparse, fc_sampled_row *row, const double *products,
                       double *along, double *shares) {
    double ones[FC_CUTS], changes[FC_CUTS];
    unsigned moves = 0;
    spell_out(row->sides, ones);
    for (int v = 0; v < FC_CUTS; v += VD_LANES) {
        const vd first = vd_load(cuts->weights[0] + v), second = vd_load(cuts->weights[1] + v);
        const vd share =
            vd_sub(vd_set(row->weight), vd_mul(vd_load(ones + v), vd_set(2 * row->weight)));
        vd product = vd_load(products + v);
        if (is_sparse)
            product =
                vd_sub(vd_sub(product, vd_load(along + v)), vd_mul(first, vd_set(row->along)));
        const vd change =
            vd_mul(share, vd_add(vd_add(product, product), vd_mul(share, vd_set(row->square))));
        const vd square = vd_load(cuts->squares + v), balance = vd_mul(first, second);
        const vd next_balance = vd_mul(vd_add(first, share), vd_sub(second, share));
        const vd_mask gains =
            vd_both(vd_lt(vd_mul(square, next_balance), vd_mul(vd_add(square, change), balance)),
                    vd_lt(vd_mul(balance, vd_set(LEAST_LEFT)), next_balance));
        moves |= vd_bits(gains) << v;
        vd_store(shares + v, vd_select(gains, share, vd_zero()));
        vd_store(changes + v, vd_select(gains, change, vd_zero()));
    }
    if (!moves)
        return false;
    row->sides ^= moves;
    add_scaled(cuts->weights[0], 1, shares);
    add_scaled(cuts->weights[1], -1, shares);
    add_scaled(cuts->squares, 1, changes);
    if (is_sparse)
        add_scaled(along, row->along + cuts->of_mean, shares);
    return true;
}

FC_INLINE bool try_block(fc_cuts *cuts, bool is_sparse, int64_t first, double *along) {
    block products, moved;
    moved.count = 0;
    multiply_from(cuts, is_sparse, cuts->sums, first, &products);
    for (int r = 0; r < products.count; r++) {
        fc_sampled_row *row = cuts->rows + first + r;
        double *shares = moved.by_cut[moved.count];
        if (!try_row(cuts, is_sparse, row, products.by_cut[r], along, shares))
            continue;
        moved.rows[moved.count++] = row;
        for (int s = r + 1; s < block_size(is_sparse); s++)
            add_scaled(products.by_cut[s], row->with_later[s - 1], shares);
    }
    add_rows(cuts, is_sparse, &moved, cuts->sums);
    return moved.count;
}

FC_INLINE void improve_cuts(fc_cuts *cuts, bool is_sparse, int32_t seeds[2][FC_CUTS],
                            int n_passes) {
    double along[FC_CUTS];
    start_cuts(cuts, is_sparse, seeds);
    if (is_sparse)
        measure_sparse_cuts(cuts, along);
    else
        measure_dense_cuts(cuts);
    for (bool any_moved = true; any_moved && n_passes--;) {
        any_moved = false;
        for (int64_t first = 0; first < cuts->count; first += block_size(is_sparse)) {
            const int count = (int)FC_MIN(cuts->count - first, block_size(is_sparse));
            if (fc_cuts_must_stop(cuts, first, count))
                return;
            any_moved |= try_block(cuts, is_sparse, first, along);
        }
    }
}

void FC_SIMD(fc_improve_cuts)(fc_cuts *cuts, int32_t seeds[2][FC_CUTS], int n_passes) {
    if (cuts->columns)
        improve_cuts(cuts, true, seeds, n_passes);
    else
        improve_cuts(cuts, false, seeds, n_passes);
}
