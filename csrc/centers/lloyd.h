/* Lloyd's iteration: k-means, or k-medians when the centres are Manhattan ones. */
#ifndef FC_CENTERS_LLOYD_H
#define FC_CENTERS_LLOYD_H

#include "base/run.h"
#include "centers/model.h"

typedef struct {
    int64_t max_iter;
    double least_shift; /* stop when the centres' squared moves add up to no more than this */
    double cluster_tol; /* if not 0, and to no more than this times k cluster variances */
    bool reports;       /* progress */
    bool spherical;     /* the rows are unit vectors, and the centres are kept so */
    /* A fit that would stop at a cost below `promising` goes on, with `finer_shift` as its limit.
     */
    double promising, finer_shift;
} fc_lloyd_options;

/* Moves the centres in place. The labels are those of the final centres. `sizes` counts the rows
 * of each cluster, but is 0 for a cluster without weight. `errors` is as from fc_cluster_errors,
 * and may be NULL if no option depends on the cost. */
fc_status fc_lloyd(fc_run *run, const fc_members *members, const fc_lloyd_options *options,
                   fc_centers *centers, int32_t *labels, int64_t *sizes, double *errors,
                   int64_t *n_iter);

/* Plain k-means of one step or more. Unless a size is 0, it also gives the final labels' own means
 * and weights. */
fc_status fc_lloyd_and_means(fc_run *run, const fc_members *members,
                             const fc_lloyd_options *options, fc_centers *centers, int32_t *labels,
                             int64_t *sizes, fc_centers *means, double *weights);

#endif
