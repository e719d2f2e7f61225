/* Breaths as in breathing.c, among rows that move one at a time by Hartigan's rule.
 *
 * Invariant: sums[c][i] is the weighted sum of the squared distances from row i to the rows of
 * cluster c. With the cluster's weight W and error E, a row of weight w adds w (sum - E) / (W + w)
 * by joining it, and saves w (sum - E) / (W - w) by leaving.
 * Cost: O(n k) a pass and O(n) a move, in any number of columns. Ties go to the first. */
#include "centers/table_search.h"

#include <math.h>

#include "centers/seeding.h"

enum { MOST_PASSES = 50, PASSES_WHILE_DEEP = 3, CANDIDATES = 4 };
/* Shares of the cost: */
#define ROUGH_PASS 2e-5
#define WORTHWHILE 1e-4
#define SAME 1e-9

typedef struct {
    double weight, error;
    int64_t size; /* a cluster without rows is free, and its sums are 0 but for rounding */
    bool is_touched, is_new;
} cluster;

typedef struct {
    cluster *clusters;
    double *sums;    /* by cluster and row */
    double *between; /* by two clusters: the first's rows' weighted sums for the second */
    int32_t *labels;
} partition;

typedef struct {
    fc_run *run;
    const float *table;
    int64_t n, side;
    int32_t k, room;
    partition now, best;
    double *weights; /* by row, as are the rest */
    double *stays;   /* what a unit of its weight saves by leaving */
    double *spare;
    int32_t *targets;
    uint16_t *flags;
    uint64_t counter;
} search;

static double cost_of(const search *job, const partition *part) {
    double cost = 0;
    for (int32_t c = 0; c < job->room; c++)
        cost += part->clusters[c].error;
    return cost;
}

static double stay_of(const search *job, int64_t row) {
    const int32_t label = job->now.labels[row];
    const cluster *own = job->now.clusters + label;
    const double excess = job->now.sums[label * job->side + row] - own->error;
    return own->size > 1 && excess > 0 ? excess / (own->weight - job->weights[row]) : 0;
}

static void move_row(search *job, int64_t row, int32_t to) {
    const int64_t from = job->now.labels[row], side = job->side, room = job->room;
    cluster *old = job->now.clusters + from, *next = job->now.clusters + to;
    double *sums = job->now.sums, *between = job->now.between;
    const double weight = job->weights[row];
    for (int64_t c = 0; c < room; c++) {
        const double part = weight * sums[c * side + row];
        between[from * room + c] -= part, between[c * room + from] -= part;
        between[to * room + c] += part, between[c * room + to] += part;
    }
    FC_KERNEL(job->run->isa, fc_shift_line)
    (job->table + row * side, side, weight, sums + from * side, sums + to * side);
    job->now.labels[row] = to;
    old->weight -= weight, old->size--, old->is_touched = true;
    next->weight += weight, next->size++, next->is_touched = true;
    old->error = old->size > 1 ? between[from * room + from] / (2 * old->weight) : 0;
    next->error = next->size > 1 ? between[to * room + to] / (2 * next->weight) : 0;
}

static void try_row(search *job, int64_t row) {
    const int32_t own = job->now.labels[row];
    double least = stay_of(job, row) * (1 - SAME);
    int32_t best = own;
    for (int32_t c = 0; c < job->room && least > 0; c++) {
        const cluster *other = job->now.clusters + c;
        const double excess = job->now.sums[c * job->side + row] - other->error;
        const double joint = other->weight + job->weights[row];
        if (excess < least * joint && other->size && c != own)
            least = excess / joint, best = c;
    }
    if (best != own)
        move_row(job, row, best);
}

/* Flags the rows that some other cluster would take for less than they save. */
static void flag_rows(search *job) {
    const int64_t side = job->side;
    double *sums = job->now.sums, *own_sums = job->spare;
    for (int64_t i = 0; i < job->n; i++) {
        job->stays[i] = stay_of(job, i);
        own_sums[i] = sums[job->now.labels[i] * side + i];
        sums[job->now.labels[i] * side + i] = INFINITY;
    }
    memset(job->flags, 0, (size_t)(side / FC_TABLE_GROUP) * sizeof *job->flags);
    for (int32_t c = 0; c < job->room; c++) {
        const cluster *other = job->now.clusters + c;
        if (!other->size)
            continue;
        FC_KERNEL(job->run->isa, fc_flag_tempted)
        (sums + c * side, other->error, other->weight, job->stays, job->weights, side, job->flags);
    }
    for (int64_t i = 0; i < job->n; i++)
        sums[job->now.labels[i] * side + i] = own_sums[i];
}

/* Until a pass takes no more than this share off the cost. */
static fc_status settle(search *job, int n_passes, double share) {
    double cost = cost_of(job, &job->now), before = INFINITY;
    while (n_passes-- && before - cost > share * fabs(cost)) {
        flag_rows(job);
        for (int64_t i = 0; i < job->n; i++)
            if (job->flags[i / FC_TABLE_GROUP] >> i % FC_TABLE_GROUP & 1)
                try_row(job, i);
        before = cost, cost = cost_of(job, &job->now);
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

/* The best of a few rows drawn by what they would save, or with no candidates the one that would
 * save most. -1 if none saves anything. */
static int64_t draw_seed(search *job, int n_candidates) {
    double total = 0, most = 0;
    int64_t seed = -1;
    for (int64_t i = 0; i < job->n; i++) {
        const double saving = job->weights[i] * job->stays[i];
        job->spare[i] = total += saving;
        if (!n_candidates && saving > most)
            most = saving, seed = i;
    }
    while (total > 0 && n_candidates--) {
        const double mark = fc_uniform(&job->counter) * total;
        int64_t row = 0;
        for (int64_t left = job->n; left > 1; left -= left / 2)
            row += job->spare[row + left / 2 - 1] <= mark ? left / 2 : 0;
        const double gain = FC_KERNEL(job->run->isa, fc_gain_of_line)(
            job->table + row * job->side, job->stays, job->weights, job->side);
        if (gain > most)
            most = gain, seed = row;
    }
    return seed;
}

/* Each new cluster starts with the rows that would rather be alone with its seed. Returns how many
 * were formed. */
static int32_t add_clusters(search *job, int32_t count, int n_candidates) {
    cluster *clusters = job->now.clusters;
    for (int64_t i = 0; i < job->n; i++)
        job->stays[i] = stay_of(job, i), job->targets[i] = -1;
    for (int32_t c = 0; count; c++) {
        if (clusters[c].size)
            continue;
        const int64_t seed = draw_seed(job, n_candidates);
        if (seed < 0)
            break;
        const float *line = job->table + seed * job->side;
        for (int64_t i = 0; i < job->n; i++)
            if (0.5 * line[i] < job->stays[i])
                job->stays[i] = 0.5 * line[i], job->targets[i] = c;
        count--;
    }
    int32_t n_formed = 0;
    for (int64_t i = 0; i < job->n; i++)
        if (job->targets[i] >= 0 && clusters[job->now.labels[i]].size > 1) {
            n_formed += !clusters[job->targets[i]].size;
            clusters[job->targets[i]].is_new = true;
            move_row(job, i, job->targets[i]);
        }
    return n_formed;
}

/* By Ward's rule. */
static void merge_cheapest(search *job, bool spares_new) {
    const cluster *clusters = job->now.clusters;
    double least = INFINITY;
    int32_t from = 0, to = 0;
    for (int32_t a = 0; a < job->room; a++)
        for (int32_t b = 0; b < a && clusters[a].size; b++) {
            const cluster *x = clusters + a, *y = clusters + b;
            const double joint = x->weight + y->weight;
            const double rise = job->now.between[(int64_t)a * job->room + b] -
                                x->weight * y->error - y->weight * x->error;
            if (rise < least * joint && y->size && !(spares_new && (x->is_new || y->is_new)))
                least = rise / joint, from = x->size < y->size ? a : b, to = a + b - from;
        }
    for (int64_t i = 0; clusters[from].size; i++)
        if (job->now.labels[i] == from)
            move_row(job, i, to);
}

/* Makes the two partitions equal again. */
static void copy_partition(search *job, partition *to, const partition *from) {
    const int64_t room = job->room, side = job->side;
    for (int64_t c = 0; c < room; c++) {
        cluster *own = job->now.clusters + c;
        if (own->is_touched)
            memcpy(to->sums + c * side, from->sums + c * side, (size_t)side * sizeof *to->sums);
        own->is_touched = own->is_new = false;
    }
    memcpy(to->clusters, from->clusters, (size_t)room * sizeof *to->clusters);
    memcpy(to->between, from->between, (size_t)(room * room) * sizeof *to->between);
    memcpy(to->labels, from->labels, (size_t)job->n * sizeof *to->labels);
}

/* Greedy seeds lie where rows are dense, so later turns try the farthest row and single draws. On
 * odd turns the new cluster stays. */
static fc_status breathe(search *job, int32_t depth, int turn) {
    int32_t n_extra = add_clusters(job, depth, turn % 4 < 2 ? CANDIDATES : turn > 2);
    FC_TRY(settle(job, PASSES_WHILE_DEEP, ROUGH_PASS));
    while (n_extra--) {
        merge_cheapest(job, turn % 2);
        FC_TRY(fc_check(job->run));
    }
    return settle(job, MOST_PASSES, ROUGH_PASS);
}

static fc_status open_partition(const search *job, partition *part) {
    FC_NEW_ZEROED(job->run, part->clusters, job->room);
    FC_NEW_ZEROED(job->run, part->sums, job->room * job->side);
    FC_NEW_ZEROED(job->run, part->between, (int64_t)job->room * job->room);
    FC_NEW_ZEROED(job->run, part->labels, job->n);
    return FC_OK;
}

/* With all rows in one cluster. */
static fc_status open_search(search *job, const double *weights) {
    fc_run *run = job->run;
    FC_TRY(open_partition(job, &job->now));
    FC_TRY(open_partition(job, &job->best));
    FC_NEW_ZEROED(run, job->weights, job->side);
    FC_NEW_ZEROED(run, job->stays, job->side);
    FC_NEW(run, job->spare, job->n);
    FC_NEW(run, job->targets, job->n);
    FC_NEW(run, job->flags, job->side / FC_TABLE_GROUP);
    cluster *all = job->now.clusters;
    for (int64_t i = 0; i < job->n; i++) {
        all->weight += job->weights[i] = weights ? weights[i] : 1;
        FC_KERNEL(run->isa, fc_shift_line)
        (job->table + i * job->side, job->side, job->weights[i], NULL, job->now.sums);
    }
    for (int64_t i = 0; i < job->n; i++)
        job->now.between[0] += job->weights[i] * job->now.sums[i];
    all->error = job->now.between[0] / (2 * all->weight), all->size = job->n;
    all->is_touched = true;
    return FC_OK;
}

static void close_search(search *job) {
    for (int i = 0; i < 2; i++) {
        const partition *part = i ? &job->best : &job->now;
        FC_FREE_ALL(job->run, part->clusters, part->sums, part->between, part->labels);
    }
    FC_FREE_ALL(job->run, job->weights, job->stays, job->spare, job->targets, job->flags);
}

/* Breaths grow shallower with each failure. Failures count once they add only one cluster. */
static fc_status improve(search *job, int patience, bool reports) {
    FC_TRY(settle(job, MOST_PASSES, ROUGH_PASS));
    copy_partition(job, &job->best, &job->now);
    for (int depth = job->room - job->k, n_failures = 0, shown = 0; n_failures < patience;) {
        const int was_shown = shown;
        FC_TRY(breathe(job, depth, n_failures));
        const double before = cost_of(job, &job->best), cost = cost_of(job, &job->now);
        if (cost < before)
            copy_partition(job, &job->best, &job->now);
        else
            copy_partition(job, &job->now, &job->best);
        if (before - cost > WORTHWHILE * fabs(before))
            n_failures = 0;
        else if (depth > 1)
            depth = depth * 7 / 10;
        else if (++n_failures > shown)
            shown++;
        FC_TRY(fc_advance(job->run, reports ? shown - was_shown : 0));
    }
    return settle(job, MOST_PASSES, 0);
}

fc_status fc_search_table(fc_run *run, const fc_table_rows *rows, int32_t k, uint64_t random_seed,
                          int patience, bool reports, int32_t *labels, double *cost) {
    search job = {run,
                  rows->table,
                  rows->count,
                  fc_table_side(rows->count),
                  k,
                  k + 1 + k / 4,
                  .counter = fc_mix(random_seed)};
    if (reports)
        FC_TRY(fc_stage(run, "moving centres", patience));
    FC_TRY(open_search(&job, rows->weights));
    *cost = 0;
    int32_t missing = k - 1;
    for (int32_t n_formed = 1; missing && n_formed; missing -= n_formed)
        n_formed = add_clusters(&job, missing, CANDIDATES);
    if (!missing) {
        FC_TRY(improve(&job, patience, reports));
        *cost = cost_of(&job, &job.now);
    }
    for (int32_t c = 0, label = 0; c < job.room; c++)
        for (int64_t i = 0, left = job.now.clusters[c].size; left; i++)
            if (job.now.labels[i] == c)
                labels[i] = label, label += !--left;
    close_search(&job);
    return FC_OK;
}
