/* Fewer centres, from the centres alone. */
#ifndef FC_CENTERS_MERGES_H
#define FC_CENTERS_MERGES_H

#include "base/run.h"
#include "centers/model.h"

/* Merges the pair that adds least to the cost, until k centres are left. Those among the first k
 * keep their places. `weights` and `errors` are by cluster, and are spoiled. The two clusters in
 * `twins` are kept from merging with each other. */
fc_status fc_merge_centers(fc_run *run, fc_centers *centers, int64_t d, double *weights,
                           double *errors, const int32_t twins[2], int32_t k);

/* A bit for each of at most 64 errors: whether, times the lighter weight, it is at most `reach`. */
FC_DECLARE_KERNEL(uint64_t, fc_within_reach,
                  (const double *errors, const double *weights, int64_t count, double weight,
                   double reach));

#endif
