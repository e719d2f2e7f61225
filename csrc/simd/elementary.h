/* exp, log and log-gamma from additions, products and quotients alone, so that they have the same
 * bits on every level and with every C library. exp and log are within 2 units in the last place,
 * and log-gamma within 1e-14 of the larger of 1 and its value. */
#ifndef FC_ELEMENTARY_H
#define FC_ELEMENTARY_H

#include "simd/vec.h"

/* Shifts of each lane's bits by the 52 of the fraction. */
#if VD_LANES == 8
#define vd_bits_up(a) _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52))
#define vd_bits_down(a) _mm512_castsi512_pd(_mm512_srli_epi64(_mm512_castpd_si512(a), 52))
#elif VD_LANES == 4
#define vd_bits_up(a) _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52))
#define vd_bits_down(a) _mm256_castsi256_pd(_mm256_srli_epi64(_mm256_castpd_si256(a), 52))
#elif defined(FC_X86)
#define vd_bits_up(a) _mm_castsi128_pd(_mm_slli_epi64(_mm_castpd_si128(a), 52))
#define vd_bits_down(a) _mm_castsi128_pd(_mm_srli_epi64(_mm_castpd_si128(a), 52))
#elif VD_LANES == 2
#define vd_bits_up(a) vreinterpretq_f64_u64(vshlq_n_u64(vreinterpretq_u64_f64(a), 52))
#define vd_bits_down(a) vreinterpretq_f64_u64(vshrq_n_u64(vreinterpretq_u64_f64(a), 52))
#else
FC_INLINE vd vd_bits_up(vd a) { return (vd_view){.bits = (vd_view){a}.bits << 52}.value; }
FC_INLINE vd vd_bits_down(vd a) { return (vd_view){.bits = (vd_view){a}.bits >> 52}.value; }
#endif

/* log 2 in two parts. The first is short, so that its products with exponents are exact. */
#define FC_LOG_2_HIGH 0x1.62e42feep-1
#define FC_LOG_2_LOW 0x1.a39ef35793c76p-33
#define FC_HALF_LOG_2_PI 0.91893853320467274178

/* a * b + c, rounded twice on every level. */
FC_INLINE vd vd_mul_add(vd a, vd b, vd c) { return vd_add(vd_mul(a, b), c); }

/* For x in [-708, 709]: a power of 2 times the [6/6] Pade approximant of the rest. */
FC_INLINE vd vd_exp(vd x) {
    const vd rounder = vd_set(0x1.8p52 + 1023), one = vd_set(1);
    const vd biased = vd_mul_add(x, vd_set(1.4426950408889634), rounder);
    const vd n = vd_sub(biased, rounder);
    const vd r =
        vd_sub(vd_sub(x, vd_mul(n, vd_set(FC_LOG_2_HIGH))), vd_mul(n, vd_set(FC_LOG_2_LOW)));
    const vd r2 = vd_mul(r, r);
    vd odd = vd_mul_add(r2, vd_set(1. / 15840), vd_set(1. / 66));
    vd even = vd_mul_add(r2, vd_set(1. / 665280), vd_set(1. / 792));
    odd = vd_mul(r, vd_mul_add(odd, r2, vd_set(0.5)));
    even = vd_mul_add(vd_mul_add(even, r2, vd_set(5. / 44)), r2, one);
    return vd_mul(vd_add(one, vd_div(vd_add(odd, odd), vd_sub(even, odd))), vd_bits_up(biased));
}

/* For normal, positive x: the exponent, and the series of 2 atanh((m - 1) / (m + 1)). */
FC_INLINE vd vd_log(vd x) {
    const vd one = vd_set(1);
    vd exponent = vd_sub(vd_or(vd_bits_down(x), vd_set(0x1p52)), vd_set(0x1p52 + 1023));
    vd m = vd_or(vd_and(x, vd_set(0x0.fffffffffffffp-1022)), one);
    const vd_mask is_high = vd_lt(vd_set(1.4142135623730951), m);
    m = vd_select(is_high, vd_mul(m, vd_set(0.5)), m);
    exponent = vd_select(is_high, vd_add(exponent, one), exponent);
    const vd s = vd_div(vd_sub(m, one), vd_add(m, one)), s2 = vd_mul(s, s);
    vd series = vd_set(2. / 19);
    FC_UNROLL
    for (int power = 17; power > 1; power -= 2)
        series = vd_mul_add(series, s2, vd_set(2. / power));
    const vd small = vd_mul_add(vd_mul(series, s2), s, vd_mul(exponent, vd_set(FC_LOG_2_LOW)));
    return vd_mul_add(exponent, vd_set(FC_LOG_2_HIGH), vd_add(vd_add(s, s), small));
}

/* For normal, positive x: Stirling's series, ten steps up where x is small. */
FC_INLINE vd vd_log_gamma(vd x) {
    static const double terms[] = {-691. / 360360, 1. / 1188, -1. / 1680,
                                   1. / 1260,      -1. / 360, 1. / 12};
    const vd ten = vd_set(10), one = vd_set(1), low = vd_min(x, ten);
    const vd_mask is_small = vd_lt(x, ten);
    vd steps = low, series = vd_zero();
    for (int step = 1; step < 10; step++)
        steps = vd_mul(steps, vd_add(low, vd_set(step)));
    x = vd_select(is_small, vd_add(x, ten), x);
    const vd inverse = vd_div(one, x), inverse2 = vd_mul(inverse, inverse);
    for (int i = 0; i < 6; i++)
        series = vd_mul_add(series, inverse2, vd_set(terms[i]));
    const vd leading = vd_sub(vd_mul(vd_sub(x, vd_set(0.5)), vd_log(x)), x);
    return vd_add(vd_sub(leading, vd_log(vd_select(is_small, steps, one))),
                  vd_mul_add(series, inverse, vd_set(FC_HALF_LOG_2_PI)));
}

#endif
