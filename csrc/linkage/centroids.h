/* Ward and centroid linkage of Euclidean points, in linear memory. */
#ifndef FC_CENTROIDS_H
#define FC_CENTROIDS_H

#include "spaces/space.h"
#include "spanning/edges.h"

/* Weights are positive, or NULL. The merges come out in their final order. */
fc_status fc_centroid_linkage(fc_run *run, const fc_space *space, const double *weights, bool ward,
                              fc_edges *merges);

#endif
