/* Each start runs on one thread, and has the bits that it would have alone. Each thread holds one
 * fit at a time. */
#include "centers/restarts.h"

#include "centers/seeding.h"

typedef struct {
    fc_run *run;
    const fc_members *members;
    const fc_starts *starts;
    fc_lloyd_options options;
    double *errors;
} trying;

static fc_status try_start(void *context, int64_t start, int64_t end, int worker) {
    (void)end, (void)worker;
    const trying *job = context;
    fc_run *run = job->run;
    const int64_t k = job->starts->k, d = job->members->points.n_columns;
    fc_centers centers = {.count = job->starts->k, .manhattan = job->starts->manhattan};
    int32_t *labels;
    int64_t *sizes, n_iter;
    FC_NEW(run, centers.anchors, k * d);
    FC_NEW(run, centers.offsets, k * d);
    FC_NEW(run, labels, job->members->count);
    FC_NEW(run, sizes, k);
    FC_TRY(fc_seed_centers(run, job->members, job->starts->random_seeds[start],
                           job->starts->n_trials, &centers));
    FC_TRY(fc_lloyd(run, job->members, &job->options, &centers, labels, sizes,
                    job->errors + start * k, &n_iter));
    FC_FREE_ALL(run, centers.anchors, centers.offsets, labels, sizes);
    return FC_OK;
}

fc_status fc_try_starts(fc_run *run, const fc_members *members, const fc_starts *starts,
                        const fc_lloyd_options *options, double *errors) {
    trying job = {run, members, starts, *options, .errors = errors};
    job.options.reports = false;
    return options->reports ? fc_parallel_stage(run, "starts", starts->count, 1, try_start, &job)
                            : fc_parallel_for(run, starts->count, 1, try_start, &job);
}
