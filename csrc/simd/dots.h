/* Integer dot products for *.dots.c files. A lane of `vp` (see pairs.h) holds two 16-bit values or
 * four bytes. In vb_dot(raised, plain, sums), the bytes of `raised` are VB_OFFSET above their
 * values, because x86 multiplies unsigned by signed.
 *
 * AVX2 adds in two 16-bit halves of the lane, which wrap and so must be taken out by vb_widen at
 * least every VB_RUN steps. Where a level has no such instruction, VB_MOST is 0. */
#ifndef FC_DOTS_H
#define FC_DOTS_H

#include "simd/pairs.h"
#include "simd/transpose.h"

#if defined(FC_BUILD_AVX512)
enum { VB_MOST = 127, VB_OFFSET = 128, VB_RUN = 0 };
/* As in vp_dot, the intrinsics make gcc 12 copy every running sum. */
#if defined(__GNUC__)
#define DOT(instruction, intrinsic, a, b, c) \
    __asm__(instruction " %2, %1, %0" : "+v"(c) : "v"(a), "v"(b))
#else
#define DOT(instruction, intrinsic, a, b, c) c = MM(intrinsic)(c, a, b)
#endif
FC_INLINE vp vb_dot(vp raised, vp plain, vp sums) {
    DOT("vpdpbusd", dpbusd_epi32, raised, plain, sums);
    return sums;
}
FC_INLINE vp vw_dot(vp a, vp b, vp sums) {
    DOT("vpdpwssd", dpwssd_epi32, a, b, sums);
    return sums;
}
#undef DOT
#define vb_widen(sums) (sums)
#define vb_negate(sums) MM(sub_epi32)(vp_set(0), sums)
#define vb_lower(raised) MM(sub_epi8)(raised, MM(set1_epi8)((char)VB_OFFSET))

#elif defined(FC_BUILD_AVX2)
/* A pair of products must not saturate: 2 * 180 * 90 < 2^15. */
enum { VB_MOST = 90, VB_OFFSET = 90, VB_RUN = 16 };
FC_INLINE vp vb_dot(vp raised, vp plain, vp sums) {
#if defined(__GNUC__)
    __asm__("vpaddw %1, %0, %0" : "+x"(sums) : "x"(MM(maddubs_epi16)(raised, plain)));
    return sums;
#else
    return MM(add_epi16)(sums, MM(maddubs_epi16)(raised, plain));
#endif
}
#define vw_dot vp_dot
#define vb_widen(sums) MM(madd_epi16)(sums, MM(set1_epi16)(1))
#define vb_negate(sums) MM(sub_epi16)(vp_set(0), sums)
#define vb_lower(raised) MM(sub_epi8)(raised, MM(set1_epi8)(VB_OFFSET))

#else
#if defined(FC_BUILD_NEON)
enum { VB_MOST = 127, VB_OFFSET = 0, VB_RUN = 0 };
#define vb_dot(a, b, sums) vdotq_s32(sums, vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b))
#else
enum { VB_MOST = 0, VB_OFFSET = 0, VB_RUN = 0 };
#define vb_dot vp_dot
#endif
#define vw_dot vp_dot
#define vb_widen(sums) (sums)
#define vb_negate(sums) (sums) /* of products with the offset, which are 0 */
#define vb_lower(raised) (raised)
#endif

#if defined(FC_X86)
#define vp_add MM(add_epi32)
#elif defined(FC_BUILD_NEON)
#define vp_add vaddq_s32
#else
FC_INLINE vp vp_add(vp a, vp b) { return (vp){{a.lanes[0] + b.lanes[0]}}; }
#endif

/* A load that gcc can't repeat inside each instruction that uses it. */
FC_INLINE vp vp_load_once(const int32_t *p) {
    vp a = vp_load(p);
#if defined(FC_X86) && defined(__GNUC__)
    __asm__("" : "+v"(a));
#endif
    return a;
}

FC_INLINE void vp_transpose(vp *square) {
#if VF_LANES > 1
    vf floats[VF_LANES];
    FC_UNROLL for (int i = 0; i < VF_LANES; i++) memcpy(&floats[i], &square[i], sizeof(vp));
    vf_transpose(floats);
    FC_UNROLL for (int i = 0; i < VF_LANES; i++) memcpy(&square[i], &floats[i], sizeof(vp));
#else
    (void)square;
#endif
}

#endif
