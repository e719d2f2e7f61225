/* Several starts of Lloyd's iteration side by side, for rows too few to share among threads. */
#ifndef FC_CENTERS_RESTARTS_H
#define FC_CENTERS_RESTARTS_H

#include "centers/lloyd.h"

typedef struct {
    int32_t k;
    bool manhattan;
    int n_trials; /* as for fc_choose_seeds */
    int64_t count;
    const uint64_t *random_seeds; /* by start */
} fc_starts;

/* errors[start * k + cluster]: those of the fit from each k-means++ start. Where there were too few
 * seeds, the rest are left alone. Progress is by starts. */
fc_status fc_try_starts(fc_run *run, const fc_members *members, const fc_starts *starts,
                        const fc_lloyd_options *options, double *errors);

/* `points` holds `n_sets` sets of as many rows each, with draws of their own. Each start's first
 * ks[way] seeds are fitted, and the labels of the cheapest go by set, way and row. No count is
 * above the starts' k. */
fc_status fc_cluster_each(fc_run *run, const fc_points *points, int64_t n_sets,
                          const fc_starts *starts, const int32_t *ks, int64_t n_ways,
                          const fc_lloyd_options *options, int32_t *labels);

#endif
