/* Steinbach, Karypis and Kumar, "A comparison of document clustering techniques" (2000): the
 * cluster with the largest error is split next, and of equals the oldest.
 *
 * Invariant: a cluster is a stretch of `positions`, and its split depends on nothing but those and
 * a seed from its parent's. So small ones are split side by side, ahead of their turn. Cost: a few
 * passes over a cluster for each split, and O(n + k d) memory. */
#include "centers/divisive.h"

#include "base/heap.h"
#include "base/sort.h"
#include "centers/errors.h"
#include "centers/halving.h"
#include "centers/lloyd.h"
#include "centers/means.h"
#include "centers/own_columns.h"
#include "centers/seeding.h"

enum { PASSES = 4, SEED_TRIALS = 2, MOST_ABREAST = 64, ROWS_PER_CHECK = 1 << 20 };
#define MOST_DENSE_ROWS 2048
#define STORED_PER_COLUMN 32 /* the least in a sample of thin rows */
#define MOST_STORED (1 << 21)
#define SHARED_ROWS 8192 /* so many give all threads work by themselves */

typedef struct {
    fc_centers pair, means; /* `pair.count` is 0 if the rows can't be parted */
    double weights[2], errors[2];
    int64_t sizes[2];
    int leading; /* the half of the first row with weight: rounding decides their own order */
} split;

typedef struct {
    int64_t begin, count;
    fc_centers mean; /* in its parent's columns, until it is split */
    const fc_own_columns *in_parent;
    fc_own_columns own;
    double weight, error;
    uint64_t random_seed;
    bool is_tried, is_split;
    split halves;
    int32_t id, n_leaves; /* in the result */
} cluster;

typedef struct {
    fc_run *run;
    const fc_members *all;
    fc_divisive_options options;
    int64_t sample_size;
    int32_t *positions; /* cluster after cluster */
    cluster *clusters;  /* the whole is 0, and split s forms 2 s + 1 and 2 s + 2 */
    int32_t *parents, n_splits;
    fc_heap pending;
    int32_t abreast[MOST_ABREAST];
} dividing;

static fc_status open_centers(fc_run *run, fc_centers *centers, int32_t count, int64_t d) {
    *centers = (fc_centers){.count = count};
    FC_NEW(run, centers->anchors, count * d);
    FC_NEW(run, centers->offsets, count * d);
    return FC_OK;
}

static void close_split(fc_run *run, split *self) {
    FC_FREE_ALL(run, self->pair.anchors, self->pair.offsets, self->means.anchors,
                self->means.offsets);
}

static fc_status try_start(const dividing *job, const cluster *parent, const fc_centers *mean,
                           int64_t start, split *found, int32_t *sides) {
    const fc_members *own = &parent->own.members;
    const int64_t d = own->points.n_columns;
    const uint64_t seed = fc_mix(parent->random_seed + 2 + (uint64_t)start);
    double gain;
    FC_TRY(open_centers(job->run, &found->pair, 2, d));
    FC_TRY(open_centers(job->run, &found->means, 2, d));
    FC_TRY(job->options.n_starts ? fc_seed_centers(job->run, own, seed, SEED_TRIALS, &found->pair)
                                 : fc_halve(job->run, own, mean, seed, job->sample_size, PASSES,
                                            &found->pair, &gain));
    const fc_lloyd_options options = {.max_iter = job->options.max_iter,
                                      .least_shift = job->options.tol * parent->error /
                                                     parent->weight /
                                                     (double)job->all->points.n_columns};
    if (found->pair.count == 2)
        FC_TRY(fc_lloyd_and_means(job->run, own, &options, &found->pair, sides, found->sizes,
                                  &found->means, found->weights));
    if (!found->sizes[0] || !found->sizes[1]) {
        found->pair.count = 0;
        return FC_OK;
    }
    int64_t first = 0;
    while (fc_member_weight(own, first) == 0)
        first++;
    found->leading = sides[first];
    return fc_cluster_errors(job->run, own, sides, &found->means, found->errors);
}

static double cost_of(const split *self) {
    return self->pair.count ? self->errors[0] + self->errors[1] : INFINITY;
}

/* Both halves keep their order. `sides` serves as scratch. */
static fc_status part_rows(const dividing *job, const cluster *parent, int32_t *sides) {
    int32_t *positions = job->positions + parent->begin;
    int64_t n_first = 0, n_second = 0;
    for (int64_t i = 0; i < parent->count; i++) {
        const int32_t side = sides[i], position = positions[i];
        positions[n_first] = sides[n_second] = position;
        n_first += !side, n_second += side;
        if (i % ROWS_PER_CHECK == ROWS_PER_CHECK - 1)
            FC_TRY(fc_check(job->run));
    }
    memcpy(positions + n_first, sides, (size_t)n_second * sizeof *sides);
    return FC_OK;
}

/* Keeps the split of least cost, and the first of equals. */
static fc_status try_starts(const dividing *job, cluster *parent, const fc_centers *mean) {
    int32_t *best_sides = NULL, *sides;
    for (int64_t start = 0; start < FC_MAX(job->options.n_starts, 1); start++) {
        split found = {0};
        FC_NEW(job->run, sides, parent->count);
        FC_TRY(try_start(job, parent, mean, start, &found, sides));
        const bool is_best = cost_of(&found) < cost_of(&parent->halves);
        close_split(job->run, is_best ? &parent->halves : &found);
        fc_free(job->run, is_best ? best_sides : sides);
        if (is_best)
            parent->halves = found, best_sides = sides;
    }
    if (best_sides)
        FC_TRY(part_rows(job, parent, best_sides));
    fc_free(job->run, best_sides);
    return FC_OK;
}

static fc_status try_starts_in_own_columns(const dividing *job, cluster *parent) {
    const fc_members *own = &parent->own.members;
    fc_centers mean;
    int32_t *together;
    double weight;
    FC_NEW_ZEROED(job->run, together, own->count);
    FC_TRY(open_centers(job->run, &mean, 1, own->points.n_columns));
    FC_TRY(fc_cluster_means(job->run, own, together, &mean, &weight));
    FC_TRY(try_starts(job, parent, &mean));
    FC_FREE_ALL(job->run, together, mean.anchors, mean.offsets);
    return FC_OK;
}

static fc_status try_split(void *context, int64_t task, int64_t end, int worker) {
    (void)end, (void)worker;
    const dividing *job = context;
    cluster *parent = job->clusters + job->abreast[task];
    fc_members rows = *job->all;
    double *weights = NULL;
    if (parent->count < rows.count) {
        rows.subset = job->positions + parent->begin, rows.count = parent->count;
        if (rows.weights)
            FC_NEW(job->run, weights, rows.count);
        for (int64_t i = 0; weights && i < rows.count; i++)
            weights[i] = rows.weights[rows.subset[i]];
        rows.weights = weights;
    }
    parent->own = (fc_own_columns){rows, NULL};
    if (job->options.is_thin)
        FC_TRY(fc_own_columns_open(job->run, &rows, &parent->own));
    FC_TRY(parent->own.columns ? try_starts_in_own_columns(job, parent)
                               : try_starts(job, parent, &parent->mean));
    parent->is_tried = true;
    fc_own_columns_drop_rows(job->run, &parent->own);
    fc_free(job->run, weights);
    return FC_OK;
}

/* The next cluster, and small ones whose turn is likely to come: each one that is ahead takes about
 * as many splits as its error is times theirs. Returns their number. */
static int choose_abreast(dividing *job) {
    const int room = FC_MIN(8 * fc_workers(job->run) - 7, MOST_ABREAST);
    int32_t seen[MOST_ABREAST];
    int n_seen = 0, count = 0;
    for (double ahead = 0; n_seen < room && job->pending.size;) {
        const int32_t number = job->pending.entries[0].id;
        const cluster *own = job->clusters + number;
        if (n_seen && ahead >= own->error * (job->options.k - 1 - job->n_splits))
            break;
        fc_heap_remove(&job->pending, seen[n_seen++] = number);
        ahead += own->error;
        if (!own->is_tried && (own->count < SHARED_ROWS || !count))
            job->abreast[count++] = number;
        if (job->clusters[job->abreast[0]].count >= SHARED_ROWS)
            break;
    }
    while (n_seen--)
        fc_heap_set(&job->pending, seen[n_seen], -job->clusters[seen[n_seen]].error);
    return count;
}

static fc_status make_split(dividing *job, int32_t number) {
    cluster *parent = job->clusters + number;
    split *halves = &parent->halves;
    const int64_t width = parent->own.members.points.n_columns;
    FC_FREE_ALL(job->run, parent->mean.anchors, parent->mean.offsets);
    for (int side = 0; side < 2; side++) {
        const int32_t child = 2 * job->n_splits + 1 + side;
        job->clusters[child] = (cluster){
            .begin = parent->begin + side * halves->sizes[0],
            .count = halves->sizes[side],
            .in_parent = &parent->own,
            .weight = halves->weights[side],
            .error = halves->errors[side],
            .random_seed = fc_mix(parent->random_seed + (side != halves->leading)),
        };
        FC_TRY(open_centers(job->run, &job->clusters[child].mean, 1, width));
        fc_copy_centers(&job->clusters[child].mean, 0, &halves->means, side, 1, width);
        fc_heap_set(&job->pending, child, -halves->errors[side]);
    }
    parent->is_split = true;
    job->parents[job->n_splits++] = number;
    FC_FREE_ALL(job->run, halves->means.anchors, halves->means.offsets);
    return fc_advance(job->run, 1);
}

static fc_status grow(dividing *job) {
    while (job->n_splits < job->options.k - 1 && job->pending.size &&
           job->pending.entries[0].key < 0) {
        const int32_t number = job->pending.entries[0].id;
        if (!job->clusters[number].is_tried) {
            const int count = choose_abreast(job);
            FC_TRY(count > 1 ? fc_parallel_for(job->run, count, 1, try_split, job)
                             : try_split(job, 0, 1, 0));
        }
        fc_heap_remove(&job->pending, number);
        if (job->clusters[number].halves.pair.count)
            FC_TRY(make_split(job, number));
    }
    return FC_OK;
}

typedef struct {
    const dividing *job;
    int32_t *leaves, *labels;
    fc_division *out;
} listing;

/* The clusters that weren't split, by falling size and then by age. */
static fc_status rank_leaves(const dividing *job, int32_t *leaves) {
    uint64_t *keys;
    FC_NEW(job->run, keys, job->n_splits + 1);
    for (int32_t number = 0, count = 0; count <= job->n_splits; number++)
        if (!job->clusters[number].is_split) {
            keys[count] = (uint64_t)(job->all->count - job->clusters[number].count);
            leaves[count++] = number;
        }
    return fc_sort_by_key(job->run, keys, leaves, job->n_splits + 1);
}

static fc_status list_leaf(void *context, int64_t label, int64_t end, int worker) {
    (void)end, (void)worker;
    const listing *list = context;
    const dividing *job = list->job;
    cluster *own = job->clusters + list->leaves[label];
    for (int64_t i = own->begin; i < own->begin + own->count; i++)
        list->labels[job->positions[i]] = (int32_t)label;
    for (int64_t column = 0; column < own->in_parent->members.points.n_columns; column++)
        own->mean.offsets[column] += own->mean.anchors[column];
    fc_spread_columns(own->in_parent, own->mean.offsets,
                      list->out->means + label * job->all->points.n_columns);
    FC_FREE_ALL(job->run, own->mean.anchors, own->mean.offsets);
    list->out->errors[label] = own->error, list->out->sizes[label] = own->count;
    own->id = (int32_t)label, own->n_leaves = 1;
    return FC_OK;
}

static fc_status list_pair(void *context, int64_t line, int64_t end, int worker) {
    (void)end, (void)worker;
    const listing *list = context;
    const dividing *job = list->job;
    const cluster *parent = job->clusters + job->parents[job->n_splits - 1 - line];
    const fc_centers *from = &parent->halves.pair, *to = &list->out->pairs;
    for (int64_t side = 0; side < 2; side++) {
        const int64_t at = side * parent->own.members.points.n_columns;
        const int64_t place = (2 * line + side) * job->all->points.n_columns;
        fc_spread_columns(&parent->own, from->anchors + at, to->anchors + place);
        fc_spread_columns(&parent->own, from->offsets + at, to->offsets + place);
    }
    FC_FREE_ALL(job->run, from->anchors, from->offsets);
    return FC_OK;
}

static void list_splits(const dividing *job, double *splits) {
    double height = 0;
    for (int64_t line = 0, step = job->n_splits - 1; step >= 0; line++, step--) {
        cluster *own = job->clusters + job->parents[step], *parts = job->clusters + 2 * step + 1;
        own->id = job->n_splits + 1 + (int32_t)line;
        own->n_leaves = parts[0].n_leaves + parts[1].n_leaves;
        /* A part's error is below the whole's, but rounding could put it a hair above. */
        height = FC_MAX(height, own->error);
        const double values[] = {parts[0].id, parts[1].id, height, own->n_leaves};
        memcpy(splits + 4 * line, values, sizeof values);
    }
}

static fc_status list_all(const dividing *job, int32_t *labels, fc_division *out) {
    fc_run *run = job->run;
    const int64_t d = job->all->points.n_columns;
    listing list = {job, NULL, labels, out};
    *out = (fc_division){.n_clusters = job->n_splits + 1, .pairs.count = 2 * job->n_splits};
    FC_NEW(run, list.leaves, out->n_clusters);
    FC_TRY(rank_leaves(job, list.leaves));
    FC_NEW_ZEROED(run, out->means, out->n_clusters * d);
    FC_NEW(run, out->errors, out->n_clusters);
    FC_NEW(run, out->sizes, out->n_clusters);
    FC_TRY(fc_parallel_for(run, out->n_clusters, 1, list_leaf, &list));
    FC_NEW_ZEROED(run, out->pairs.anchors, out->pairs.count * d);
    FC_NEW_ZEROED(run, out->pairs.offsets, out->pairs.count * d);
    FC_TRY(fc_parallel_for(run, job->n_splits, 1, list_pair, &list));
    FC_NEW(run, out->splits, 4 * (int64_t)job->n_splits);
    list_splits(job, out->splits);
    return FC_OK;
}

/* The halves of fewer rows than columns are mostly noise to the other rows, which then all go to
 * the larger one. For thin rows, a larger sample saves slow steps. */
static int64_t sample_size(const fc_members *all, bool is_thin) {
    if (!is_thin)
        return FC_MAX(FC_HALVING_ROWS, FC_MIN(all->points.n_columns, MOST_DENSE_ROWS));
    const int64_t wanted = FC_MIN(STORED_PER_COLUMN * all->points.n_columns, MOST_STORED);
    return FC_MAX(FC_HALVING_ROWS, wanted * all->count / FC_MAX(all->sparse.indptr[all->count], 1));
}

fc_status fc_divide(fc_run *run, const fc_members *members, const fc_divisive_options *options,
                    int32_t *labels, fc_division *division) {
    dividing job = {run, members, *options, .sample_size = sample_size(members, options->is_thin)};
    const int64_t most_clusters = 2 * (int64_t)options->k - 1;
    if (most_clusters > INT32_MAX)
        return FC_NO_MEMORY;
    /* The result's centres, which may well be far larger than sparse rows. */
    FC_TRY(fc_require(run, 8 * (5.0 * options->k - 4) * (double)members->points.n_columns));
    FC_TRY(fc_stage(run, "splitting", options->k - 1));
    FC_NEW(run, job.positions, members->count);
    FC_NEW(run, job.clusters, most_clusters);
    FC_NEW(run, job.parents, options->k);
    FC_TRY(fc_heap_init(run, &job.pending, (int32_t)most_clusters));
    for (int32_t i = 0; i < members->count; i++)
        job.positions[i] = i, labels[i] = 0;
    cluster *whole = job.clusters;
    const fc_own_columns every_column = {*members, NULL};
    *whole = (cluster){.count = members->count,
                       .in_parent = &every_column,
                       .random_seed = fc_mix(options->random_seed)};
    FC_TRY(open_centers(run, &whole->mean, 1, members->points.n_columns));
    FC_TRY(fc_cluster_means(run, members, labels, &whole->mean, &whole->weight));
    FC_TRY(fc_cluster_errors(run, members, labels, &whole->mean, &whole->error));
    fc_heap_set(&job.pending, 0, -whole->error);
    FC_TRY(grow(&job));
    return list_all(&job, labels, division);
}
