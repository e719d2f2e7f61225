/* The pass of census.c over dense values, which the compiler vectorises for each level. */
#include "spaces/census.h"

#include "simd/vec.h"

int64_t FC_SIMD(fc_count_nonzero)(const double *values, int64_t count, bool *has_negative) {
    int64_t n_nonzero = 0, n_negative = 0;
    for (int64_t i = 0; i < count; i++)
        n_nonzero += values[i] != 0, n_negative += values[i] < 0;
    *has_negative |= n_negative > 0;
    return n_nonzero;
}
