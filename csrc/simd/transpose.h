/* vf_transpose(square) transposes VF_LANES vectors in place, and vd_transpose VD_LANES.
 * vf_load_narrowed(p, origin, scale) is (p - origin) * scale for VF_LANES doubles, rounded to float
 * only at the end. */
#ifndef FC_TRANSPOSE_H
#define FC_TRANSPOSE_H

#include "simd/vec.h"

FC_INLINE void vd_transpose(vd *square) {
#if defined(FC_X86) && VD_LANES > 2
    vd zipped[VD_LANES];
    FC_UNROLL for (int i = 0; i < VD_LANES; i += 2) {
        zipped[i] = MM(unpacklo_pd)(square[i], square[i + 1]);
        zipped[i + 1] = MM(unpackhi_pd)(square[i], square[i + 1]);
    }
    FC_UNROLL for (int i = 0; i < 2; i++) {
#if VD_LANES == 4
        square[i] = _mm256_permute2f128_pd(zipped[i], zipped[i + 2], 0x20);
        square[i + 2] = _mm256_permute2f128_pd(zipped[i], zipped[i + 2], 0x31);
#else
        const vd even_top = _mm512_shuffle_f64x2(zipped[i], zipped[i + 2], 0x88);
        const vd odd_top = _mm512_shuffle_f64x2(zipped[i], zipped[i + 2], 0xdd);
        const vd even_bottom = _mm512_shuffle_f64x2(zipped[i + 4], zipped[i + 6], 0x88);
        const vd odd_bottom = _mm512_shuffle_f64x2(zipped[i + 4], zipped[i + 6], 0xdd);
        square[i] = _mm512_shuffle_f64x2(even_top, even_bottom, 0x88);
        square[i + 2] = _mm512_shuffle_f64x2(odd_top, odd_bottom, 0x88);
        square[i + 4] = _mm512_shuffle_f64x2(even_top, even_bottom, 0xdd);
        square[i + 6] = _mm512_shuffle_f64x2(odd_top, odd_bottom, 0xdd);
#endif
    }
#elif defined(FC_X86)
    const vd first = _mm_unpacklo_pd(square[0], square[1]);
    square[1] = _mm_unpackhi_pd(square[0], square[1]);
    square[0] = first;
#elif VD_LANES == 2
    const vd first = vzip1q_f64(square[0], square[1]);
    square[1] = vzip2q_f64(square[0], square[1]);
    square[0] = first;
#else
    (void)square;
#endif
}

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
