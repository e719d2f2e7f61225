/* How far labelled rows are from their centres. */
#ifndef FC_CENTERS_ERRORS_H
#define FC_CENTERS_ERRORS_H

#include "base/run.h"
#include "centers/model.h"

/* Each row's error against its centre, by the distance of record, and 0 for label -1. */
fc_status fc_row_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                        const fc_centers *centers, double *errors);

/* The weighted sum of errors in each cluster. */
fc_status fc_cluster_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                            const fc_centers *centers, double *errors);

/* Adds the weighted errors of rows [begin, end) to `sums`, by label. */
FC_DECLARE_KERNEL(void, fc_add_errors,
                  (const fc_members *members, const int32_t *labels, const fc_centers *centers,
                   int64_t begin, int64_t end, double *sums));
FC_DECLARE_KERNEL(void, fc_wide_errors,
                  (const fc_members *members, const int32_t *labels, const fc_centers *centers,
                   int64_t begin, int64_t end, double *errors));

#endif
