/* Complete and average linkage of points, with most merges made before the matrix is. */
#ifndef FC_BLOCKS_H
#define FC_BLOCKS_H

#include "linkage/method.h"
#include "spaces/space.h"
#include "spanning/edges.h"

/* The space needs FC_HAS_BOXES. Weights are positive, or NULL. The merges are not yet sorted. */
fc_status fc_linkage_by_blocks(fc_run *run, const fc_space *space, const double *weights,
                               fc_linkage_method method, fc_edges *merges);

#endif
