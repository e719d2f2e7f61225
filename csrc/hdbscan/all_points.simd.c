/* The terms are powers of (least distance / distance), so none overflows. Each is split into two
 * whole multiples of fixed units, whose sums are exact in any order and in any number of lanes. */
#include "hdbscan/all_points.h"

#include "simd/vec.h"

enum { TOGETHER = 4 };

FC_INLINE vd rounded(vd value, double unit) {
    const vd shift = vd_set(0x1.8p52 * unit);
    return vd_sub(vd_add(value, shift), shift);
}

double FC_SIMD(fc_all_points_core)(const double *line, int64_t count, int64_t dimensions) {
    vd leasts = vd_set(INFINITY), highs = vd_zero(), lows = vd_zero();
    for (int64_t at = 0; at < count; at += VD_LANES) {
        const vd distance = vd_load(line + at);
        leasts = vd_min(leasts, vd_select(vd_eq(distance, vd_zero()), vd_set(INFINITY), distance));
    }
    const double least = vd_least(leasts), power = (double)dimensions;
    if (least == INFINITY)
        return 0;
    const double unit = ldexp(1, ilogb((double)count) - 50);
    const vd slight = vd_set(exp2(-120 / power)); /* which keeps the powers from being subnormal */
    for (int64_t at = 0; at < count; at += TOGETHER * VD_LANES) {
        vd bases[TOGETHER], terms[TOGETHER];
        for (int v = 0; v < TOGETHER; v++) {
            const vd distance = vd_load(line + at + v * VD_LANES);
            const vd ratio = vd_div(vd_set(least), vd_max(distance, vd_set(least)));
            const vd_mask counts = vd_both(vd_lt(vd_zero(), distance), vd_lt(slight, ratio));
            terms[v] = bases[v] = vd_select(counts, ratio, vd_zero());
        }
        for (int64_t left = dimensions - 1; left; left >>= 1)
            for (int v = 0; v < TOGETHER; v++) {
                terms[v] = left & 1 ? vd_mul(terms[v], bases[v]) : terms[v];
                bases[v] = vd_mul(bases[v], bases[v]);
            }
        for (int v = 0; v < TOGETHER; v++) {
            const vd high = rounded(terms[v], unit);
            highs = vd_add(highs, high);
            lows = vd_add(lows, rounded(vd_sub(terms[v], high), unit * unit));
        }
    }
    return least * pow((vd_sum(highs) + vd_sum(lows)) / (double)(count - 1), -1 / power);
}
