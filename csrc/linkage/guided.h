/* Ward's clusters of some rows, given the hierarchy of mostly the same rows. */
#ifndef FC_GUIDED_H
#define FC_GUIDED_H

#include "base/run.h"

typedef struct {
    const double *values, *weights; /* of all rows */
    int64_t n_rows, n_columns;
    const uint8_t *left_out; /* by row: whether `merges` lacks it */
    const double *merges;    /* Ward's linkage of the others, in SciPy's layout */
} fc_ward_guide;

/* For each of `count` lines of flags, side by side, a line of labels: -1 where the flag is set, and
 * else numbered as `cut` does. Each must leave at least n_clusters rows. A line is all -1 where the
 * flat index doesn't suit its rows. */
fc_status fc_ward_without(fc_run *run, const fc_ward_guide *guide, const uint8_t *left_out,
                          int64_t count, int64_t n_clusters, int32_t *labels);

#endif
