/* What compilers spell differently: inlining, unrolling, prefetching and counting bits. */
#ifndef FC_COMPILER_H
#define FC_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define FC_INLINE static __forceinline
#define FC_UNROLL
#define FC_KEEP_LOOP
#define FC_PREFETCH(address) ((void)(address))
FC_INLINE int fc_lowest_bit(uint64_t bits) {
    unsigned long index;
    _BitScanForward64(&index, bits);
    return (int)index;
}
#else
#define FC_INLINE static inline __attribute__((always_inline))
#define FC_UNROLL _Pragma("GCC unroll 32")
#define FC_KEEP_LOOP _Pragma("GCC unroll 1") /* so that a short loop becomes vectors */
#define FC_PREFETCH(address) __builtin_prefetch(address)
/* bits must not be 0. */
FC_INLINE int fc_lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
#endif

FC_INLINE int fc_count_bits(uint64_t bits) {
#if defined(__POPCNT__) || defined(__aarch64__)
    return __builtin_popcountll(bits);
#else
    bits -= (bits >> 1) & 0x5555555555555555u;
    bits = (bits & 0x3333333333333333u) + ((bits >> 2) & 0x3333333333333333u);
    return (int)((((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u) >> 56);
#endif
}

#endif
