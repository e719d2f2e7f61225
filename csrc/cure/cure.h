/* CURE on a sample: from its rows to the representatives of its clusters. */
#ifndef FC_CURE_H
#define FC_CURE_H

#include "base/points.h"
#include "base/run.h"

typedef struct {
    int64_t n_clusters, n_representatives;
    double shrink;
    bool drop_outliers;
    bool drop_clumps; /* also outliers of more rows than the paper's */
    int64_t n_partitions;
    int64_t table_bytes; /* the most for each sample's table of gaps, which it can do without */
} fc_cure_options;

typedef struct {
    fc_points points;
    const int32_t *partitions; /* by row */
} fc_cure_sample;

/* The arrays are allocated from the run. There are fewer clusters than asked only if there are
 * fewer distinct rows. */
typedef struct {
    int32_t n_clusters;
    int32_t *labels; /* by row; -1 for an outlier */
    int64_t n_representatives, n_merges;
    int32_t *scattered_rows; /* rising */
    double *offsets;         /* from each scattered row to its representative */
    double *merges;          /* SciPy's layout, until all but the outliers are one cluster */
} fc_cure_result;

/* Several samples are fitted side by side, each on one thread. */
fc_status fc_cure(fc_run *run, const fc_cure_sample *samples, int64_t count,
                  const fc_cure_options *options, fc_cure_result *results);

#endif
