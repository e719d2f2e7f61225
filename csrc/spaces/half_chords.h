/* FC_HALF's finishing on vectors, for *.simd.c files. */
#ifndef FC_HALF_CHORDS_H
#define FC_HALF_CHORDS_H

#include "simd/vec.h"
#include "spaces/right_angle.h"

FC_INLINE vd fc_half_chords(vd squares) {
    const vd half = vd_mul(vd_min(squares, vd_set(4)), vd_set(0.5));
    const vd off = vd_abs(vd_sub(half, vd_set(1)));
    return vd_select(vd_le(off, vd_set(FC_RIGHT_ANGLE_WIDTH / 2)), vd_set(1), half);
}

#endif
