/* Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding" (2007), in its greedy
 * form: draw several candidates in proportion to weight times error, and keep the one that lowers
 * the total most (the first of equals). Each seed costs one pass over the rows; memory is O(n). */
#include "centers/seeding.h"

#define CELLS_PER_TASK (1 << 15)

typedef struct {
    fc_seeding state;
    fc_isa isa;
    int64_t n_blocks;
    bool first;
} seeding;

static fc_status try_blocks(void *context, int64_t begin, int64_t end, int worker) {
    seeding *job = context;
    for (int64_t block = begin; block < end; block++)
        FC_KERNEL(job->isa, fc_try_candidates)(&job->state, block, worker);
    return FC_OK;
}

static fc_status accept_in_blocks(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    seeding *job = context;
    for (int64_t block = begin; block < end; block++)
        FC_KERNEL(job->isa, fc_accept_winner)(&job->state, block, job->first);
    return FC_OK;
}

/* The row at which the running potential passes `target`. Rounding can leave a little over, which
 * goes to the last row that has any. */
static int32_t draw_row(const seeding *job, double target) {
    const fc_seeding *state = &job->state;
    int64_t block = 0, row = 0;
    double within = 0;
    for (int64_t b = 0; b < job->n_blocks && target >= 0; b++)
        if (state->blocks[b].potential > 0) {
            block = b;
            within = target;
            target -= state->blocks[b].potential;
        }
    int64_t end = FC_MIN((block + 1) * FC_SEEDING_BLOCK, state->members->count);
    for (int64_t i = block * FC_SEEDING_BLOCK; i < end && within >= 0; i++) {
        double share = fc_member_weight(state->members, i) * state->errors[i];
        row = share > 0 ? i : row;
        within -= share;
    }
    return (int32_t)row;
}

static void set_candidate(fc_seeding *state, int trial, int32_t row) {
    int64_t d = state->members->points.n_columns;
    double *values = state->candidates.anchors + trial * d;
    fc_copy_member(state->members, row, values);
    for (int64_t column = 0; column < d; column++)
        state->by_column[column * FC_MOST_TRIALS + trial] = values[column];
}

static int best_trial(const seeding *job) {
    double gains[FC_MOST_TRIALS] = {0};
    int best = 0;
    for (int64_t block = 0; block < job->n_blocks; block++)
        for (int trial = 0; trial < job->state.candidates.count; trial++)
            gains[trial] += job->state.blocks[block].gains[trial];
    for (int trial = 1; trial < job->state.candidates.count; trial++)
        best = gains[trial] > gains[best] ? trial : best;
    return best;
}

static fc_status open_seeding(fc_run *run, seeding *job, int n_trials) {
    fc_seeding *state = &job->state;
    int64_t n = state->members->count, d = state->members->points.n_columns;
    job->n_blocks = fc_ceil_div(n, FC_SEEDING_BLOCK);
    FC_NEW(run, state->candidates.anchors, n_trials * d);
    FC_NEW_ZEROED(run, state->candidates.offsets, n_trials * d);
    FC_NEW_ZEROED(run, state->by_column, FC_MOST_TRIALS * (d + 1));
    FC_NEW(run, state->errors, job->n_blocks * FC_SEEDING_BLOCK);
    FC_NEW(run, state->blocks, job->n_blocks);
    /* With equal errors, the first seed is drawn by weight alone. */
    for (int64_t block = 0; block < job->n_blocks; block++) {
        double weight = 0;
        for (int64_t i = block * FC_SEEDING_BLOCK; i < (block + 1) * FC_SEEDING_BLOCK; i++) {
            state->errors[i] = i < n;
            weight += i < n ? fc_member_weight(state->members, i) : 0;
        }
        state->blocks[block].potential = weight;
        FC_TRY(fc_check(run));
    }
    return fc_filter_open(run, &state->filter, d, n_trials);
}

static void close_seeding(fc_run *run, fc_seeding *state) {
    fc_free(run, state->candidates.anchors);
    fc_free(run, state->candidates.offsets);
    fc_free(run, state->by_column);
    fc_free(run, state->errors);
    fc_free(run, state->blocks);
    fc_filter_close(run, &state->filter);
}

fc_status fc_choose_seeds(fc_run *run, const fc_members *members, int32_t k, bool manhattan,
                          const double *draws, int n_trials, bool reports, int32_t *seeds,
                          int32_t *n_seeds) {
    seeding job = {.state = {.members = members, .candidates.manhattan = manhattan},
                   .isa = run->isa};
    fc_seeding *state = &job.state;
    FC_TRY(open_seeding(run, &job, n_trials));
    if (reports)
        FC_TRY(fc_stage(run, "seeding", k));
    int64_t grain = CELLS_PER_TASK / (FC_SEEDING_BLOCK * (members->points.n_columns + 4)) + 1;

    for (*n_seeds = 0; *n_seeds < k; ++*n_seeds, draws += n_trials) {
        double potential = 0;
        for (int64_t block = 0; block < job.n_blocks; block++)
            potential += state->blocks[block].potential;
        if (potential == 0)
            break;
        job.first = *n_seeds == 0;
        state->candidates.count = job.first ? 1 : n_trials;
        int32_t rows[FC_MOST_TRIALS];
        for (int trial = 0; trial < state->candidates.count; trial++) {
            rows[trial] = draw_row(&job, draws[trial] * potential);
            set_candidate(state, trial, rows[trial]);
        }
        if (!job.first) {
            fc_filter_set(&state->filter, &state->candidates, &members->points);
            FC_TRY(fc_parallel_for(run, job.n_blocks, grain, try_blocks, &job));
            state->winner = best_trial(&job);
        }
        seeds[*n_seeds] = rows[state->winner];
        if (*n_seeds + 1 < k)
            FC_TRY(fc_parallel_for(run, job.n_blocks, 4 * grain, accept_in_blocks, &job));
        FC_TRY(fc_advance(run, reports));
    }
    close_seeding(run, state);
    return FC_OK;
}
