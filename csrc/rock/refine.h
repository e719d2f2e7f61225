/* Passes of ROCK's refinement: count the items by label, estimate, and give all rows new labels. */
#ifndef FC_ROCK_REFINE_H
#define FC_ROCK_REFINE_H

#include "rock/chances.h"

typedef struct {
    const fc_recipe *recipe;
    const fc_sets *sets;
    const double *weights; /* by row, or NULL */
    int32_t k;
    int32_t *labels; /* in [-1, k); they are changed in place */
} fc_labelling;

typedef struct {
    int64_t passes_left;
    int64_t few_moved;    /* a pass that moves no more rows is the last */
    int32_t least_filled; /* a pass that leaves fewer clusters with rows is undone, and the last */
    bool reports;         /* its passes, as a stage */
} fc_refining;

/* Moves each row to its likeliest cluster, pass after pass. `tally` gets the counts that the last
 * pass went by, and `n_moved` how many rows that moved, or -1 if it was undone. */
fc_status fc_refine(fc_run *run, const fc_labelling *of, fc_refining *how, fc_tally *tally,
                    int64_t *n_moved);

/* The highest of log-likelihoods plus Gumbel noise is a draw by the chances. */
typedef struct {
    double *uniforms;   /* by pass, a jitter's worth in [0, 1); they are overwritten */
    int64_t n_uniforms; /* of a pass */
    /* By pass. At 1 a row's cluster is drawn by its chances, and at 0 is the best. */
    const double *temperatures;
    int64_t n_passes;
    bool within_pairs; /* a row only moves between clusters 2c and 2c + 1 */
} fc_drawing;

/* In each pass, every row draws its cluster by the counts of the other rows. */
fc_status fc_draw_labels(fc_run *run, const fc_labelling *of, const fc_drawing *how);

#endif
