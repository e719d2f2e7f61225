/* Agglomerative clustering into SciPy's linkage matrix. */
#ifndef FC_LINKAGE_H
#define FC_LINKAGE_H

#include "base/run.h"
#include "spaces/space.h"

typedef enum { FC_SINGLE, FC_COMPLETE, FC_AVERAGE, FC_CENTROID, FC_WARD } fc_linkage_method;

/* Fills (n_rows - 1) x 4 values. Weights are positive, or NULL. Centroid and Ward need Euclidean
 * points, and no method takes a sparse matrix. */
fc_status fc_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                     const double *weights, double *matrix);

#endif
