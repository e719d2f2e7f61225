/* The best parts of two clusterings of the same rows. */
#ifndef FC_CENTERS_CROSSING_H
#define FC_CENTERS_CROSSING_H

#include "base/run.h"

/* Chooses k of the 2 k clusters of two labellings, so that each row is in one. `chosen` has a flag
 * for each of the first's clusters, and then for the second's. `change` is their cost less that of
 * the first's, and at most 0. */
fc_status fc_cross(fc_run *run, int64_t n_rows, int32_t k, const int32_t *const labels[2],
                   const double *const errors[2], bool *chosen, double *change);

#endif
