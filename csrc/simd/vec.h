/* The vector layer for *.simd.c files: `vd` holds VD_LANES doubles and `vf` VF_LANES floats.
 * Both have the same operations, under the prefixes vd_ and vf_:
 *
 *   load(p) store(p, a)       any alignment, always a whole vector
 *   set(x) zero() iota()      iota is 0, 1, 2, ...
 *   add sub mul div sqrt min max abs
 *   fma(a, b, c)              a * b + c, fused only on some levels: for filters, never for results
 *   and or                    on the bits
 *   lt le eq                  give a vd_mask or vf_mask
 *   both(m, n) either(m, n)   on masks
 *   select(m, a, b)           a where m is set, else b
 *   bits(m)                   an unsigned with bit i set for lane i
 *   least greatest sum        across the lanes; the order of sum differs between levels
 *
 * vd_load_floats(p) widens VD_LANES floats, and vd_store_floats(p, a) narrows. vf_from_bits(u)
 * fills the lanes with a bit pattern. vf_store_ints(p, a) truncates to int32, as does
 * vd_store_ints. VEC_REGISTERS is the number of vector registers, for sizing register blocks.
 * The build forbids contraction, so mul then add gives the same bits on every level. */
#ifndef FC_VEC_H
#define FC_VEC_H

#include <math.h>
#include <string.h>

#include "simd/dispatch.h"

#if defined(FC_X86)
#include "simd/vec_x86.h"
#elif defined(FC_BUILD_NEON)
#include "simd/vec_neon.h"
#else
#include "simd/vec_scalar.h"
#endif

FC_INLINE vd vd_iota(void) {
    static const double counting[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return vd_load(counting);
}

FC_INLINE vf vf_iota(void) {
    static const float counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vf_load(counting);
}

FC_INLINE vf vf_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return vf_set(value);
}

#endif
