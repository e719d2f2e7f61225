/* Vectors of stored values: vd_load_cells(values, at, storage), and vf_load_cells but for float64.
 */
#ifndef FC_LOADS_H
#define FC_LOADS_H

#include "simd/storage.h"
#include "simd/vec.h"

#if defined(FC_BUILD_AVX2) || defined(FC_BUILD_AVX512)
/* Eight values of one or two bytes each. With `count` 4, only those are read, and the rest are 0.
 */
FC_INLINE __m256 fc_load_eight(const void *values, int64_t at, fc_storage storage, int count) {
    if (storage == FC_UINT8 || storage == FC_INT8) {
        int64_t word = 0;
        memcpy(&word, (const char *)values + at, count);
        const __m128i bytes = _mm_cvtsi64_si128(word);
        return _mm256_cvtepi32_ps(storage == FC_UINT8 ? _mm256_cvtepu8_epi32(bytes)
                                                      : _mm256_cvtepi8_epi32(bytes));
    }
    const __m128i *from = (const __m128i *)((const uint16_t *)values + at);
    const __m128i halves = count == 4 ? _mm_loadl_epi64(from) : _mm_loadu_si128(from);
    return storage == FC_FLOAT16
               ? _mm256_cvtph_ps(halves)
               : _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}
#endif

FC_INLINE vf vf_load_cells(const void *values, int64_t at, fc_storage storage) {
    if (storage == FC_FLOAT32)
        return vf_load((const float *)values + at);
#if defined(FC_BUILD_AVX512)
    return _mm512_insertf32x8(_mm512_castps256_ps512(fc_load_eight(values, at, storage, 8)),
                              fc_load_eight(values, at + 8, storage, 8), 1);
#elif defined(FC_BUILD_AVX2)
    return fc_load_eight(values, at, storage, 8);
#else
    float cells[VF_LANES];
    for (int i = 0; i < VF_LANES; i++)
        cells[i] = fc_narrow_cell(values, at + i, storage);
    return vf_load(cells);
#endif
}

FC_INLINE vd vd_load_cells(const void *values, int64_t at, fc_storage storage) {
    if (storage == FC_FLOAT64)
        return vd_load((const double *)values + at);
    if (storage == FC_FLOAT32)
        return vd_load_floats((const float *)values + at);
#if defined(FC_BUILD_AVX512)
    return _mm512_cvtps_pd(fc_load_eight(values, at, storage, 8));
#elif defined(FC_BUILD_AVX2)
    return _mm256_cvtps_pd(_mm256_castps256_ps128(fc_load_eight(values, at, storage, 4)));
#else
    double cells[VD_LANES];
    for (int i = 0; i < VD_LANES; i++)
        cells[i] = fc_narrow_cell(values, at + i, storage);
    return vd_load(cells);
#endif
}

#endif
