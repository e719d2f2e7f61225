/* Weighted medians of labelled rows, column by column. Rows of weight 0 are left out. */
#ifndef FC_CENTERS_MEDIANS_H
#define FC_CENTERS_MEDIANS_H

#include "base/run.h"
#include "centers/model.h"

typedef struct {
    const fc_members *members;
    const int32_t *labels;
    int32_t k;
    atomic_bool *stale; /* by cluster */
    int64_t *starts;    /* of each cluster's part of the arrays below */
    int32_t *positions;
    double *values, *weights;
} fc_median_state;

/* Every cluster starts stale. */
fc_status fc_medians_open(fc_run *run, fc_median_state *state, const fc_members *members,
                          const int32_t *labels, int32_t k);
void fc_medians_close(fc_run *run, fc_median_state *state);

/* Call this for the old and the new label of a row that moves. */
FC_INLINE void fc_medians_touch(fc_median_state *state, int32_t label) {
    if (!atomic_load_explicit(&state->stale[label], memory_order_relaxed))
        atomic_store_explicit(&state->stale[label], true, memory_order_relaxed);
}

/* Brings the median and weight of each touched cluster up to date. An empty one keeps its centre.
 */
fc_status fc_update_medians(fc_run *run, fc_median_state *state, fc_centers *medians,
                            double *weights);

/* The same, once. `medians` come in as guesses. */
fc_status fc_cluster_medians(fc_run *run, const fc_members *members, const int32_t *labels,
                             fc_centers *medians, double *weights);

/* The rest is shared with the kernel. */

#define FC_HALF_TOLERANCE 0x1p-36 /* so that equal weights such as 0.1 still split in half */
enum { FC_MEDIAN_STRIP = 8 };

/* One cluster's rows. `values` is scratch for a strip of columns, and `weights` may be NULL. */
typedef struct {
    const fc_members *members;
    const int32_t *positions;
    int64_t count;
    double *values, *weights, total, lightest;
} fc_median_rows;

/* Replaces guesses at the medians of the strip from column `first`. Returns a bit for each column
 * that it gave up on, whose median is then undefined. */
FC_DECLARE_KERNEL(unsigned, fc_strip_medians,
                  (const fc_median_rows *rows, int64_t first, double *anchors, double *offsets));

#endif
