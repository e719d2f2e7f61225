/* The vector layer on x86-64: SSE2 as the baseline, AVX2 with FMA, and AVX-512. See vec.h. */
#ifndef FC_VEC_X86_H
#define FC_VEC_X86_H

#if defined(FC_BUILD_AVX512)
#include <immintrin.h>
#define MM(name) _mm512_##name
#define VD_LANES 8
#define VEC_REGISTERS 32
typedef __m512d vd;
typedef __m512 vf;
typedef __mmask8 vd_mask;
typedef __mmask16 vf_mask;
#define vd_compare _mm512_cmp_pd_mask
#define vd_both(m, n) ((vd_mask)((m) & (n)))
#define vd_either(m, n) ((vd_mask)((m) | (n)))
#define vd_select(m, a, b) _mm512_mask_blend_pd(m, b, a)
#define vd_bits(m) ((unsigned)(m))
#define vf_compare _mm512_cmp_ps_mask
#define vf_both(m, n) ((vf_mask)((m) & (n)))
#define vf_either(m, n) ((vf_mask)((m) | (n)))
#define vf_select(m, a, b) _mm512_mask_blend_ps(m, b, a)
#define vf_bits(m) ((unsigned)(m))
#define vd_load_floats(p) _mm512_cvtps_pd(_mm256_loadu_ps(p))
#define vd_store_floats(p, a) _mm256_storeu_ps(p, _mm512_cvtpd_ps(a))
#define vd_store_ints(p, a) _mm256_storeu_si256((__m256i *)(p), _mm512_cvttpd_epi32(a))
#define vf_store_ints(p, a) _mm512_storeu_si512(p, _mm512_cvttps_epi32(a))

#elif defined(FC_BUILD_AVX2)
#include <immintrin.h>
#define MM(name) _mm256_##name
#define VD_LANES 4
typedef __m256d vd, vd_mask;
typedef __m256 vf, vf_mask;
#define vd_compare _mm256_cmp_pd
#define vd_select(m, a, b) _mm256_blendv_pd(b, a, m)
#define vf_compare _mm256_cmp_ps
#define vf_select(m, a, b) _mm256_blendv_ps(b, a, m)
#define vd_load_floats(p) _mm256_cvtps_pd(_mm_loadu_ps(p))
#define vd_store_floats(p, a) _mm_storeu_ps(p, _mm256_cvtpd_ps(a))
#define vd_store_ints(p, a) _mm_storeu_si128((__m128i *)(p), _mm256_cvttpd_epi32(a))
#define vf_store_ints(p, a) _mm256_storeu_si256((__m256i *)(p), _mm256_cvttps_epi32(a))
#define VD_FOLD(op, a) _mm_##op##_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1))
#define VF_FOLD(op, a) _mm_##op##_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1))

#else
#include <emmintrin.h>
#define MM(name) _mm_##name
#define VD_LANES 2
typedef __m128d vd, vd_mask;
typedef __m128 vf, vf_mask;
#define vd_lt _mm_cmplt_pd
#define vd_le _mm_cmple_pd
#define vd_eq _mm_cmpeq_pd
#define vd_fma(a, b, c) _mm_add_pd(_mm_mul_pd(a, b), c)
FC_INLINE vd vd_select(vd_mask m, vd a, vd b) {
    return _mm_or_pd(_mm_and_pd(m, a), _mm_andnot_pd(m, b));
}
#define vf_lt _mm_cmplt_ps
#define vf_le _mm_cmple_ps
#define vf_eq _mm_cmpeq_ps
#define vf_fma(a, b, c) _mm_add_ps(_mm_mul_ps(a, b), c)
FC_INLINE vf vf_select(vf_mask m, vf a, vf b) {
    return _mm_or_ps(_mm_and_ps(m, a), _mm_andnot_ps(m, b));
}
#define vd_load_floats(p) _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(p))))
#define vd_store_floats(p, a) _mm_storel_epi64((__m128i *)(p), _mm_castps_si128(_mm_cvtpd_ps(a)))
#define vd_store_ints(p, a) _mm_storel_epi64((__m128i *)(p), _mm_cvttpd_epi32(a))
#define vf_store_ints(p, a) _mm_storeu_si128((__m128i *)(p), _mm_cvttps_epi32(a))
#define VD_FOLD(op, a) (a)
#define VF_FOLD(op, a) (a)
#endif

#define VF_LANES (2 * VD_LANES)
#define vd_load MM(loadu_pd)
#define vd_store MM(storeu_pd)
#define vd_set MM(set1_pd)
#define vd_zero MM(setzero_pd)
#define vd_add MM(add_pd)
#define vd_sub MM(sub_pd)
#define vd_mul MM(mul_pd)
#define vd_div MM(div_pd)
#define vd_sqrt MM(sqrt_pd)
#define vd_min MM(min_pd)
#define vd_max MM(max_pd)
#define vd_and MM(and_pd)
#define vd_or MM(or_pd)
#define vd_abs(a) MM(andnot_pd)(vd_set(-(double)0), a)
#define vf_load MM(loadu_ps)
#define vf_store MM(storeu_ps)
#define vf_set MM(set1_ps)
#define vf_zero MM(setzero_ps)
#define vf_add MM(add_ps)
#define vf_sub MM(sub_ps)
#define vf_mul MM(mul_ps)
#define vf_div MM(div_ps)
#define vf_sqrt MM(sqrt_ps)
#define vf_min MM(min_ps)
#define vf_max MM(max_ps)
#define vf_and MM(and_ps)
#define vf_or MM(or_ps)
#define vf_abs(a) MM(andnot_ps)(vf_set(-(float)0), a)

#if VD_LANES > 2
#define vd_fma MM(fmadd_pd)
#define vd_lt(a, b) vd_compare(a, b, _CMP_LT_OQ)
#define vd_le(a, b) vd_compare(a, b, _CMP_LE_OQ)
#define vd_eq(a, b) vd_compare(a, b, _CMP_EQ_OQ)
#define vf_fma MM(fmadd_ps)
#define vf_lt(a, b) vf_compare(a, b, _CMP_LT_OQ)
#define vf_le(a, b) vf_compare(a, b, _CMP_LE_OQ)
#define vf_eq(a, b) vf_compare(a, b, _CMP_EQ_OQ)
#endif

#if VD_LANES == 8
#define vd_least _mm512_reduce_min_pd
#define vd_greatest _mm512_reduce_max_pd
#define vd_sum _mm512_reduce_add_pd
#define vf_least _mm512_reduce_min_ps
#define vf_greatest _mm512_reduce_max_ps
#define vf_sum _mm512_reduce_add_ps
#else
#define VEC_REGISTERS 16
#define vd_both vd_and
#define vd_either vd_or
#define vd_bits(m) ((unsigned)MM(movemask_pd)(m))
#define vf_both vf_and
#define vf_either vf_or
#define vf_bits(m) ((unsigned)MM(movemask_ps)(m))
#define DEFINE_REDUCTION(name, op)                                             \
    FC_INLINE double vd_##name(vd a) {                                         \
        __m128d two = VD_FOLD(op, a);                                          \
        return _mm_cvtsd_f64(_mm_##op##_pd(two, _mm_unpackhi_pd(two, two)));   \
    }                                                                          \
    FC_INLINE float vf_##name(vf a) {                                          \
        __m128 four = VF_FOLD(op, a);                                          \
        __m128 two = _mm_##op##_ps(four, _mm_movehl_ps(four, four));           \
        return _mm_cvtss_f32(_mm_##op##_ps(two, _mm_shuffle_ps(two, two, 1))); \
    }
DEFINE_REDUCTION(least, min)
DEFINE_REDUCTION(greatest, max)
DEFINE_REDUCTION(sum, add)
#undef DEFINE_REDUCTION
#endif

#endif
