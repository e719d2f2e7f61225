/* How counts of items by cluster become chances, for ROCK's refinement. This is not the paper's.
 *
 * A cluster gives an item the chance (count + s f) / (the column's total + s), where f is the
 * item's frequency in all rows and s the column's strength. Baskets are one column with an even f,
 * and a dense 0/1 matrix is a table of yes and no. A row props up whichever cluster it is in, so
 * fits and draws leave it out of the counts.
 *
 * An item's weight multiplies its log-chance, as if it came so many times. So it must also count so
 * often in its column's total, or any cluster would gain by gathering heavy items.
 *
 * All costs O(entries + columns x clusters). */
#ifndef FC_ROCK_CHANCES_H
#define FC_ROCK_CHANCES_H

#include "items/counts.h"
#include "items/likelihood.h"

typedef enum { FC_OF_TABLE, FC_OF_BASKETS, FC_OF_ANSWERS } fc_item_kind;

typedef struct {
    fc_item_kind kind;
    int64_t n_items, n_columns;
    const int32_t *column_of; /* by item */
    const double *weights;    /* by item */
    const double *strengths;  /* by column */
    double pull;              /* the power of its size by which a cluster weighs in */
    bool has_background;      /* one more cluster, the last, for outliers */

    /* By item: what all rows give together, whatever their labels. */
    double *frequencies;
    double *even;          /* the same if all items that occur were equally common */
    double *pseudo_counts; /* s f */
    double *common;        /* their logarithms, which all clusters' log-chances share */
    double *overall;       /* the log-chance, or the log-odds of a yes */
    double overall_offset; /* for answers, the log-chance of a row with no item */
    double *relative;      /* if `is_uneven`, the weight over its column's mean in the rows */
    bool has_weightless;
    bool is_uneven; /* some column's items have different weights, other than 0 */
} fc_recipe;

/* Fills what all rows give. The caller provides the arrays. */
fc_status fc_complete_recipe(fc_run *run, fc_recipe *recipe, const fc_tally *tally);

/* The groups of a tally are k clusters and then the rest. By group, `fits` gets the log-likelihood
 * of its rows and of its size over one cluster's, and `as_background` the same if its rows were in
 * the background. */
fc_status fc_fit_of_groups(fc_run *run, const fc_recipe *recipe, const fc_tally *tally,
                           double *fits, double *as_background);

/* Allocates the model's gains, costs and priors, and its handicaps if they are wanted. */
fc_status fc_estimate_model(fc_run *run, const fc_recipe *recipe, const fc_tally *tally,
                            bool with_handicaps, fc_item_model *model);

typedef struct {
    const int32_t *own;   /* the labels that were tallied */
    const double *jitter; /* as a model's */
} fc_draw;

/* Each row's likeliest cluster under the tally's model, or -1. With a `draw`, a row is left out of
 * its own cluster's counts, and its scores are jittered. */
fc_status fc_reassign(fc_run *run, const fc_recipe *recipe, const fc_tally *tally,
                      const fc_sets *sets, const fc_draw *draw, int32_t *labels);

#endif
