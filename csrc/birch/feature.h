/* Clustering features (Zhang, Ramakrishnan and Livny, SIGMOD 1996) in a form that doesn't cancel.
 *
 * A stored feature is 3 + 2d doubles: weight, sum of squared deviations, number of rows, anchor,
 * offset. The anchor is one of its own rows and the mean is anchor + offset, a sum that is never
 * formed, so an exact shift of the data changes no bit of any distance.
 *
 * Whole groups of eight columns are added in eight running sums and the rest in column order, which
 * gives the same bits on every instruction set. */
#ifndef FC_BIRCH_FEATURE_H
#define FC_BIRCH_FEATURE_H

#include "base/common.h"
#include "simd/vec.h"

enum { CF_WEIGHT, CF_SCATTER, CF_ROWS, CF_ANCHOR };
typedef enum { CF_D0, CF_D1, CF_D2, CF_D3, CF_D4 } cf_distance;

/* A borrowed feature. A single row has no offset. */
typedef struct {
    double weight, scatter, rows;
    const double *anchor, *offset;
} cf_view;

FC_INLINE int64_t cf_width(int64_t d) { return CF_ANCHOR + 2 * d; }

FC_INLINE cf_view cf_view_of(const double *feature, int64_t d) {
    return (cf_view){feature[CF_WEIGHT], feature[CF_SCATTER], feature[CF_ROWS], feature + CF_ANCHOR,
                     feature + CF_ANCHOR + d};
}

FC_INLINE void cf_store(double *feature, cf_view x, int64_t d) {
    feature[CF_WEIGHT] = x.weight;
    feature[CF_SCATTER] = x.scatter;
    feature[CF_ROWS] = x.rows;
    for (int64_t j = 0; j < d; j++) {
        feature[CF_ANCHOR + j] = x.anchor[j];
        feature[CF_ANCHOR + d + j] = x.offset ? x.offset[j] : 0;
    }
}

/* x's mean less the feature's, in column j. */
FC_INLINE double cf_step(const double *feature, cf_view x, int64_t d, int64_t j) {
    double anchors = x.anchor[j] - feature[CF_ANCHOR + j], offset = feature[CF_ANCHOR + d + j];
    return anchors - (x.offset ? offset - x.offset[j] : offset);
}

FC_INLINE vd cf_steps(const double *feature, cf_view x, int64_t d, int64_t j) {
    vd anchors = vd_sub(vd_load(x.anchor + j), vd_load(feature + CF_ANCHOR + j));
    vd offset = vd_load(feature + CF_ANCHOR + d + j);
    return vd_sub(anchors, x.offset ? vd_sub(offset, vd_load(x.offset + j)) : offset);
}

/* The squared Euclidean distance between the two means, or their Manhattan distance. Unless
 * `moved` is NULL, the same pass writes to it the feature's offset plus `share` of each step. */
FC_INLINE double cf_gap_moving(const double *feature, cf_view x, int64_t d, bool manhattan,
                               double *moved, double share) {
    const double *offset = feature + CF_ANCHOR + d;
    double total = 0;
    int64_t j = 0;
    if (d >= 8) {
        vd sums[8 / VD_LANES];
        double lanes[8];
        for (int v = 0; v < 8 / VD_LANES; v++)
            sums[v] = vd_zero();
        for (; j + 8 <= d; j += 8)
            for (int v = 0; v < 8 / VD_LANES; v++) {
                int64_t at = j + v * VD_LANES;
                vd step = cf_steps(feature, x, d, at);
                sums[v] = vd_add(sums[v], manhattan ? vd_abs(step) : vd_mul(step, step));
                if (moved)
                    vd_store(moved + at, vd_add(vd_load(offset + at), vd_mul(step, vd_set(share))));
            }
        for (int v = 0; v < 8 / VD_LANES; v++)
            vd_store(lanes + v * VD_LANES, sums[v]);
        total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
                ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    }
    for (; j < d; j++) {
        double step = cf_step(feature, x, d, j), term = manhattan ? fabs(step) : step * step;
        total = j ? total + term : term;
        if (moved)
            moved[j] = offset[j] + step * share;
    }
    return total;
}

FC_INLINE double cf_gap(const double *feature, cf_view x, int64_t d, bool manhattan) {
    return cf_gap_moving(feature, x, d, manhattan, NULL, 0);
}

/* The scatter of the union, given the squared distance between the means. */
FC_INLINE double cf_joint_scatter(const double *feature, cf_view x, double gap) {
    double share = x.weight / (feature[CF_WEIGHT] + x.weight);
    return feature[CF_SCATTER] + x.scatter + feature[CF_WEIGHT] * share * gap;
}

/* The union's squared radius, or squared diameter, is its scatter over this. A diameter leaves out
 * each row's pair with itself: a weight of 1, or the mean weight where rows are lighter. */
FC_INLINE double cf_joint_divisor(const double *feature, cf_view x, bool diameter) {
    double weight = feature[CF_WEIGHT] + x.weight;
    if (!diameter)
        return weight;
    double mean_weight = weight / (feature[CF_ROWS] + x.rows);
    return (weight - FC_MIN(mean_weight, 1)) / 2;
}

/* A number that orders as the distance does, and never falls as `gap` (from cf_gap) rises. */
FC_INLINE double cf_key(const double *feature, cf_view x, double gap, cf_distance distance) {
    switch (distance) {
    case CF_D2:
        return feature[CF_SCATTER] / feature[CF_WEIGHT] + x.scatter / x.weight + gap;
    case CF_D3:
        return cf_joint_scatter(feature, x, gap) / cf_joint_divisor(feature, x, true);
    case CF_D4:
        return feature[CF_WEIGHT] * (x.weight / (feature[CF_WEIGHT] + x.weight)) * gap;
    default:
        return gap;
    }
}

FC_INLINE double cf_key_to(const double *feature, cf_view x, int64_t d, cf_distance distance) {
    if (distance == CF_D1)
        return cf_gap(feature, x, d, true);
    return cf_key(feature, x, cf_gap(feature, x, d, false), distance);
}

FC_INLINE void cf_add_totals(double *feature, cf_view x, double gap) {
    feature[CF_SCATTER] = cf_joint_scatter(feature, x, gap);
    feature[CF_WEIGHT] += x.weight;
    feature[CF_ROWS] += x.rows;
}

/* Adds x, given the squared distance between the means. The heavier side's anchor is kept. */
FC_INLINE void cf_add(double *feature, cf_view x, int64_t d, double gap) {
    double held = feature[CF_WEIGHT], weight = held + x.weight, share = x.weight / weight;
    double *offset = feature + CF_ANCHOR + d;
    cf_add_totals(feature, x, gap);
    int64_t j = 0;
    if (x.weight > held) {
        for (; j < d; j++) {
            offset[j] = (x.offset ? x.offset[j] : 0) - cf_step(feature, x, d, j) * (held / weight);
            feature[CF_ANCHOR + j] = x.anchor[j];
        }
        return;
    }
    for (; j + VD_LANES <= d; j += VD_LANES)
        vd_store(offset + j,
                 vd_add(vd_load(offset + j), vd_mul(cf_steps(feature, x, d, j), vd_set(share))));
    for (; j < d; j++)
        offset[j] += cf_step(feature, x, d, j) * share;
}

/* The same where the distance isn't known. Long rows are read only once. */
FC_INLINE void cf_join(double *feature, cf_view x, int64_t d) {
    if (d < 8 || x.weight > feature[CF_WEIGHT]) {
        cf_add(feature, x, d, cf_gap(feature, x, d, false));
        return;
    }
    double share = x.weight / (feature[CF_WEIGHT] + x.weight);
    cf_add_totals(feature, x, cf_gap_moving(feature, x, d, false, feature + CF_ANCHOR + d, share));
}

#endif
