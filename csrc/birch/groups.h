/* Passes over the groups of a linkage matrix, in O(n). Groups below n are the entries, and group
 * n + i is made by merge i. */
#ifndef FC_BIRCH_GROUPS_H
#define FC_BIRCH_GROUPS_H

#include "base/common.h"

/* Fills in each merged group's value: the sum of its two parts', or the greater. */
void fc_fold_groups(const double *merges, int64_t n, bool takes_greater, double *values);

/* For every group, the outermost or innermost chosen group that holds it, or -1. */
void fc_find_holders(const double *merges, int64_t n, const uint8_t *chosen, bool outermost,
                     int32_t *holders);

#endif
