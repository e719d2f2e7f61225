/* Ward, centroid and median linkage of a matrix of distances, taken to be Euclidean. */
#ifndef FC_SQUARES_H
#define FC_SQUARES_H

#include "linkage/method.h"
#include "spaces/space.h"
#include "spanning/edges.h"

/* Weights are positive, or NULL. The merges come out in their final order. */
fc_status fc_linkage_of_squares(fc_run *run, const fc_space *space, fc_linkage_method method,
                                const double *weights, fc_edges *merges);

#endif
