/* Sorting networks for a batch's shortlists, with a query in each lane. For *.simd.c files.
 *
 * A key is the leading bits of a reduced distance above its place in the shortlist, as a normal
 * float. A slot's rungs hold its least keys, rising. A key climbs them in two operations for each
 * rung and no branch, which beats thinning for as long as k is small. */
#ifndef FC_LADDER_H
#define FC_LADDER_H

#include "neighbors/k_nearest.h"
#include "simd/vec.h"

enum { FC_KEY_PLACES = 256, FC_KEY_SHIFT = 33, FC_LEAST_KEY = 1 << 23, FC_KEYS_AT_ONCE = 4 };
enum { FC_NO_KEY = (0x7ff00000 >> 1) + FC_LEAST_KEY - 1 }; /* above that of any finite distance */

FC_INLINE uint32_t fc_bits_on(const fc_ladder *ladder, int64_t rung, uint32_t slot) {
    uint32_t bits;
    memcpy(&bits, &ladder->rungs[rung][slot], sizeof bits);
    return bits;
}

FC_INLINE float fc_ladder_key(double reduced, int64_t place) {
    uint64_t bits;
    memcpy(&bits, &reduced, sizeof bits);
    const uint32_t leading = (uint32_t)(bits >> FC_KEY_SHIFT) & (0x40000000 - FC_KEY_PLACES);
    return fc_float_of_bits(leading + FC_LEAST_KEY + (uint32_t)place);
}

FC_INLINE int64_t fc_place_on(const fc_ladder *ladder, int64_t rung, uint32_t slot) {
    return fc_bits_on(ladder, rung, slot) % FC_KEY_PLACES;
}

/* Whether all that is above this rung is surely farther than all that is on it or below. */
FC_INLINE bool fc_has_gap_above(const fc_ladder *ladder, int64_t rung, uint32_t slot) {
    return fc_bits_on(ladder, rung + 1, slot) / FC_KEY_PLACES >
           fc_bits_on(ladder, rung, slot) / FC_KEY_PLACES + 1;
}

FC_INLINE void fc_empty_lines(float (*lines)[FC_BLOCK], int64_t count) {
    for (int64_t i = 0; i < count; i++)
        for (int lane = 0; lane < FC_BLOCK; lane += VF_LANES)
            vf_store(lines[i] + lane, vf_from_bits(FC_NO_KEY));
}

/* Takes in the first `count` lines of waiting keys, for the vector of slots from `lane`. */
FC_INLINE void fc_climb(fc_ladder *ladder, int64_t n_rungs, int lane, int64_t count) {
    for (int64_t first = 0; first < count; first += FC_KEYS_AT_ONCE) {
        vf keys[FC_KEYS_AT_ONCE];
        FC_UNROLL for (int i = 0; i < FC_KEYS_AT_ONCE; i++) {
            keys[i] = vf_load(ladder->waiting[first + i] + lane);
            vf_store(ladder->waiting[first + i] + lane, vf_from_bits(FC_NO_KEY));
        }
        for (int64_t rung = 0; rung < n_rungs; rung++) {
            vf held = vf_load(ladder->rungs[rung] + lane);
            FC_UNROLL for (int i = 0; i < FC_KEYS_AT_ONCE; i++) {
                const vf less = vf_min(held, keys[i]);
                keys[i] = vf_max(held, keys[i]);
                held = less;
            }
            vf_store(ladder->rungs[rung] + lane, held);
        }
    }
}

/* Just above the reduced distance on this rung, or infinity if that is empty. */
FC_INLINE double fc_bound_on(const fc_ladder *ladder, int64_t rung, uint32_t slot) {
    const uint32_t above = (fc_bits_on(ladder, rung, slot) | (FC_KEY_PLACES - 1)) + 1;
    const uint64_t bits = (uint64_t)(above - FC_LEAST_KEY) << FC_KEY_SHIFT;
    double bound;
    memcpy(&bound, &bits, sizeof bound);
    return bound;
}

FC_INLINE void fc_limit_by_rung(const fc_ladder *ladder, int64_t rung, double *restrict limits) {
    for (uint32_t slot = 0; slot < FC_BLOCK; slot++) {
        const double bound = fc_with_ties(fc_bound_on(ladder, rung, slot));
        limits[slot] = FC_MIN(limits[slot], bound);
    }
}

#endif
