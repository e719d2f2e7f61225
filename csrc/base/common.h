/* Status codes and the small macros that every C file uses. */
#ifndef FC_COMMON_H
#define FC_COMMON_H

#include "simd/compiler.h"

typedef enum {
    FC_OK = 0,
    FC_NO_MEMORY,   /* the system refused an allocation */
    FC_OVER_BUDGET, /* the caller's memory limit would be passed */
    FC_CANCELLED    /* Ctrl-C, or the progress callback raised */
} fc_status;

#define FC_TRY(call)                        \
    do {                                    \
        fc_status status_of_call_ = (call); \
        if (status_of_call_ != FC_OK)       \
            return status_of_call_;         \
    } while (0)

#define FC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FC_MAX(a, b) ((a) > (b) ? (a) : (b))

FC_INLINE int64_t fc_ceil_div(int64_t value, int64_t step) { return (value + step - 1) / step; }
FC_INLINE int64_t fc_round_up(int64_t value, int64_t step) {
    return fc_ceil_div(value, step) * step;
}

/* SplitMix64's finaliser: a hash of one word, and a random stream when fed a counter. */
FC_INLINE uint64_t fc_mix(uint64_t word) {
    word += 0x9e3779b97f4a7c15u;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9u;
    word = (word ^ (word >> 27)) * 0x94d049bb133111ebu;
    return word ^ (word >> 31);
}

#endif
