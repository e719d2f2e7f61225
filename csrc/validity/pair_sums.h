/* Each row's sums of distances to every cluster, reduced to what the all-pairs measures need. */
#ifndef FC_PAIR_SUMS_H
#define FC_PAIR_SUMS_H

#include "validity/score_tile.h"

/* Places [starts[c], starts[c + 1]) hold the rows of cluster c. No cluster is empty. */
typedef struct {
    const int32_t *rows;
    const int64_t *starts;
    int64_t n_clusters;
} fc_grouping;

/* The caller's arrays, by place. */
typedef struct {
    double *own;           /* the sum of distances to the row's cluster */
    double *others;        /* the same to all other clusters */
    double *nearest;       /* the least mean distance to another cluster, or infinity */
    bool wants_others;     /* without it, `others` may be left as it is */
    bool wants_squares;    /* only with wants_others */
    double shift, squares; /* a typical distance, and the sum over pairs of (distance - shift)^2 */
} fc_pair_sums;

fc_status fc_sum_pairs(fc_run *run, const fc_space *space, const fc_grouping *grouping,
                       fc_pair_sums *sums);

/* The rest is shared with the kernels. */

fc_status fc_sum_matrix(fc_run *run, const fc_points *matrix, const fc_grouping *grouping,
                        fc_pair_sums *sums);

enum { FC_PAIR_BLOCK = FC_SCORE_WIDTH, FC_PAIR_STRIPS = 4 };

/* What the rows of one block have met so far. */
typedef struct {
    double open[FC_PAIR_BLOCK]; /* the sum over a cluster that has not ended yet */
    double others[FC_PAIR_BLOCK], nearest[FC_PAIR_BLOCK];
} fc_tally;

/* What the rows of one strip meet in one block. */
typedef struct {
    double head[FC_PAIR_BLOCK]; /* in the block's first cluster, which may have begun earlier */
    fc_tally rest;
} fc_meeting;

typedef struct {
    fc_run *run;
    const fc_grouping *grouping;
    fc_pair_sums *sums;
    fc_score_panel panel;
    int64_t first_strip, n_strips, n_blocks; /* the strips are those of this round */
    int32_t *cluster_at;                     /* by place */
    /* By block: */
    fc_tally *tallies;
    double *squares;
    fc_meeting *meetings; /* by strip of the round, then block */
} fc_pair_job;

FC_DECLARE_KERNEL(fc_status, fc_meet_block,
                  (const fc_pair_job *job, int64_t strip, int64_t block, int worker));
FC_DECLARE_KERNEL(void, fc_close_strip, (const fc_pair_job *job, int64_t strip));

#endif
