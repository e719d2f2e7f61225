/* Greedy k-means++ starts. */
#ifndef FC_CENTERS_SEEDING_H
#define FC_CENTERS_SEEDING_H

#include "centers/filter.h"

#define FC_SEEDING_BLOCK 1024
#define FC_MOST_TRIALS 16

/* Chooses up to k rows: fewer only when no other row with weight is left. `draws` holds
 * k x n_trials uniform numbers in [0, 1), with n_trials at most FC_MOST_TRIALS. */
fc_status fc_choose_seeds(fc_run *run, const fc_members *members, int32_t k, bool manhattan,
                          const double *draws, int n_trials, bool reports, int32_t *seeds,
                          int32_t *n_seeds);

/* The rest is shared with seeding.simd.c. */

typedef struct {
    uint16_t row;    /* within its block */
    uint16_t trials; /* a bit for each candidate that is nearer than all seeds so far */
} fc_improvement;

typedef struct {
    double potential;             /* the weighted sum of `errors` */
    double gains[FC_MOST_TRIALS]; /* what each candidate would take off it */
    int n_improvements;
    fc_improvement improvements[FC_SEEDING_BLOCK];
} fc_seeding_block;

typedef struct {
    const fc_members *members;
    fc_centers candidates;
    double *by_column; /* the candidates again, FC_MOST_TRIALS to a column, and a spare column */
    fc_filter filter;
    double *errors; /* of each row, against its nearest seed; padded to whole blocks */
    fc_seeding_block *blocks;
    int winner;
} fc_seeding;

/* Fills in the block's gains and improvements. */
FC_DECLARE_KERNEL(void, fc_try_candidates, (const fc_seeding *state, int64_t block, int worker));
/* Lowers the block's errors and potential to what the winner makes them. */
FC_DECLARE_KERNEL(void, fc_accept_winner, (const fc_seeding *state, int64_t block, bool first));

#endif
