/* After Fritzke, "Breathing k-means" (2020). A breath splits some of the clusters that gain most
 * from it, lets the centres settle, merges as many of the cheapest pairs, and lets them settle
 * again. It is kept where the cost has fallen. After failures the choices grow more random:
 * some splits may not be undone, and some new centres are random rows (Fränti's random swap, 2018).
 *
 * Invariant: `best` has the lowest cost so far, the first of equals. Only exact costs steer the
 * search, so it takes the same course on every level and thread count.
 * Cost: a few dozen of Lloyd's steps a breath, and O(n + k d) memory. */
#include "centers/breathing.h"

#include <math.h>

#include "base/sort.h"
#include "centers/crossing.h"
#include "centers/lloyd.h"
#include "centers/merges.h"
#include "centers/nearest.h"
#include "centers/parts.h"
#include "centers/seeding.h"
#include "centers/transfers.h"

#define MOST_ABREAST 2
#define LEAST_DEPTH 10 /* a breath may add this many centres, or a fifth of k if that is more */
#define MOST_DRAWS 4
#define MOST_STEPS 100
#define STEPS_WHILE_DEEP 3
#define FEW_ROWS 200 /* in a cluster; with more, no single one moves its mean much */
/* Shares of the best cost: */
#define ROUGH_STEP 1e-3
#define FINE_STEP 1e-4
#define HOPELESS 5e-3
#define WORTHWHILE 1e-3
#define SAME 1e-5

/* Centres with what Lloyd's iteration says of them. There is room for twice k. */
typedef struct {
    fc_centers centers;
    int32_t *labels;
    int64_t *sizes;
    double *errors, cost;
} fit;

typedef struct {
    fc_run *run;
    const fc_members *members;
    int32_t k;
    double weight; /* of all rows */
    fit best, trials[MOST_ABREAST];
    int abreast;
    fc_centers halves; /* of the best fit's clusters */
    double *gains, *errors_when_split;
    bool has_splits;
    uint64_t random_seed;  /* of this round */
    int n_failures, spent; /* since the last worthwhile breath */
} search;

static fc_status open_fit(fc_run *run, fit *self, const fc_members *members, fc_centers like) {
    int64_t room = 2 * (int64_t)like.count;
    self->centers = like;
    FC_NEW(run, self->centers.anchors, room * members->points.n_columns);
    FC_NEW(run, self->centers.offsets, room * members->points.n_columns);
    FC_NEW(run, self->labels, members->count);
    FC_NEW(run, self->sizes, room);
    FC_NEW(run, self->errors, room);
    return FC_OK;
}

static void close_fit(fc_run *run, fit *self) {
    FC_FREE_ALL(run, self->centers.anchors, self->centers.offsets, self->labels, self->sizes,
                self->errors);
}

/* The shift of a step that takes about this share off the best cost. */
static double shift_worth(const search *job, double share) {
    double error = job->best.cost / job->weight;
    if (job->best.centers.manhattan)
        error = error * error / (double)job->members->points.n_columns;
    return share * job->k * error;
}

static fc_status settle(const search *job, fit *self, fc_lloyd_options options) {
    int64_t n_iter;
    options.max_iter = MOST_STEPS;
    FC_TRY(fc_lloyd(job->run, job->members, &options, &self->centers, self->labels, self->sizes,
                    self->errors, &n_iter));
    self->cost = 0;
    for (int32_t label = 0; label < self->centers.count; label++)
        self->cost += self->errors[label];
    return FC_OK;
}

/* The clusters by falling gain. Each failure multiplies the gains by another random draw. */
static fc_status rank_splits(const search *job, uint64_t *counter, int32_t *order) {
    uint64_t *keys;
    FC_NEW(job->run, keys, job->k);
    for (int32_t label = 0; label < job->k; label++) {
        double gain = job->gains[label];
        for (int i = 0; i < FC_MIN(job->n_failures, MOST_DRAWS); i++)
            gain *= fc_uniform(counter);
        keys[label] = ~fc_key_of_double(gain);
        order[label] = label;
    }
    FC_TRY(fc_sort_by_key(job->run, keys, order, job->k));
    fc_free(job->run, keys);
    return FC_OK;
}

/* Adds up to `depth` centres. With `for_good`, the halves of the first split become twins. */
static fc_status split_some(const search *job, fc_centers *centers, int32_t depth,
                            uint64_t *counter, bool for_good, int32_t twins[2]) {
    int64_t d = job->members->points.n_columns;
    int32_t *order;
    FC_NEW(job->run, order, job->k);
    FC_TRY(rank_splits(job, counter, order));
    for (int32_t rank = 0; rank < depth && job->gains[order[rank]] > 0; rank++) {
        fc_copy_centers(centers, order[rank], &job->halves, 2 * (int64_t)order[rank], 1, d);
        fc_copy_centers(centers, centers->count++, &job->halves, 2 * (int64_t)order[rank] + 1, 1,
                        d);
    }
    if (for_good) {
        twins[0] = order[0];
        twins[1] = job->k;
    }
    fc_free(job->run, order);
    return FC_OK;
}

static void add_rows(const fc_members *members, fc_centers *centers, int32_t depth,
                     uint64_t *counter) {
    for (int32_t i = 0; i < depth; i++) {
        int64_t position = (int64_t)(fc_uniform(counter) * (double)members->count);
        fc_center_at_member(centers, centers->count++, members, position);
    }
}

static fc_status breathe_out(const search *job, fit *trial, const int32_t twins[2]) {
    const fc_members *members = job->members;
    double *weights;
    FC_NEW_ZEROED(job->run, weights, trial->centers.count);
    for (int64_t i = 0; i < members->count; i++)
        weights[trial->labels[i]] += fc_member_weight(members, i);
    FC_TRY(fc_merge_centers(job->run, &trial->centers, members->points.n_columns, weights,
                            trial->errors, twins, job->k));
    fc_free(job->run, weights);
    return FC_OK;
}

static fc_status breathe(void *context, int64_t number, int64_t end, int worker) {
    (void)end, (void)worker;
    search *job = context;
    fit *trial = &job->trials[number];
    uint64_t counter = fc_mix(job->random_seed + (uint64_t)number);
    int32_t k = job->k, twins[2] = {-1, -1};
    int64_t turn = job->n_failures + number;
    double share = turn ? fc_uniform(&counter) : 0.7;
    int32_t depth = FC_MIN(1 + (int32_t)(share * FC_MAX(LEAST_DEPTH, k / 5)), k);

    trial->centers.count = k;
    fc_copy_centers(&trial->centers, 0, &job->best.centers, 0, k, job->members->points.n_columns);
    if (turn % 4 >= 2)
        add_rows(job->members, &trial->centers, depth, &counter);
    else
        FC_TRY(split_some(job, &trial->centers, depth, &counter, turn % 2, twins));
    const double fine = shift_worth(job, FINE_STEP);
    int64_t n_iter;
    FC_TRY(fc_lloyd(job->run, job->members,
                    &(fc_lloyd_options){.max_iter = STEPS_WHILE_DEEP, .least_shift = fine},
                    &trial->centers, trial->labels, trial->sizes,
                    trial->centers.manhattan ? trial->errors : NULL, &n_iter));
    FC_TRY(breathe_out(job, trial, twins));
    return settle(job, trial,
                  (fc_lloyd_options){.least_shift = shift_worth(job, ROUGH_STEP),
                                     .promising = job->best.cost * (1 + HOPELESS),
                                     .finer_shift = fine});
}

/* A breath changes several places, and seldom all for the better. This undoes the others. */
static fc_status cross_with_best(const search *job, fit *trial) {
    const int64_t k = job->k, d = job->members->points.n_columns;
    bool *chosen;
    double change;
    FC_NEW(job->run, chosen, 2 * k);
    FC_TRY(fc_cross(job->run, job->members->count, job->k,
                    (const int32_t *[]){job->best.labels, trial->labels},
                    (const double *[]){job->best.errors, trial->errors}, chosen, &change));
    if (job->best.cost + change < FC_MIN(job->best.cost, trial->cost) * (1 - SAME)) {
        for (int64_t place = 0, from = 0; place < k; place++) {
            while (!chosen[k + place] && !chosen[from])
                from++;
            if (!chosen[k + place])
                fc_copy_centers(&trial->centers, place, &job->best.centers, from++, 1, d);
        }
        FC_TRY(settle(job, trial, (fc_lloyd_options){.least_shift = shift_worth(job, FINE_STEP)}));
    }
    fc_free(job->run, chosen);
    return FC_OK;
}

/* Keeps the best trial. One that came back to the same cost uses up the patience of three, since
 * there seem to be few optima. */
static fc_status judge_trials(search *job) {
    double before = job->best.cost;
    for (fit *trial = job->trials; trial < job->trials + job->abreast; trial++) {
        job->n_failures++;
        job->spent += fabs(trial->cost - before) < SAME * before ? 3 : 1;
        FC_TRY(cross_with_best(job, trial));
        if (trial->cost < job->best.cost) {
            fit beaten = job->best;
            job->best = *trial;
            *trial = beaten;
            job->has_splits = false;
        }
    }
    if (job->best.cost < before * (1 - WORTHWHILE))
        job->n_failures = job->spent = 0;
    return FC_OK;
}

static fc_status open_search(search *job, const fc_centers *start) {
    fc_run *run = job->run;
    const fc_members *members = job->members;
    int64_t d = members->points.n_columns;
    /* Few rows are too few tasks to share among threads, so whole breaths run side by side. */
    job->abreast = members->count <= 4 * FC_NEAREST_BATCH ? MOST_ABREAST : 1;
    FC_TRY(open_fit(run, &job->best, members, *start));
    for (int i = 0; i < job->abreast; i++)
        FC_TRY(open_fit(run, &job->trials[i], members, *start));
    job->halves = (fc_centers){.count = 2 * job->k, .manhattan = start->manhattan};
    FC_NEW(run, job->halves.anchors, job->halves.count * d);
    FC_NEW(run, job->halves.offsets, job->halves.count * d);
    FC_NEW(run, job->gains, job->k);
    FC_NEW_ZEROED(run, job->errors_when_split, job->k);
    for (int64_t i = 0; i < members->count; i++)
        job->weight += fc_member_weight(members, i);
    fc_copy_centers(&job->best.centers, 0, start, 0, job->k, d);
    return settle(
        job, &job->best,
        (fc_lloyd_options){.least_shift = INFINITY, .cluster_tol = FINE_STEP * (double)d});
}

static void close_search(search *job) {
    close_fit(job->run, &job->best);
    for (int i = 0; i < job->abreast; i++)
        close_fit(job->run, &job->trials[i]);
    FC_FREE_ALL(job->run, job->halves.anchors, job->halves.offsets, job->gains,
                job->errors_when_split);
}

fc_status fc_breathe(fc_run *run, const fc_members *members, uint64_t random_seed, int patience,
                     bool reports, fc_centers *centers) {
    search job = {.run = run, .members = members, .k = centers->count};
    if (reports)
        FC_TRY(fc_stage(run, "moving centres", patience));
    FC_TRY(open_search(&job, centers));
    for (int shown = 0; job.best.cost > 0 && job.spent < patience;) {
        job.random_seed = fc_mix(random_seed++);
        if (!job.has_splits)
            FC_TRY(fc_try_splits(run, members, job.best.labels, &job.best.centers, job.best.errors,
                                 ~job.random_seed, &job.halves, job.gains, job.errors_when_split));
        job.has_splits = true;
        FC_TRY(job.abreast > 1 ? fc_parallel_for(run, job.abreast, 1, breathe, &job)
                               : breathe(&job, 0, 1, 0));
        FC_TRY(judge_trials(&job));
        int advance = FC_MAX(FC_MIN(job.spent, patience) - shown, 0);
        shown += advance;
        FC_TRY(fc_advance(run, reports ? advance : 0));
    }
    if (!centers->manhattan && members->count <= (int64_t)FEW_ROWS * job.k)
        FC_TRY(fc_transfer_rows(run, members, job.best.labels, &job.best.centers));
    fc_copy_centers(centers, 0, &job.best.centers, 0, job.k, members->points.n_columns);
    close_search(&job);
    return FC_OK;
}
