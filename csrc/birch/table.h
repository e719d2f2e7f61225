/* Sums and errors over a table of features, such as the leaf entries of a flat tree. */
#ifndef FC_BIRCH_TABLE_H
#define FC_BIRCH_TABLE_H

#include "base/run.h"

typedef struct {
    const double *features;
    int64_t n_columns;
} fc_cf_table;

/* Adds feature order[i] to sums[groups[i]], for i < count in turn. `sums` starts zeroed. */
fc_status fc_cf_sum_by(fc_run *run, fc_cf_table table, const int64_t *order, const int64_t *groups,
                       int64_t count, double *sums);

/* The squared distance between the means of feature i and of others[partners[i]], for i < count. */
fc_status fc_cf_gaps(fc_run *run, fc_cf_table table, const double *others, const int64_t *partners,
                     int64_t count, double *gaps);

/* Writes each feature's mean less the origin, and the greatest size among its columns. */
fc_status fc_cf_centres(fc_run *run, fc_cf_table table, const double *origin, int64_t count,
                        double *centres, double *sizes);

#endif
