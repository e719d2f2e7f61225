/* The per-merge sweeps of the table store, as plain loops that each instruction set vectorises.
 * All single rows share one denominator, so the best of them is the one with the most links. */
#include "rock/clusters.h"

enum { BLOCK = 256 };

#define DEFINE_STRONGEST(name, count)                                             \
    int64_t FC_SIMD(name)(const count *links, const int16_t *single, int64_t n) { \
        count most = 0;                                                           \
        int64_t after = 0;                                                        \
        for (int64_t begin = 0; begin < n; begin += BLOCK) {                      \
            int64_t end = FC_MIN(begin + BLOCK, n);                               \
            count most_here = 0;                                                  \
            for (int64_t slot = begin; slot < end; slot++) {                      \
                count here = links[slot] & (count)single[slot];                   \
                most_here = FC_MAX(most_here, here);                              \
            }                                                                     \
            after = most_here >= most ? end : after;                              \
            most = FC_MAX(most, most_here);                                       \
        }                                                                         \
        if (!most)                                                                \
            return -1;                                                            \
        while ((links[after - 1] & (count)single[after - 1]) != most)             \
            after--;                                                              \
        return after - 1;                                                         \
    }
DEFINE_STRONGEST(rock_strongest_narrow, uint16_t)
DEFINE_STRONGEST(rock_strongest_wide, int64_t)

void FC_SIMD(rock_add_rows)(int64_t *restrict sums, const int64_t *more, const uint16_t *first,
                            const uint16_t *second, int64_t n) {
    if (more)
        for (int64_t slot = 0; slot < n; slot++)
            sums[slot] += more[slot];
    else if (second)
        for (int64_t slot = 0; slot < n; slot++)
            sums[slot] = first[slot] + second[slot];
    else
        for (int64_t slot = 0; slot < n; slot++)
            sums[slot] += first[slot];
}
