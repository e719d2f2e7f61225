/* What sets each cluster of sets apart: its most distinctive items and its most typical row. */
#ifndef FC_PROFILE_H
#define FC_PROFILE_H

#include "base/run.h"
#include "spaces/sets.h"

/* The caller's arrays. */
typedef struct {
    int64_t n_clusters, n_top;
    int64_t *sizes;        /* by cluster */
    int32_t *typical_rows; /* by cluster; -1 for one without rows */
    int32_t *items;        /* n_clusters x n_top, best first, then -1 */
    int32_t *inside;       /* the same shape: the cluster's rows that have the item */
    int32_t *overall;      /* the same shape: all rows that have the item, noise included */
} fc_profile;

/* Labels are in [-1, n_clusters). */
fc_status fc_profile_clusters(fc_run *run, const fc_sets *sets, const int32_t *labels,
                              const fc_profile *profile);

#endif
