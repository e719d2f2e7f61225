/* The vector layer on 64-bit Arm. See vec.h. */
#ifndef FC_VEC_NEON_H
#define FC_VEC_NEON_H

#include <arm_neon.h>

#define VD_LANES 2
#define VF_LANES 4
#define VEC_REGISTERS 32
typedef float64x2_t vd;
typedef float32x4_t vf;
typedef uint64x2_t vd_mask;
typedef uint32x4_t vf_mask;

#define vd_load vld1q_f64
#define vd_store vst1q_f64
#define vd_set vdupq_n_f64
#define vd_add vaddq_f64
#define vd_sub vsubq_f64
#define vd_mul vmulq_f64
#define vd_div vdivq_f64
#define vd_sqrt vsqrtq_f64
#define vd_min vminq_f64
#define vd_max vmaxq_f64
#define vd_abs vabsq_f64
#define vd_lt vcltq_f64
#define vd_le vcleq_f64
#define vd_eq vceqq_f64
#define vd_select vbslq_f64
#define vd_least vminvq_f64
#define vd_greatest vmaxvq_f64
#define vd_sum vaddvq_f64
#define vd_zero() vdupq_n_f64(0)
#define vd_fma(a, b, c) vfmaq_f64(c, a, b)
#define vd_both vandq_u64
#define vd_either vorrq_u64
#define vd_and(a, b) \
    vreinterpretq_f64_u64(vandq_u64(vreinterpretq_u64_f64(a), vreinterpretq_u64_f64(b)))
#define vd_or(a, b) \
    vreinterpretq_f64_u64(vorrq_u64(vreinterpretq_u64_f64(a), vreinterpretq_u64_f64(b)))
FC_INLINE unsigned vd_bits(vd_mask m) {
    static const uint64_t lane_bits[] = {1, 2};
    return (unsigned)vaddvq_u64(vandq_u64(m, vld1q_u64(lane_bits)));
}

#define vf_load vld1q_f32
#define vf_store vst1q_f32
#define vf_set vdupq_n_f32
#define vf_add vaddq_f32
#define vf_sub vsubq_f32
#define vf_mul vmulq_f32
#define vf_div vdivq_f32
#define vf_sqrt vsqrtq_f32
#define vf_min vminq_f32
#define vf_max vmaxq_f32
#define vf_abs vabsq_f32
#define vf_lt vcltq_f32
#define vf_le vcleq_f32
#define vf_eq vceqq_f32
#define vf_select vbslq_f32
#define vf_least vminvq_f32
#define vf_greatest vmaxvq_f32
#define vf_sum vaddvq_f32
#define vf_zero() vdupq_n_f32(0)
#define vf_fma(a, b, c) vfmaq_f32(c, a, b)
#define vf_both vandq_u32
#define vf_either vorrq_u32
#define vf_and(a, b) \
    vreinterpretq_f32_u32(vandq_u32(vreinterpretq_u32_f32(a), vreinterpretq_u32_f32(b)))
#define vf_or(a, b) \
    vreinterpretq_f32_u32(vorrq_u32(vreinterpretq_u32_f32(a), vreinterpretq_u32_f32(b)))
FC_INLINE unsigned vf_bits(vf_mask m) {
    static const uint32_t lane_bits[] = {1, 2, 4, 8};
    return (unsigned)vaddvq_u32(vandq_u32(m, vld1q_u32(lane_bits)));
}

#define vd_load_floats(p) vcvt_f64_f32(vld1_f32(p))
#define vd_store_floats(p, a) vst1_f32(p, vcvt_f32_f64(a))
#define vd_store_ints(p, a) vst1_s32(p, vmovn_s64(vcvtq_s64_f64(a)))
#define vf_store_ints(p, a) vst1q_s32(p, vcvtq_s32_f32(a))

#endif
