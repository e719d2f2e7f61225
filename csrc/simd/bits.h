/* The vector layer for bit sets: `vb` holds VB_WORDS 32-bit words.
 *
 *   load(p) store(p, a) zero() set(word) and xor
 *   xor3 majority             the sum and the carry of three bits
 *   nonzero(a)                an unsigned with bit i set where word i isn't 0
 *   tally(t, a)               adds each word's set bits to t, at most VB_TALLY_LIMIT times
 *   add_tally(total, t)       adds a tally to 32-bit totals
 *
 * vd_add_where(sum, bits, x) adds x in the lanes whose bit is set. fc_list_bits lists set bits.
 * On AVX-512 the tally needs the popcount feature, so only *.bits.c files may use it. */
#ifndef FC_BITS_H
#define FC_BITS_H

#include "simd/vec.h"

#if defined(FC_BUILD_AVX512)
typedef __m512i vb;
#define VB_WORDS 16
#define VB_TALLY_LIMIT INT32_MAX
#define VB(name) _mm512_##name##_si512
#define vb_xor3(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0x96)
#define vb_majority(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0xe8)
#define vb_tally(t, a) _mm512_add_epi32(t, _mm512_popcnt_epi32(a))
#define vb_add_tally _mm512_add_epi32
#define vb_nonzero(a) ((unsigned)_mm512_test_epi32_mask(a, a))

#elif defined(FC_X86)
#define VB_TALLY_LIMIT 31
#ifdef FC_BUILD_AVX2
typedef __m256i vb;
#define VB_WORDS 8
#define VB(name) _mm256_##name##_si256
#define MM_AS_FLOATS _mm256_castsi256_ps
FC_INLINE vb vb_tally(vb t, vb a) {
    const vb counts =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const vb nibble = _mm256_set1_epi8(15);
    vb low = _mm256_shuffle_epi8(counts, VB (and)(a, nibble));
    vb high = _mm256_shuffle_epi8(counts, VB (and)(_mm256_srli_epi16(a, 4), nibble));
    return _mm256_add_epi8(t, _mm256_add_epi8(low, high));
}
#else
typedef __m128i vb;
#define VB_WORDS 4
#define VB(name) _mm_##name##_si128
#define MM_AS_FLOATS _mm_castsi128_ps
FC_INLINE vb vb_tally(vb t, vb a) {
    const vb pairs = _mm_set1_epi8(0x33);
    a = _mm_sub_epi8(a, VB (and)(_mm_srli_epi16(a, 1), _mm_set1_epi8(0x55)));
    a = _mm_add_epi8(VB (and)(a, pairs), VB (and)(_mm_srli_epi16(a, 2), pairs));
    return _mm_add_epi8(t, VB (and)(_mm_add_epi8(a, _mm_srli_epi16(a, 4)), _mm_set1_epi8(15)));
}
#endif
FC_INLINE unsigned vb_nonzero(vb a) {
    return vf_bits(MM_AS_FLOATS(MM(cmpeq_epi32)(a, VB(setzero)()))) ^ ((1u << VB_WORDS) - 1);
}
FC_INLINE vb vb_add_tally(vb total, vb t) {
    vb halves = MM(add_epi16)(VB (and)(t, MM(set1_epi16)(255)), MM(srli_epi16)(t, 8));
    return MM(add_epi32)(total, MM(madd_epi16)(halves, MM(set1_epi16)(1)));
}

#elif defined(FC_BUILD_NEON)
typedef uint32x4_t vb;
#define VB_WORDS 4
#define VB_TALLY_LIMIT 31
#define vb_load vld1q_u32
#define vb_store vst1q_u32
#define vb_set vdupq_n_u32
#define vb_and vandq_u32
#define vb_xor veorq_u32
#define vb_nonzero(a) vf_bits(vtstq_u32(a, a))
#define vb_tally(t, a) vaddq_u32(t, vreinterpretq_u32_u8(vcntq_u8(vreinterpretq_u8_u32(a))))
#define vb_add_tally(total, t) vpadalq_u16(total, vpaddlq_u8(vreinterpretq_u8_u32(t)))

#else
typedef uint32_t vb;
#define VB_WORDS 1
#define VB_TALLY_LIMIT INT32_MAX
#define vb_load(p) (*(p))
#define vb_store(p, a) (*(p) = (a))
#define vb_set(word) ((vb)(word))
#define vb_and(a, b) ((a) & (b))
#define vb_xor(a, b) ((a) ^ (b))
#define vb_nonzero(a) ((unsigned)((a) != 0))
#define vb_tally(t, a) ((t) + fc_count_bits(a))
#define vb_add_tally(total, t) ((total) + (t))
#endif

#ifdef FC_X86
#define vb_load(p) VB(loadu)((const vb *)(p))
#define vb_store(p, a) VB(storeu)((vb *)(p), a)
#define vb_set(word) MM(set1_epi32)((int)(word))
#define vb_and VB(and)
#define vb_xor VB(xor)
#endif
#define vb_zero() vb_set(0)

#ifdef FC_BUILD_AVX512
#define vd_add_where(sum, bits, x) _mm512_mask_add_pd(sum, (__mmask8)(bits), sum, x)
#else
FC_INLINE vb vb_xor3(vb a, vb b, vb c) { return vb_xor(vb_xor(a, b), c); }
FC_INLINE vb vb_majority(vb a, vb b, vb c) { return vb_xor(vb_and(a, b), vb_and(vb_xor(a, b), c)); }

FC_INLINE vd vd_add_where(vd sum, unsigned bits, vd x) {
    static const double lanes[16][4] = {{0, 0, 0, 0}, {1, 0, 0, 0}, {0, 1, 0, 0}, {1, 1, 0, 0},
                                        {0, 0, 1, 0}, {1, 0, 1, 0}, {0, 1, 1, 0}, {1, 1, 1, 0},
                                        {0, 0, 0, 1}, {1, 0, 0, 1}, {0, 1, 0, 1}, {1, 1, 0, 1},
                                        {0, 0, 1, 1}, {1, 0, 1, 1}, {0, 1, 1, 1}, {1, 1, 1, 1}};
    return vd_fma(vd_load(lanes[bits & 15]), x, sum); /* the product is exact, fused or not */
}
#endif

enum { FC_LIST_SLACK = 16 };

/* Writes base + i for each set bit i, and returns the new end. May write FC_LIST_SLACK beyond it.
 */
FC_INLINE int32_t *fc_list_bits(uint32_t word, int32_t base, int32_t *out) {
#ifdef FC_BUILD_AVX512
    const vb counting = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int shift = 0; shift < 32; shift += 16) {
        __mmask16 half = (__mmask16)(word >> shift);
        vb rows = _mm512_add_epi32(counting, vb_set(base + shift));
        vb_store(out, _mm512_maskz_compress_epi32(half, rows));
        out += fc_count_bits(half);
    }
#else
    for (; word; word &= word - 1)
        *out++ = base + fc_lowest_bit(word);
#endif
    return out;
}

#endif
