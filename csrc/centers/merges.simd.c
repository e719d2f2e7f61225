/* Screens the partners of a cluster. */
#include "centers/merges.h"

#include "simd/vec.h"

uint64_t FC_SIMD(fc_within_reach)(const double *errors, const double *weights, int64_t count,
                                  double weight, double reach) {
    uint64_t bits = 0;
    int64_t at = 0;
    for (; at + VD_LANES <= count; at += VD_LANES) {
        const vd lighter = vd_min(vd_load(weights + at), vd_set(weight));
        bits |= (uint64_t)vd_bits(vd_le(vd_mul(vd_load(errors + at), lighter), vd_set(reach)))
                << at;
    }
    for (; at < count; at++)
        bits |= (uint64_t)(errors[at] * FC_MIN(weights[at], weight) <= reach) << at;
    return bits;
}
