/* `vp` holds a pair of 16-bit integers in each of VF_LANES 32-bit lanes. Only x86 multiplies
 * them at twice the rate of floats, and the scalar level has plain loops.
 *
 *   load(p) store(p, a) set(x)   on int32_t
 *   round(low, high)             two vf, each rounded to the nearest 16-bit integer
 *   dot(a, b, c)                 c + a.low * b.low + a.high * b.high, as 32-bit integers
 *   to_floats(a)                 of 32-bit integers */
#ifndef FC_PAIRS_H
#define FC_PAIRS_H

#include "simd/vec.h"

#if defined(FC_X86)
#define FC_PAIRS_ARE_FAST true

#if VF_LANES == 16
typedef __m512i vp;
#define MM_WHOLE(name) _mm512_##name##_si512
#elif VF_LANES == 8
typedef __m256i vp;
#define MM_WHOLE(name) _mm256_##name##_si256
#else
typedef __m128i vp;
#define MM_WHOLE(name) _mm_##name##_si128
#endif

#define vp_load(p) MM_WHOLE(loadu)((const vp *)(p))
#define vp_store(p, a) MM_WHOLE(storeu)((vp *)(p), a)
#define vp_set MM(set1_epi32)
#define vp_to_floats MM(cvtepi32_ps)

FC_INLINE vp vp_dot(vp a, vp b, vp c) {
#if defined(__GNUC__) && VF_LANES > 4
    /* Given the intrinsic, gcc 12 copies every running sum to another register at each turn. */
    __asm__("vpaddd %1, %0, %0" : "+v"(c) : "v"(MM(madd_epi16)(a, b)));
    return c;
#else
    return MM(add_epi32)(MM(madd_epi16)(a, b), c);
#endif
}

FC_INLINE vp vp_round(vf low, vf high) {
    return MM_WHOLE(or)(MM_WHOLE (and)(MM(cvtps_epi32)(low), vp_set(0xffff)),
                        MM(slli_epi32)(MM(cvtps_epi32)(high), 16));
}

#elif defined(FC_BUILD_NEON)
#define FC_PAIRS_ARE_FAST false

typedef int32x4_t vp;
#define vp_load(p) vld1q_s32((const int32_t *)(p))
#define vp_store(p, a) vst1q_s32((int32_t *)(p), a)
#define vp_set vdupq_n_s32
#define vp_to_floats vcvtq_f32_s32

FC_INLINE vp vp_dot(vp a, vp b, vp c) {
    const int16x8_t x = vreinterpretq_s16_s32(a), y = vreinterpretq_s16_s32(b);
    return vaddq_s32(c,
                     vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}

FC_INLINE vp vp_round(vf low, vf high) {
    return vsliq_n_s32(vcvtnq_s32_f32(low), vcvtnq_s32_f32(high), 16);
}

#else
#define FC_PAIRS_ARE_FAST false

typedef struct {
    int32_t lanes[VF_LANES];
} vp;

FC_INLINE vp vp_load(const void *p) {
    vp a;
    memcpy(&a, p, sizeof a);
    return a;
}

FC_INLINE void vp_store(void *p, vp a) { memcpy(p, &a, sizeof a); }

FC_INLINE vp vp_set(int32_t x) {
    vp a;
    for (int i = 0; i < VF_LANES; i++)
        a.lanes[i] = x;
    return a;
}

FC_INLINE vf vp_to_floats(vp a) {
    float values[VF_LANES];
    for (int i = 0; i < VF_LANES; i++)
        values[i] = (float)a.lanes[i];
    return vf_load(values);
}

FC_INLINE vp vp_dot(vp a, vp b, vp c) {
    for (int i = 0; i < VF_LANES; i++)
        c.lanes[i] +=
            (int16_t)a.lanes[i] * (int16_t)b.lanes[i] + (a.lanes[i] >> 16) * (b.lanes[i] >> 16);
    return c;
}

FC_INLINE vp vp_round(vf low, vf high) {
    float lows[VF_LANES], highs[VF_LANES];
    vf_store(lows, low);
    vf_store(highs, high);
    vp a;
    for (int i = 0; i < VF_LANES; i++)
        a.lanes[i] =
            (int32_t)(((uint32_t)lrintf(lows[i]) & 0xffff) | (uint32_t)lrintf(highs[i]) << 16);
    return a;
}
#endif

#endif
