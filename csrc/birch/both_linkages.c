/* See both_linkages.h. */
#include "birch/both_linkages.h"

#include "linkage/linkage.h"

typedef struct {
    fc_run *run;
    fc_space space;
    const double *weights;
    double *matrices;
} linking;

static fc_status link_one(void *context, int64_t which, int64_t end, int worker) {
    (void)end, (void)worker;
    const linking *job = context;
    return fc_linkage(job->run, &job->space, which ? FC_SINGLE : FC_WARD,
                      which ? NULL : job->weights, NULL,
                      job->matrices + which * 4 * (job->space.n_rows - 1));
}

fc_status fc_link_both(fc_run *run, fc_points points, const double *weights, double *matrices) {
    FC_TRY(fc_stage(run, "merging", 2 * (points.n_rows - 1)));
    return fc_parallel_for(run, 2, 1, link_one,
                           &(linking){run, fc_euclidean_space(points), weights, matrices});
}
