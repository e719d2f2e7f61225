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

#endif
