/* A merge comes after those of its parts, so one pass goes up the hierarchy, or down. */
#include "birch/groups.h"

void fc_fold_groups(const double *merges, int64_t n, bool takes_greater, double *values) {
    for (int64_t i = 0; i < n - 1; i++) {
        const double a = values[(int64_t)merges[4 * i]], b = values[(int64_t)merges[4 * i + 1]];
        values[n + i] = takes_greater ? FC_MAX(a, b) : a + b;
    }
}

void fc_find_holders(const double *merges, int64_t n, const uint8_t *chosen, bool outermost,
                     int32_t *holders) {
    holders[2 * n - 2] = chosen[2 * n - 2] ? (int32_t)(2 * n - 2) : -1;
    for (int64_t i = n - 2; i >= 0; i--)
        for (int side = 0; side < 2; side++) {
            const int32_t part = (int32_t)merges[4 * i + side], above = holders[n + i];
            holders[part] = chosen[part] && !(outermost && above >= 0) ? part : above;
        }
}
