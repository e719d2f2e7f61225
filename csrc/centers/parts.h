/* Clusters cut into parts, each by itself. Every row has a label. */
#ifndef FC_CENTERS_PARTS_H
#define FC_CENTERS_PARTS_H

#include "base/run.h"
#include "centers/model.h"

/* Centres 2 c and 2 c + 1 of `halves` become those of cluster c's two parts, and gains[c] what they
 * take off errors[c]. It is 0 where no split was found. A mean whose error is still
 * errors_when_split[c] keeps its parts, and that array is brought up to date. */
fc_status fc_try_splits(fc_run *run, const fc_members *members, const int32_t *labels,
                        const fc_centers *centers, const double *errors, uint64_t random_seed,
                        fc_centers *halves, double *gains, double *errors_when_split);

/* Cuts each of k clusters into cells, whose means and weights go to the places from starts[c] to
 * starts[c + 1]. The weights come in as zeros, and a place that isn't needed is left so. */
fc_status fc_cut_into_cells(fc_run *run, const fc_members *members, const int32_t *labels,
                            int32_t k, const int64_t *starts, uint64_t random_seed,
                            fc_centers *means, double *weights);

#endif
