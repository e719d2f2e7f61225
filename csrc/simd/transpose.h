/* vf_transpose(square) transposes VF_LANES vectors in place. vf_load_narrowed(p, origin, scale)
 * is (p - origin) * scale for VF_LANES doubles, rounded to float only at the end. */
#ifndef FC_TRANSPOSE_H
#define FC_TRANSPOSE_H

#include "simd/vec.h"

#if VF_LANES == 1
FC_INLINE void vf_transpose(vf *square) { (void)square; }
FC_INLINE vf vf_load_narrowed(const double *p, const double *origin, vd scale) {
    return (float)((*p - *origin) * scale);
}
#else

/* Interleaves the first, and the second, halves of two vectors. */
#if defined(FC_BUILD_AVX512)
#define vf_zip_low(a, b)    \
    _mm512_permutex2var_ps( \
        a, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), b)
#define vf_zip_high(a, b)   \
    _mm512_permutex2var_ps( \
        a, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), b)
#define vf_narrow(a, b) \
    _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1)
#elif defined(FC_BUILD_AVX2)
#define vf_zip_low(a, b) \
    _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20)
#define vf_zip_high(a, b) \
    _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31)
#define vf_narrow(a, b) _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a))
#elif defined(FC_X86)
#define vf_zip_low _mm_unpacklo_ps
#define vf_zip_high _mm_unpackhi_ps
#define vf_narrow(a, b) _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b))
#else
#define vf_zip_low vzip1q_f32
#define vf_zip_high vzip2q_f32
#define vf_narrow(a, b) vcombine_f32(vcvt_f32_f64(a), vcvt_f32_f64(b))
#endif

FC_INLINE void vf_transpose(vf *square) {
    FC_UNROLL
    for (int width = 1; width < VF_LANES; width *= 2) {
        vf zipped[VF_LANES];
        FC_UNROLL
        for (int i = 0; i < VF_LANES / 2; i++) {
            zipped[2 * i] = vf_zip_low(square[i], square[i + VF_LANES / 2]);
            zipped[2 * i + 1] = vf_zip_high(square[i], square[i + VF_LANES / 2]);
        }
        FC_UNROLL
        for (int i = 0; i < VF_LANES; i++)
            square[i] = zipped[i];
    }
}

FC_INLINE vf vf_load_narrowed(const double *p, const double *origin, vd scale) {
    vd low = vd_mul(vd_sub(vd_load(p), vd_load(origin)), scale);
    vd high = vd_mul(vd_sub(vd_load(p + VD_LANES), vd_load(origin + VD_LANES)), scale);
    return vf_narrow(low, high);
}
#endif

#endif
