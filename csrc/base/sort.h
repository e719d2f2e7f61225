/* Stable sorting of 64-bit keys that carry a 32-bit value. */
#ifndef FC_SORT_H
#define FC_SORT_H

#include <string.h>

#include "base/run.h"

/* Sorts both arrays in place by rising key. Only the bits in which keys differ cost a pass. */
fc_status fc_sort_by_key(fc_run *run, uint64_t *keys, int32_t *values, int64_t n);

/* A key that orders as the number does. */
FC_INLINE uint64_t fc_key_of_double(double value) {
    uint64_t bits;
    value += 0.0; /* -0 sorts with 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

#endif
