/* Ward, centroid and median linkage of a matrix of distances, taken to be Euclidean. */
#ifndef FC_SQUARES_H
#define FC_SQUARES_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* Of single rows. The merges come out in their final order. */
fc_status fc_linkage_of_squares(fc_run *run, const fc_groups *rows, fc_edges *merges);

#endif
