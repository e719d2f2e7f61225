/* The sums of pair_sums.h by way of the clusters' means, without measuring every pair. */
#ifndef FC_NEAR_SUMS_H
#define FC_NEAR_SUMS_H

#include "validity/pair_sums.h"

/* For a space that finishes FC_HALF: `own` and `nearest`. */
fc_status fc_sum_by_means(fc_run *run, const fc_space *space, const fc_grouping *grouping,
                          fc_pair_sums *sums);

/* For a norm, with the grouping's rows in the panel: `own` and `nearest`, unless a trial shows that
 * measuring every pair is quicker. */
fc_status fc_sum_near_clusters(fc_run *run, const fc_panel *panel, const fc_grouping *grouping,
                               fc_pair_sums *sums, bool *is_done);

/* Adds the sum of each line's cells [from, to). */
FC_DECLARE_KERNEL(void, fc_add_lines,
                  (const double *tile, int64_t stride, int64_t n_lines, int64_t from, int64_t to,
                   double *sums));

#endif
