/* Agglomerative clustering into SciPy's linkage matrix. */
#ifndef FC_LINKAGE_H
#define FC_LINKAGE_H

#include "base/run.h"
#include "linkage/connected.h"
#include "spaces/space.h"

/* Fills (n_rows - 1) x 4 values. Weights are positive, or NULL, and `graph` may be NULL. Methods on
 * centres need Euclidean points or a matrix, and no method takes a sparse matrix. */
fc_status fc_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                     const double *weights, fc_connectivity *graph, double *matrix);

/* Fills one such matrix for each Gini threshold, from one spanning tree. */
fc_status fc_genie_linkage(fc_run *run, const fc_space *space, const double *weights,
                           const double *thresholds, int64_t count, double *matrices);

#endif
