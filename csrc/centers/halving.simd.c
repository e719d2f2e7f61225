/* Hartigan's rule for two halves. A cut takes |s|^2 / (w0 w1) off the error, where s is the first
 * half's sum about the mean, so a row's move is judged by one product with s, and made at once.
 * Each cut has a lane and nothing is fused, so every level gives the same bits. */
#include "centers/halving.h"

#include "simd/loads.h"

enum { STRANDS = 4, PARTS = 16 };
#define LEAST_LEFT 1e-6 /* of a half's weight, by one move: what is less may be rounding */

FC_INLINE double pack_as(fc_cuts *cuts, const fc_members *members, const int32_t *positions,
                         const fc_centers *mean, fc_storage storage) {
    const int64_t d = cuts->n_columns;
    const double *anchor = mean->anchors, *offset = mean->offsets;
    vd reaches = vd_zero();
    double reach = 0;
    for (int64_t i = 0; i < cuts->count; i++) {
        const void *row = fc_member(members, positions[i]);
        int64_t column = 0;
        for (; column + VD_LANES <= d; column += VD_LANES)
            reaches = vd_max(reaches, vd_abs(vd_sub(vd_load_cells(row, column, storage),
                                                    vd_load(anchor + column))));
        for (; column < d; column++)
            reach = FC_MAX(reach, fabs(fc_cell(row, column, storage) - anchor[column]));
    }
    for (int64_t column = 0; column < d; column++)
        reach = FC_MAX(reach, fabs(offset[column]));
    const double scale = fc_unit_scale(vd_greatest(vd_max(reaches, vd_set(reach))));
    for (int64_t i = 0; i < cuts->count; i++) {
        const void *row = fc_member(members, positions[i]);
        float *restrict values = cuts->values + i * d;
        for (int64_t column = 0; column < d; column++)
            values[column] =
                (float)(((fc_cell(row, column, storage) - anchor[column]) - offset[column]) *
                        scale);
    }
    return scale;
}

double FC_SIMD(fc_pack_sample)(fc_cuts *cuts, const fc_members *members, const int32_t *positions,
                               const fc_centers *mean) {
#define PACK(storage) pack_as(cuts, members, positions, mean, storage)
    return FC_FOR_STORAGE(members->points.storage, PACK);
}

static void center_dense(fc_cuts *cuts) {
    const int64_t d = cuts->n_columns;
    float *restrict mean = cuts->mean;
    for (int64_t i = 0; i < cuts->count; i++)
        for (int64_t column = 0; column < d; column++)
            mean[column] += (float)cuts->rows[i].weight * cuts->values[i * d + column];
    for (int64_t i = 0; i < cuts->count; i++) {
        float *restrict values = cuts->values + i * d, square = 0;
        int64_t column = 0;
        if (d >= PARTS) {
            float parts[PARTS] = {0};
            for (; column + PARTS <= d; column += PARTS)
                for (int v = 0; v < PARTS; v += VF_LANES) {
                    const vf x = vf_sub(vf_load(values + column + v), vf_load(mean + column + v));
                    vf_store(values + column + v, x);
                    vf_store(parts + v, vf_add(vf_load(parts + v), vf_mul(x, x)));
                }
            for (int part = 0; part < PARTS; part++)
                square += parts[part];
        }
        for (; column < d; column++) {
            values[column] -= mean[column];
            square += values[column] * values[column];
        }
        cuts->rows[i].square = square;
    }
}

static void center_sparse(fc_cuts *cuts) {
    fc_sampled_row *const end = cuts->rows + cuts->count;
    double of_mean = 0;
    for (fc_sampled_row *row = cuts->rows; row < end; row++)
        for (int64_t at = row->begin; at < row->end; at++)
            cuts->mean[cuts->columns[at]] += (float)row->weight * cuts->values[at];
    for (fc_sampled_row *row = cuts->rows; row < end; row++) {
        double square = 0, along = 0;
        for (int64_t at = row->begin; at < row->end; at++) {
            square += (double)cuts->values[at] * cuts->values[at];
            along += (double)cuts->values[at] * cuts->mean[cuts->columns[at]];
        }
        row->square = square, row->along = along;
        of_mean += row->weight * along;
    }
    for (fc_sampled_row *row = cuts->rows; row < end; row++) {
        row->square = FC_MAX(row->square - 2 * row->along + of_mean, 0);
        row->along -= of_mean;
    }
    cuts->of_mean = of_mean;
}

void FC_SIMD(fc_center_sample)(fc_cuts *cuts) {
    (cuts->columns ? center_sparse : center_dense)(cuts);
}

/* For each cut. Where a vector is wider than all of them, the compiler picks a narrower one. */
FC_INLINE void add_product(float *restrict to, float factor, const float *restrict from) {
    int cut = 0;
    for (; cut + VF_LANES <= FC_CUTS; cut += VF_LANES)
        vf_store(to + cut, vf_add(vf_load(to + cut), vf_mul(vf_set(factor), vf_load(from + cut))));
    for (; cut < FC_CUTS; cut++)
        to[cut] += factor * from[cut];
}

FC_INLINE void multiply(const fc_cuts *cuts, bool is_sparse, const fc_sampled_row *row,
                        const float *table, float *products) {
    const float *values = cuts->values + row->begin;
    const int32_t *columns = is_sparse ? cuts->columns + row->begin : NULL;
    const int64_t count = row->end - row->begin;
    float strands[STRANDS][FC_CUTS] = {{0}};
    int64_t at = 0;
    while (at + STRANDS <= count)
        for (int s = 0; s < STRANDS; s++, at++)
            add_product(strands[s], values[at], table + (is_sparse ? columns[at] : at) * FC_CUTS);
    for (; at < count; at++)
        add_product(strands[0], values[at], table + (is_sparse ? columns[at] : at) * FC_CUTS);
    for (int s = 1; s < STRANDS; s++)
        add_product(strands[0], 1, strands[s]);
    memcpy(products, strands[0], sizeof strands[0]);
}

FC_INLINE void add_row(const fc_cuts *cuts, bool is_sparse, const fc_sampled_row *row,
                       const double *shares, float *table) {
    const float *values = cuts->values + row->begin;
    const int32_t *columns = is_sparse ? cuts->columns + row->begin : NULL;
    float factors[FC_CUTS];
    for (int cut = 0; cut < FC_CUTS; cut++)
        factors[cut] = (float)shares[cut];
    for (int64_t at = 0, count = row->end - row->begin; at < count; at++)
        add_product(table + (is_sparse ? columns[at] : at) * FC_CUTS, values[at], factors);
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

FC_INLINE void start_cuts(fc_cuts *cuts, bool is_sparse, int32_t seeds[2][FC_CUTS]) {
    float products[FC_CUTS];
    double middles[FC_CUTS] = {0};
    for (int cut = 0; cut < FC_CUTS; cut++) {
        for (int side = 0; side < 2; side++) {
            double shares[FC_CUTS] = {0};
            shares[cut] = side ? -1 : 1;
            add_row(cuts, is_sparse, cuts->rows + seeds[side][cut], shares, cuts->axes);
        }
        for (int side = 0; side < 2; side++) {
            multiply(cuts, is_sparse, cuts->rows + seeds[side][cut], cuts->axes, products);
            middles[cut] += (double)products[cut] / 2;
        }
    }
    for (fc_sampled_row *row = cuts->rows; row < cuts->rows + cuts->count; row++) {
        double shares[FC_CUTS];
        multiply(cuts, is_sparse, row, cuts->axes, products);
        for (int v = 0; v < FC_CUTS; v += VD_LANES) {
            const vd_mask is_first = vd_lt(vd_load(middles + v), vd_load_floats(products + v));
            const vd weight = vd_set(row->weight), share = vd_select(is_first, weight, vd_zero());
            row->sides |= vd_bits(is_first) << v;
            vd_store(shares + v, share);
            vd_store(cuts->weights[0] + v, vd_add(vd_load(cuts->weights[0] + v), share));
            vd_store(cuts->weights[1] + v,
                     vd_add(vd_load(cuts->weights[1] + v), vd_sub(weight, share)));
        }
        add_row(cuts, is_sparse, row, shares, cuts->sums);
    }
}

/* Sets the squares, and the products of the sums with the mean. */
FC_INLINE void measure_cuts(fc_cuts *cuts, bool is_sparse, double *along) {
    for (int v = 0; v < FC_CUTS; v += VD_LANES) {
        vd squares = vd_zero(), products = vd_zero();
        for (int64_t column = 0; column < cuts->n_columns; column++) {
            const vd mean = vd_set(is_sparse ? cuts->mean[column] : 0);
            const vd sum = vd_load_floats(cuts->sums + column * FC_CUTS + v);
            const vd apart = vd_sub(sum, vd_mul(mean, vd_load(cuts->weights[0] + v)));
            squares = vd_add(squares, vd_mul(apart, apart));
            products = vd_add(products, vd_mul(sum, mean));
        }
        vd_store(cuts->squares + v, squares);
        vd_store(along + v, products);
    }
}

/* Moves the row in each cut that gains by it, and says whether any did. */
FC_INLINE bool try_row(fc_cuts *cuts, bool is_sparse, fc_sampled_row *row, double *along) {
    float products[FC_CUTS];
    double ones[FC_CUTS], shares[FC_CUTS], changes[FC_CUTS];
    unsigned moves = 0;
    multiply(cuts, is_sparse, row, cuts->sums, products);
    spell_out(row->sides, ones);
    for (int v = 0; v < FC_CUTS; v += VD_LANES) {
        const vd first = vd_load(cuts->weights[0] + v), second = vd_load(cuts->weights[1] + v);
        const vd share =
            vd_sub(vd_set(row->weight), vd_mul(vd_load(ones + v), vd_set(2 * row->weight)));
        vd product = vd_load_floats(products + v);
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
    for (int cut = 0; cut < FC_CUTS; cut++) {
        cuts->weights[0][cut] += shares[cut];
        cuts->weights[1][cut] -= shares[cut];
        cuts->squares[cut] += changes[cut];
        if (is_sparse)
            along[cut] += shares[cut] * (row->along + cuts->of_mean);
    }
    add_row(cuts, is_sparse, row, shares, cuts->sums);
    return true;
}

FC_INLINE void improve_cuts(fc_cuts *cuts, bool is_sparse, int32_t seeds[2][FC_CUTS],
                            int n_passes) {
    double along[FC_CUTS];
    start_cuts(cuts, is_sparse, seeds);
    measure_cuts(cuts, is_sparse, along);
    for (bool any_moved = true; any_moved && n_passes--;) {
        any_moved = false;
        for (int64_t i = 0; i < cuts->count; i++)
            any_moved |= try_row(cuts, is_sparse, cuts->rows + i, along);
    }
}

void FC_SIMD(fc_improve_cuts)(fc_cuts *cuts, int32_t seeds[2][FC_CUTS], int n_passes) {
    if (cuts->columns)
        improve_cuts(cuts, true, seeds, n_passes);
    else
        improve_cuts(cuts, false, seeds, n_passes);
}
