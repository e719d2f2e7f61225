/* Ward, centroid and median linkage of Euclidean points, in linear memory. */
#ifndef FC_CENTROIDS_H
#define FC_CENTROIDS_H

#include "linkage/method.h"
#include "spaces/space.h"
#include "spanning/sites.h"

FC_INLINE void fc_merge_centres(fc_sites *sites, fc_linkage_method method, int32_t kept,
                                int32_t joining) {
    if (method == FC_MEDIAN)
        sites->weights[kept] = sites->weights[joining] = 1;
    fc_sites_average(sites, kept, joining);
}

/* Weights are positive, or NULL. The merges come out in their final order. */
fc_status fc_centroid_linkage(fc_run *run, const fc_space *space, const double *weights,
                              fc_linkage_method method, fc_edges *merges);

#endif
