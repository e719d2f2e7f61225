/* The arithmetic of reduced distances on vectors, for *.simd.c files. `norm` should be a constant
 * (see FC_FOR_NORM). */
#ifndef FC_TERMS_H
#define FC_TERMS_H

#include "simd/vec.h"
#include "spaces/tile.h"

enum { FC_GROUP_VECTORS = FC_GROUP / VD_LANES };

/* The running total after one more column. */
FC_INLINE vd fc_add_term(fc_norm norm, vd total, vd difference) {
    switch (norm) {
    case FC_ABSOLUTES:
        return vd_add(total, vd_abs(difference));
    case FC_WIDEST:
        return vd_max(total, vd_abs(difference));
    case FC_MISMATCHES:
        return vd_select(vd_eq(difference, vd_zero()), total, vd_add(total, vd_set(1)));
    case FC_SQUARES:
        return vd_add(total, vd_mul(difference, difference));
    case FC_POWERS:
    case FC_NO_NORM:
        break;
    }
    FC_FALSE_CLAIM();
}

/* How far x lies outside [low, high]. Rounding is monotone, so terms made of these never add up to
 * more than the reduced distance to any row in the box. */
FC_INLINE vd fc_gap(vd x, vd low, vd high) { return vd_sub(x, vd_min(vd_max(x, low), high)); }

/* Runs CALL(constant) for a space with boxes. Minkowski gets Chebyshev, its lower bound. */
#define FC_FOR_NORM(space, CALL)     \
    switch ((space)->metric->norm) { \
    case FC_SQUARES:                 \
        CALL(FC_SQUARES);            \
        break;                       \
    case FC_ABSOLUTES:               \
        CALL(FC_ABSOLUTES);          \
        break;                       \
    case FC_WIDEST:                  \
    case FC_POWERS:                  \
        CALL(FC_WIDEST);             \
        break;                       \
    case FC_MISMATCHES:              \
    case FC_NO_NORM:                 \
        FC_FALSE_CLAIM();            \
    }

/* The reduced distances from a point to the group of places that starts at `group`. */
FC_INLINE void fc_group_totals(fc_norm norm, const double *point, const double *group,
                               int64_t n_columns, vd totals[FC_GROUP_VECTORS]) {
    for (int v = 0; v < FC_GROUP_VECTORS; v++)
        totals[v] = vd_zero();
    for (int64_t column = 0; column < n_columns; column++, group += FC_GROUP)
        for (int v = 0; v < FC_GROUP_VECTORS; v++)
            totals[v] = fc_add_term(norm, totals[v],
                                    vd_sub(vd_set(point[column]), vd_load(group + v * VD_LANES)));
}

/* Minkowski distances from a point to VD_LANES places. */
FC_INLINE vd fc_minkowski_lanes(double p, const double *point, const double *places,
                                int64_t n_columns) {
    const int whole = fc_whole_power(p);
    double lanes[VD_LANES];
    vd widest = vd_zero(), total = vd_zero();
    for (int64_t c = 0; c < n_columns; c++)
        widest = vd_max(widest, vd_abs(vd_sub(vd_set(point[c]), vd_load(places + c * FC_GROUP))));
    const vd unit = vd_select(vd_eq(widest, vd_zero()), vd_set(1), widest);
    for (int64_t c = 0; c < n_columns; c++) {
        vd share = vd_div(vd_abs(vd_sub(vd_set(point[c]), vd_load(places + c * FC_GROUP))), unit);
        vd term = share;
        for (int power = 1; power < whole; power++)
            term = vd_mul(term, share);
        if (!whole) {
            vd_store(lanes, share);
            for (int lane = 0; lane < VD_LANES; lane++)
                lanes[lane] = pow(lanes[lane], p);
            term = vd_load(lanes);
        }
        total = vd_add(total, term);
    }
    vd_store(lanes, total);
    for (int lane = 0; lane < VD_LANES; lane++)
        lanes[lane] = pow(lanes[lane], 1 / p);
    return vd_mul(widest, vd_load(lanes));
}

#endif
