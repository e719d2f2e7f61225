/* Each row goes to the cluster under which its items are most likely. The caller turns counts into
 * logarithms; here they are counted and summed.
 *
 * A row scores, for a cluster, its prior plus the sum over the row's items of the item's gain less
 * the cost of the item's column. Only clusters that have one of its items compete, so a row with
 * nothing in common with any gets -1. Items that no cluster has are passed over. Ties go to the
 * first cluster. */
#ifndef FC_LIKELIHOOD_H
#define FC_LIKELIHOOD_H

#include "base/graph.h"
#include "base/run.h"
#include "spaces/sets.h"

typedef struct {
    fc_graph gains;           /* a row for each item, listing the clusters that have it */
    const int32_t *column_of; /* by item */
    const double *costs;      /* by column, then cluster */
    const double *priors;     /* by cluster */
    const double *weights;    /* by item; they multiply gains and costs */
    int32_t n_clusters;
    bool has_background; /* the last cluster's rows get -1 */
    /* NULL, or fc_jitter_starts + n_clusters + 8 random values: each row adds a stretch of them to
     * its scores. */
    const double *jitter;
    /* Both NULL, or a label for each row, and what is added to each gain for the cluster's own rows
     */
    const int32_t *own;
    const double *handicaps;
} fc_item_model;

/* A power of 2. More than one for each row would cost more to draw than the pass does. */
FC_INLINE int64_t fc_jitter_starts(int64_t n_rows) {
    return n_rows <= 512 ? 512 : n_rows <= 1024 ? 1024 : 4096;
}

FC_INLINE const double *fc_jitter_of(const double *jitter, int64_t n_rows, int64_t row) {
    return jitter + (fc_mix(row) & (uint64_t)(fc_jitter_starts(n_rows) - 1));
}

fc_status fc_likeliest(fc_run *run, const fc_item_model *model, const fc_sets *sets,
                       int32_t *labels);

/* The cluster with the highest sum of the items' lines in `table`, whose last line is the priors.
 * Lines have `width` cells, a multiple of 8, and `handicaps` has the same layout. */
FC_DECLARE_KERNEL(void, fc_likeliest_by_table,
                  (const fc_item_model *model, const double *table, const double *handicaps,
                   int64_t width, const fc_sets *sets, int64_t begin, int64_t end,
                   int32_t *labels));

#endif
