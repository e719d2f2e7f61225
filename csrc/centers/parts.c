/* Each cluster's own rows get k-means++ seeds. Seeds that are rows find a small far group as
 * readily as two halves. O(n d) time for each part of a cluster, and O(n + d) memory. */
#include "centers/parts.h"

#include "base/grouping.h"
#include "centers/halving.h"
#include "centers/lloyd.h"
#include "centers/means.h"
#include "centers/nearest.h"
#include "centers/seeding.h"

#define SPLIT_TRIALS 4
#define SPLIT_STEPS 1
#define SAME 1e-12

typedef struct cutting cutting;
struct cutting {
    fc_run *run;
    const fc_members *members;
    uint64_t random_seed;
    /* `sides` is scratch for a label of each of the cluster's own rows. */
    fc_status (*cut)(const cutting *job, int64_t label, const fc_members *own, int32_t *sides);
    fc_centers *parts;
    double *out;
    const fc_centers *centers;
    const double *errors;
    const double *errors_when_split;
    const int64_t *part_starts;

    int64_t *starts; /* of each cluster's share of the arrays below */
    int32_t *rows, *sides;
    double *weights;
};

static fc_status cut_cluster(void *context, int64_t label, int64_t end, int worker) {
    (void)end, (void)worker;
    const cutting *job = context;
    const fc_members *all = job->members;
    int64_t start = job->starts[label];
    int32_t *rows = job->rows + start;
    double *weights = all->weights ? job->weights + start : NULL;
    fc_members own = {all->points, rows, weights, job->starts[label + 1] - start, all->sparse};
    for (int64_t i = 0; weights && i < own.count; i++)
        weights[i] = all->weights[rows[i]];
    for (int64_t i = 0; all->subset && i < own.count; i++)
        rows[i] = all->subset[rows[i]];
    return own.count ? job->cut(job, label, &own, job->sides + start) : FC_OK;
}

static fc_status cut_clusters(cutting *job, const int32_t *labels, int32_t k) {
    fc_run *run = job->run;
    int64_t n = job->members->count;
    FC_NEW(run, job->starts, (int64_t)k + 1);
    FC_NEW(run, job->sides, n);
    if (job->members->weights)
        FC_NEW(run, job->weights, n);
    FC_TRY(fc_group_by_row(run, labels, NULL, n, k, job->starts, &job->rows));
    FC_TRY(fc_parallel_for(run, k, 1, cut_cluster, job));
    FC_FREE_ALL(run, job->starts, job->rows, job->sides, job->weights);
    return FC_OK;
}

static fc_status seed_parts(const cutting *job, int64_t label, const fc_members *own, int n_trials,
                            fc_centers *parts) {
    return fc_seed_centers(job->run, own, fc_mix(job->random_seed + (uint64_t)label), n_trials,
                           parts);
}

/* A split of medians rests on one draw, and so is drawn again. */
static bool is_as_it_was(const cutting *job, int64_t label) {
    return !job->parts->manhattan &&
           fabs(job->errors[label] - job->errors_when_split[label]) < SAME * job->errors[label];
}

static fc_status split(const cutting *job, int64_t label, const fc_members *own, int32_t *sides) {
    if (job->errors[label] == 0 || is_as_it_was(job, label))
        return FC_OK;
    fc_centers pair = fc_some_centers(job->parts, 2 * label, 2, own->points.n_columns);
    if (!pair.manhattan) {
        const fc_centers mean = fc_some_centers(job->centers, label, 1, own->points.n_columns);
        return fc_halve(job->run, own, &mean, fc_mix(job->random_seed + (uint64_t)label),
                        FC_HALVING_ROWS, SPLIT_STEPS, &pair, job->out + label);
    }
    FC_TRY(seed_parts(job, label, own, SPLIT_TRIALS, &pair));
    if (pair.count < 2)
        return FC_OK;
    int64_t sizes[2], n_iter;
    double errors[2];
    FC_TRY(fc_lloyd(job->run, own, &(fc_lloyd_options){.max_iter = SPLIT_STEPS}, &pair, sides,
                    sizes, errors, &n_iter));
    job->out[label] = FC_MAX(job->errors[label] - (errors[0] + errors[1]), 0);
    return FC_OK;
}

fc_status fc_try_splits(fc_run *run, const fc_members *members, const int32_t *labels,
                        const fc_centers *centers, const double *errors, uint64_t random_seed,
                        fc_centers *halves, double *gains, double *errors_when_split) {
    cutting job = {.run = run,
                   .members = members,
                   .random_seed = random_seed,
                   .cut = split,
                   .parts = halves,
                   .out = gains,
                   .centers = centers,
                   .errors = errors,
                   .errors_when_split = errors_when_split};
    for (int32_t label = 0; label < centers->count; label++)
        gains[label] = is_as_it_was(&job, label) ? gains[label] : 0;
    FC_TRY(cut_clusters(&job, labels, centers->count));
    memcpy(errors_when_split, errors, (size_t)centers->count * sizeof *errors);
    return FC_OK;
}

static fc_status find_cells(const cutting *job, int64_t label, const fc_members *own,
                            int32_t *sides) {
    int64_t first = job->part_starts[label];
    int32_t count = (int32_t)(job->part_starts[label + 1] - first);
    fc_centers cells = fc_some_centers(job->parts, first, count, own->points.n_columns);
    FC_TRY(seed_parts(job, label, own, 1, &cells));
    FC_TRY(fc_nearest_centers(job->run, own, &cells, false, sides));
    return fc_cluster_means(job->run, own, sides, &cells, job->out + first);
}

fc_status fc_cut_into_cells(fc_run *run, const fc_members *members, const int32_t *labels,
                            int32_t k, const int64_t *starts, uint64_t random_seed,
                            fc_centers *means, double *weights) {
    cutting job = {.run = run,
                   .members = members,
                   .random_seed = random_seed,
                   .cut = find_cells,
                   .parts = means,
                   .out = weights,
                   .part_starts = starts};
    return cut_clusters(&job, labels, k);
}
