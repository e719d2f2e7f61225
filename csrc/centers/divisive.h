/* Top-down clustering by repeated 2-means. */
#ifndef FC_CENTERS_DIVISIVE_H
#define FC_CENTERS_DIVISIVE_H

#include "base/run.h"
#include "centers/model.h"

typedef struct {
    int32_t k;
    int64_t n_starts; /* of k-means++ for each split, or 0 for the best cut of a sample */
    int64_t max_iter;
    double tol;   /* of the columns' mean variance in the cluster that is split */
    bool is_thin; /* the rows are sparse, and their columns make Lloyd's steps slow */
    uint64_t random_seed;
} fc_divisive_options;

/* Clusters are numbered by falling size, and then by age. The arrays are the run's. */
typedef struct {
    int32_t n_clusters; /* below k if no more can be split */
    int64_t *sizes;     /* by cluster, as are the next two */
    double *means, *errors;
    double *splits;   /* a SciPy linkage matrix whose heights are the errors that were split */
    fc_centers pairs; /* two for each of its lines: a row goes to the part of the nearer */
} fc_division;

/* The members are no subset. */
fc_status fc_divide(fc_run *run, const fc_members *members, const fc_divisive_options *options,
                    int32_t *labels, fc_division *division);

#endif
