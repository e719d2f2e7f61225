/* What the processor offers (CPUID) and the operating system saves (XGETBV). */
#include "simd/dispatch.h"

#ifdef FC_X86
#include <stdatomic.h>

#ifdef _MSC_VER
#include <intrin.h>
static void cpuid(int leaf, unsigned registers[4]) { __cpuidex((int *)registers, leaf, 0); }
static unsigned saved_state(void) { return (unsigned)_xgetbv(0); }
#else
#include <cpuid.h>
static void cpuid(int leaf, unsigned registers[4]) {
    __cpuid_count(leaf, 0, registers[0], registers[1], registers[2], registers[3]);
}
static unsigned saved_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

enum { KNOWN = 1, HAS_AVX2 = 2, HAS_AVX512 = 4, HAS_AVX512_POPCOUNT = 8, HAS_VNNI = 16 };

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static int detect(void) {
    const unsigned fma_popcnt_osxsave_avx_f16c =
        1u << 12 | 1u << 23 | 1u << 27 | 1u << 28 | 1u << 29;
    const unsigned bmi1_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8;
    const unsigned avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    const unsigned vnni = 1u << 11, vpopcntdq = 1u << 14, ymm_state = 0x06, zmm_state = 0xe6;
    unsigned highest[4], basic[4], extended[4];
    cpuid(0, highest);
    cpuid(1, basic);
    if (highest[0] < 7 || !has_all(basic[2], fma_popcnt_osxsave_avx_f16c))
        return KNOWN;
    cpuid(7, extended);
    if (!has_all(saved_state(), ymm_state) || !has_all(extended[1], bmi1_avx2_bmi2))
        return KNOWN;
    if (!has_all(saved_state(), zmm_state) || !has_all(extended[1], avx512_f_dq_bw_vl))
        return KNOWN | HAS_AVX2;
    return KNOWN | HAS_AVX2 | HAS_AVX512 | (extended[2] & vpopcntdq ? HAS_AVX512_POPCOUNT : 0) |
           (extended[2] & vnni ? HAS_VNNI : 0);
}

/* CPUID traps in a virtual machine, so ask once. */
static int features(void) {
    static _Atomic int remembered;
    if (!atomic_load(&remembered))
        atomic_store(&remembered, detect());
    return atomic_load(&remembered);
}

bool fc_isa_supported(fc_isa isa) {
    return isa == FC_BASELINE || (isa == FC_AVX2 && features() & HAS_AVX2) ||
           (isa == FC_AVX512 && features() & HAS_AVX512);
}

fc_isa fc_bits_isa(fc_isa isa) {
    return isa == FC_AVX512 && !(features() & HAS_AVX512_POPCOUNT) ? FC_AVX2 : isa;
}

fc_isa fc_dots_isa(fc_isa isa) {
    return isa == FC_AVX512 && !(features() & HAS_VNNI) ? FC_AVX2 : isa;
}

#else
#if defined(FC_ARM) && defined(__linux__)
#include <sys/auxv.h>
static bool has_dot_products(void) { return getauxval(AT_HWCAP) >> 20 & 1; }
#elif defined(FC_ARM) && defined(_WIN32)
#include <windows.h>
static bool has_dot_products(void) { return IsProcessorFeaturePresent(43); /* ARM_V82_DP */ }
#elif defined(__ARM_FEATURE_DOTPROD)
static bool has_dot_products(void) { return true; }
#else
static bool has_dot_products(void) { return false; }
#endif

fc_isa fc_dots_isa(fc_isa isa) { return has_dot_products() ? isa : FC_BASELINE; }

bool fc_isa_supported(fc_isa isa) {
#ifdef FC_ARM
    return isa == FC_BASELINE || isa == FC_NEON;
#else
    return isa == FC_BASELINE;
#endif
}

fc_isa fc_bits_isa(fc_isa isa) { return isa; }
#endif

const char *fc_isa_name(fc_isa isa) {
    static const char *const names[FC_ISA_COUNT] = {"baseline", "avx2", "avx512", "neon"};
    return names[isa];
}
