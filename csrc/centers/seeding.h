/* Greedy k-means++ starts. */
#ifndef FC_CENTERS_SEEDING_H
#define FC_CENTERS_SEEDING_H

#include "centers/filter.h"
#include "centers/sparse.h"
#include "spaces/space.h"

#define FC_MOST_TRIALS 16

/* Chooses up to k rows: fewer only when no other row with weight is left. `choices` is
 * k x n_trials, and each line gets the candidates that were tried, the chosen one first. */
fc_status fc_choose_seeds(fc_run *run, const fc_members *members, int32_t k, bool manhattan,
                          uint64_t random_seed, int n_trials, bool reports, int32_t *choices,
                          int32_t *n_seeds);

/* The same, as centres. Lowers their count if there are fewer seeds. */
fc_status fc_seed_centers(fc_run *run, const fc_members *members, uint64_t random_seed,
                          int n_trials, fc_centers *centers);

/* The next draw from [0, 1) of a stream. */
FC_INLINE double fc_uniform(uint64_t *counter) {
    return (double)(fc_mix((*counter)++) >> 11) * 0x1p-53;
}

/* The rest is shared with seeding.simd.c. */

#define FC_SEEDING_BLOCK 1024
#define FC_SEEDING_WORDS (FC_SEEDING_BLOCK / 32)
#define FC_POOL_SIZE 64

typedef struct {
    /* For each candidate in the pool, a bit for each row that it may be nearer to than any seed. */
    uint32_t hopeful[FC_POOL_SIZE][FC_SEEDING_WORDS];
    double gains[FC_MOST_TRIALS]; /* what each trial would take off the weighted sum of errors */
} fc_seeding_block;

/* The trials among sparse rows, which need no pool of centres and no screening. */
typedef struct {
    const fc_members *members;
    fc_space space;
    fc_origin origin; /* that the products count from */
    int count;
    int64_t positions[FC_MOST_TRIALS];
    double squares[FC_MOST_TRIALS];
    int32_t *lines; /* by column: its line of `values`. The first is all zeros */
    double *values; /* by line and trial */
} fc_sparse_trials;

fc_status fc_sparse_trials_open(fc_run *run, fc_sparse_trials *trials, const fc_members *members);
void fc_sparse_trials_close(fc_run *run, fc_sparse_trials *trials);
fc_status fc_sparse_trials_set(fc_run *run, fc_sparse_trials *trials, const int64_t *positions,
                               int count);

typedef struct {
    const fc_members *members;
    double *errors; /* of each row, against its nearest seed; padded to whole blocks */
    fc_seeding_block *blocks;
    fc_centers pool;
    fc_filter filter;
    int n_trials, winner;
    int trials[FC_MOST_TRIALS];                 /* places in the pool */
    double by_column[FC_WIDE * FC_MOST_TRIALS]; /* their values if narrow, and a spare column */
    fc_sparse_trials sparse;
} fc_seeding;

FC_DECLARE_KERNEL(void, fc_screen_pool, (const fc_seeding *state, int64_t block, int worker));
FC_DECLARE_KERNEL(void, fc_measure_gains, (const fc_seeding *state, int64_t block, int worker));
/* Lowers the block's errors to what the winning trial makes them. */
FC_DECLARE_KERNEL(void, fc_accept_winner, (const fc_seeding *state, int64_t block, int worker));
FC_DECLARE_KERNEL(void, fc_measure_sparse_gains,
                  (const fc_seeding *state, int64_t block, int worker));
FC_DECLARE_KERNEL(void, fc_accept_sparse_winner,
                  (const fc_seeding *state, int64_t block, int worker));

#endif
