/* Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding" (2007), in its greedy
 * form: draw several candidates in proportion to weight times error, and keep the one that lowers
 * the total most (the first of equals).
 *
 * A pass over the rows for each seed would wait on memory. So a pool of candidates for several
 * seeds is drawn and screened in one pass. A candidate is later admitted with probability (its
 * error now) / (its error when drawn), which is exactly a draw from the current distribution.
 * Cost: O(n k d log k) time and O(n) memory. */
#include "centers/seeding.h"

#include <math.h>
#include <string.h>

#define CELLS_PER_TASK (1 << 15)
#define UNSCREENED_TRIALS 4 /* so few cost wide rows less than the screening would */

typedef void (*block_step)(const fc_seeding *state, int64_t block, int worker);

typedef struct {
    fc_seeding state;
    fc_run *run;
    int64_t n_blocks;
    block_step step;
    double *potentials; /* by block: the weighted sum of errors when the pool was drawn */
    uint64_t counter;
    int next; /* the first unused place in the pool */
    int32_t pool_rows[FC_POOL_SIZE];
    double pool_errors[FC_POOL_SIZE];
} seeding;

static fc_status step_blocks(void *context, int64_t begin, int64_t end, int worker) {
    seeding *job = context;
    for (int64_t block = begin; block < end; block++)
        job->step(&job->state, block, worker);
    return FC_OK;
}

static fc_status on_every_block(seeding *job, block_step step) {
    int64_t cells = FC_SEEDING_BLOCK * (job->state.members->points.n_columns + 2);
    job->step = step;
    return fc_parallel_for(job->run, job->n_blocks, CELLS_PER_TASK / cells + 1, step_blocks, job);
}

static fc_status sum_potentials(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    seeding *job = context;
    const double *errors = job->state.errors, *weights = job->state.members->weights;
    for (int64_t start = begin; start < end; start += FC_SEEDING_BLOCK) {
        double sum = 0;
        for (int64_t i = start; i < FC_MIN(start + FC_SEEDING_BLOCK, end); i++)
            sum += weights ? weights[i] * errors[i] : errors[i];
        job->potentials[start / FC_SEEDING_BLOCK] = sum;
    }
    return FC_OK;
}

/* The row at which the running potential passes `target`. Rounding can leave a little over, which
 * goes to the last row that has any. */
static int32_t draw_row(const seeding *job, double target) {
    const fc_seeding *state = &job->state;
    int64_t block = 0, row = 0;
    double within = 0;
    for (int64_t b = 0; b < job->n_blocks && target >= 0; b++)
        if (job->potentials[b] > 0) {
            block = b;
            within = target;
            target -= job->potentials[b];
        }
    int64_t end = FC_MIN((block + 1) * FC_SEEDING_BLOCK, state->members->count);
    for (int64_t i = block * FC_SEEDING_BLOCK; i < end && within >= 0; i++) {
        double share = fc_member_weight(state->members, i) * state->errors[i];
        row = share > 0 ? i : row;
        within -= share;
    }
    return (int32_t)row;
}

/* The pool is left empty when every row with weight is at a seed. */
static fc_status fill_pool(seeding *job, int size) {
    fc_seeding *state = &job->state;
    const fc_members *members = state->members;
    FC_TRY(fc_parallel_for(job->run, members->count, 32 * FC_SEEDING_BLOCK, sum_potentials, job));
    double potential = 0;
    for (int64_t block = 0; block < job->n_blocks; block++)
        potential += job->potentials[block];
    job->next = 0;
    state->pool.count = potential > 0 ? size : 0;
    for (int place = 0; place < state->pool.count; place++) {
        int32_t row = job->pool_rows[place] = draw_row(job, fc_uniform(&job->counter) * potential);
        job->pool_errors[place] = state->errors[row];
        if (!fc_are_sparse(members))
            fc_copy_member(members, row, state->pool.anchors + place * members->points.n_columns);
    }
    return FC_OK;
}

/* False if the pool runs out. */
static bool admit_trials(seeding *job, int n_trials) {
    fc_seeding *state = &job->state;
    int64_t d = state->members->points.n_columns;
    for (state->n_trials = 0; state->n_trials < n_trials; job->next++) {
        int place = job->next;
        if (place == state->pool.count)
            return false;
        if (fc_uniform(&job->counter) >=
            state->errors[job->pool_rows[place]] / job->pool_errors[place])
            continue;
        for (int64_t column = 0; state->pool.anchors && d < FC_WIDE && column < d; column++)
            state->by_column[column * FC_MOST_TRIALS + state->n_trials] =
                state->pool.anchors[place * d + column];
        state->trials[state->n_trials++] = place;
    }
    return true;
}

/* Errors fall quickly over the first seeds, and would spoil a large pool. Wide rows risk that,
 * since each pass over them costs more. */
static int pool_size(int32_t n_seeds, int64_t k, int n_trials, int64_t d) {
    int64_t rounds = d < FC_WIDE ? n_seeds / 2 + 1 : n_seeds + FC_POOL_SIZE / 2 / n_trials;
    int64_t wanted = FC_MIN(rounds, k - n_seeds) * n_trials;
    return (int)FC_MIN(fc_round_up(wanted, FC_FILTER_GROUP), FC_POOL_SIZE);
}

static int best_trial(const seeding *job) {
    double gains[FC_MOST_TRIALS] = {0};
    int best = 0;
    for (int64_t block = 0; block < job->n_blocks; block++)
        for (int trial = 0; trial < job->state.n_trials; trial++)
            gains[trial] += job->state.blocks[block].gains[trial];
    for (int trial = 1; trial < job->state.n_trials; trial++)
        best = gains[trial] > gains[best] ? trial : best;
    return best;
}

/* With equal errors, the first seed is drawn by weight alone. */
static void level_errors(const fc_seeding *state, int64_t block, int worker) {
    (void)worker;
    for (int i = 0; i < FC_SEEDING_BLOCK; i++)
        state->errors[block * FC_SEEDING_BLOCK + i] = 1;
}

static void forget_errors(const fc_seeding *state, int64_t block, int worker) {
    (void)worker;
    for (int i = 0; i < FC_SEEDING_BLOCK; i++)
        state->errors[block * FC_SEEDING_BLOCK + i] = INFINITY;
}

static fc_status open_seeding(seeding *job, int room) {
    fc_run *run = job->run;
    fc_seeding *state = &job->state;
    int64_t d = state->members->points.n_columns;
    job->n_blocks = fc_ceil_div(state->members->count, FC_SEEDING_BLOCK);
    FC_NEW(run, state->errors, job->n_blocks * FC_SEEDING_BLOCK);
    FC_NEW(run, state->blocks, job->n_blocks);
    FC_NEW(run, job->potentials, job->n_blocks);
    if (fc_are_sparse(state->members))
        return fc_sparse_trials_open(run, &state->sparse, state->members);
    FC_NEW(run, state->pool.anchors, room * d);
    FC_NEW_ZEROED(run, state->pool.offsets, room * d);
    return fc_filter_open(run, &state->filter, d, room);
}

static void close_seeding(seeding *job) {
    fc_run *run = job->run;
    FC_FREE_ALL(run, job->state.pool.anchors, job->state.pool.offsets, job->state.errors,
                job->state.blocks, job->potentials);
    fc_sparse_trials_close(run, &job->state.sparse);
    fc_filter_close(run, &job->state.filter);
}

/* Runs the step that suits the rows on the present trials. */
static fc_status try_on_every_block(seeding *job, block_step dense, block_step sparse) {
    fc_seeding *state = &job->state;
    if (!fc_are_sparse(state->members))
        return on_every_block(job, dense);
    int64_t positions[FC_MOST_TRIALS];
    for (int trial = 0; trial < state->n_trials; trial++)
        positions[trial] = job->pool_rows[state->trials[trial]];
    FC_TRY(fc_sparse_trials_set(job->run, &state->sparse, positions, state->n_trials));
    return on_every_block(job, sparse);
}

fc_status fc_choose_seeds(fc_run *run, const fc_members *members, int32_t k, bool manhattan,
                          uint64_t random_seed, int n_trials, bool reports, int32_t *choices,
                          int32_t *n_seeds) {
    seeding job = {.state = {.members = members, .pool.manhattan = manhattan},
                   .run = run,
                   .counter = random_seed};
    fc_seeding *state = &job.state;
    int64_t d = members->points.n_columns;
    FC_TRY(open_seeding(&job, pool_size(k, INT64_MAX, n_trials, d)));
    if (reports)
        FC_TRY(fc_stage(run, "seeding", k));
    state->filter.usable = false;
    FC_TRY(on_every_block(&job, level_errors));
    FC_TRY(fill_pool(&job, 1));
    admit_trials(&job, 1);
    FC_TRY(on_every_block(&job, forget_errors));
    for (int trial = 0; trial < n_trials; trial++)
        choices[trial] = job.pool_rows[0];

    for (*n_seeds = 1; *n_seeds < k; ++*n_seeds) {
        FC_TRY(try_on_every_block(&job, FC_KERNEL(run->isa, fc_accept_winner),
                                  FC_KERNEL(run->isa, fc_accept_sparse_winner)));
        if (!admit_trials(&job, n_trials)) {
            FC_TRY(fill_pool(&job, pool_size(*n_seeds, k, n_trials, d)));
            if (!admit_trials(&job, n_trials))
                break;
            state->filter.usable = false;
            if (!fc_are_sparse(members) &&
                (d < FC_WIDE || (int64_t)(k - *n_seeds) * n_trials > UNSCREENED_TRIALS))
                FC_KERNEL(run->isa, fc_filter_set)(&state->filter, &state->pool, &members->points);
            if (state->filter.usable)
                FC_TRY(on_every_block(&job, FC_KERNEL(run->isa, fc_screen_pool)));
        }
        if (n_trials > 1)
            FC_TRY(try_on_every_block(&job, FC_KERNEL(run->isa, fc_measure_gains),
                                      FC_KERNEL(run->isa, fc_measure_sparse_gains)));
        state->winner = n_trials > 1 ? best_trial(&job) : 0;
        choices += n_trials;
        for (int trial = 0; trial < n_trials; trial++)
            choices[trial] = job.pool_rows[state->trials[(state->winner + trial) % n_trials]];
        FC_TRY(fc_advance(run, reports));
    }
    close_seeding(&job);
    return FC_OK;
}

fc_status fc_seed_centers(fc_run *run, const fc_members *members, uint64_t random_seed,
                          int n_trials, fc_centers *centers) {
    int32_t *choices;
    FC_NEW(run, choices, (int64_t)centers->count * n_trials);
    FC_TRY(fc_choose_seeds(run, members, centers->count, centers->manhattan, random_seed, n_trials,
                           false, choices, &centers->count));
    for (int64_t label = 0; label < centers->count; label++)
        fc_center_at_member(centers, label, members, choices[label * n_trials]);
    fc_free(run, choices);
    return FC_OK;
}
