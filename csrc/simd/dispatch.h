/* Run-time choice among instruction sets.
 *
 * The build compiles each *.simd.c, *.bits.c and *.dots.c file once for every level. Such a file
 * defines `FC_SIMD(name)`, a header declares it with FC_DECLARE_KERNEL, and callers write
 * `FC_KERNEL(run->isa, name)(arguments)`, with run->bits_isa or run->dots_isa for the last two. */
#ifndef FC_DISPATCH_H
#define FC_DISPATCH_H

#include "simd/compiler.h"

typedef enum { FC_BASELINE, FC_AVX2, FC_AVX512, FC_NEON, FC_ISA_COUNT } fc_isa;

bool fc_isa_supported(fc_isa isa);
const char *fc_isa_name(fc_isa isa);
fc_isa fc_bits_isa(fc_isa isa);
fc_isa fc_dots_isa(fc_isa isa);

#if defined(__x86_64__) || defined(_M_X64)
#define FC_X86 1
#define FC_DECLARE_KERNEL(result, name, parameters) \
    result name##_baseline parameters;              \
    result name##_avx2 parameters;                  \
    result name##_avx512 parameters
#define FC_KERNEL(isa, name) \
    ((isa) == FC_AVX512 ? name##_avx512 : (isa) == FC_AVX2 ? name##_avx2 : name##_baseline)
#elif defined(__aarch64__) || defined(_M_ARM64)
#define FC_ARM 1
#define FC_DECLARE_KERNEL(result, name, parameters) \
    result name##_baseline parameters;              \
    result name##_neon parameters
#define FC_KERNEL(isa, name) ((isa) == FC_NEON ? name##_neon : name##_baseline)
#else
#define FC_DECLARE_KERNEL(result, name, parameters) result name##_baseline parameters
#define FC_KERNEL(isa, name) ((void)(isa), name##_baseline)
#endif

#if defined(FC_BUILD_AVX512)
#define FC_SIMD(name) name##_avx512
#elif defined(FC_BUILD_AVX2)
#define FC_SIMD(name) name##_avx2
#elif defined(FC_BUILD_NEON)
#define FC_SIMD(name) name##_neon
#else
#define FC_SIMD(name) name##_baseline
#endif

#endif
