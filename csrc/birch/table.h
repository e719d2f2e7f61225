/* Sums and errors over a table of features, such as the leaf entries of a flat tree. */
#ifndef FC_BIRCH_TABLE_H
#define FC_BIRCH_TABLE_H

#include "base/run.h"

typedef struct {
    const double *features;
    int64_t n_columns, count;
} fc_cf_table;

/* Adds each feature to the sum with its label, the heaviest first, which then anchors it. -1 is
 * left out, and NULL is all 0. `sums` starts zeroed. */
FC_DECLARE_KERNEL(fc_status, fc_cf_sum_by,
                  (fc_run * run, fc_cf_table table, const int32_t *labels, double *sums));
FC_INLINE fc_status fc_cf_sum_by(fc_run *run, fc_cf_table table, const int32_t *labels,
                                 double *sums) {
    return FC_KERNEL(run->isa, fc_cf_sum_by)(run, table, labels, sums);
}

/* The squared distance between the means of feature i and of others[partners[i]]. */
fc_status fc_cf_gaps(fc_run *run, fc_cf_table table, const double *others, const int64_t *partners,
                     double *gaps);

/* Writes each feature's mean less the origin, and the greatest size among its columns. */
fc_status fc_cf_centres(fc_run *run, fc_cf_table table, const double *origin, double *centres,
                        double *sizes);

#endif
