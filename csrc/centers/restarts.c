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

typedef struct {
    trying first; /* with the first set */
    const int32_t *ks;
    int64_t n_ways;
    fc_centers *seeds; /* by set and start */
    int32_t *labels;
} clustering;

static fc_members set_of(const clustering *job, int64_t number) {
    fc_members set = *job->first.members;
    set.points.values = fc_member(&set, number * set.count);
    return set;
}

static fc_status seed_set(void *context, int64_t task, int64_t end, int worker) {
    (void)end, (void)worker;
    const clustering *job = context;
    const fc_starts *starts = job->first.starts;
    const fc_members set = set_of(job, task / starts->count);
    const uint64_t seed = fc_mix(starts->random_seeds[task % starts->count] + (uint64_t)task);
    return fc_seed_centers(job->first.run, &set, seed, starts->n_trials, job->seeds + task);
}

static fc_status cluster_set(void *context, int64_t task, int64_t end, int worker) {
    (void)end, (void)worker;
    const clustering *job = context;
    fc_run *run = job->first.run;
    const fc_members set = set_of(job, task / job->n_ways);
    const int64_t d = set.points.n_columns, n_starts = job->first.starts->count;
    const int32_t k = job->ks[task % job->n_ways];
    int32_t *labels;
    int64_t *sizes, n_iter;
    double *errors, least = 0;
    FC_NEW(run, labels, set.count);
    FC_NEW(run, sizes, k);
    FC_NEW(run, errors, (1 + 2 * d) * k);
    for (int64_t start = 0; start < n_starts; start++) {
        const fc_centers *seeds = job->seeds + task / job->n_ways * n_starts + start;
        fc_centers centers = {errors + k, errors + (1 + d) * k, FC_MIN(k, seeds->count),
                              seeds->manhattan};
        double cost = 0;
        fc_copy_centers(&centers, 0, seeds, 0, centers.count, d);
        FC_TRY(fc_lloyd(run, &set, &job->first.options, &centers, labels, sizes, errors, &n_iter));
        for (int32_t label = 0; label < centers.count; label++)
            cost += errors[label];
        if (!start || cost < least) {
            least = cost;
            memcpy(job->labels + task * set.count, labels, (size_t)set.count * sizeof *labels);
        }
    }
    FC_FREE_ALL(run, labels, sizes, errors);
    return FC_OK;
}

fc_status fc_cluster_each(fc_run *run, const fc_points *points, int64_t n_sets,
                          const fc_starts *starts, const int32_t *ks, int64_t n_ways,
                          const fc_lloyd_options *options, int32_t *labels) {
    const int64_t n_seedings = n_sets * starts->count, size = starts->k * points->n_columns;
    fc_members first = {.points = *points, .count = points->n_rows / n_sets};
    first.points.n_rows = first.count;
    clustering job = {{run, &first, starts, *options, NULL}, ks, n_ways, .labels = labels};
    double *cells;
    FC_NEW(run, cells, 2 * n_seedings * size);
    FC_NEW(run, job.seeds, n_seedings);
    for (int64_t i = 0; i < n_seedings; i++)
        job.seeds[i] = (fc_centers){cells + 2 * i * size, cells + (2 * i + 1) * size, starts->k,
                                    starts->manhattan};
    FC_TRY(fc_parallel_for(run, n_seedings, 1, seed_set, &job));
    FC_TRY(fc_parallel_for(run, n_sets * n_ways, 1, cluster_set, &job));
    FC_FREE_ALL(run, cells, job.seeds);
    return FC_OK;
}
