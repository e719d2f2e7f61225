/* Genie: single linkage that keeps the sizes of its clusters from growing too unequal. */
#ifndef FC_GENIE_H
#define FC_GENIE_H

#include "spanning/edges.h"

/* Adds the edges of a sorted spanning tree to `merges`, in Genie's order, and advances the
 * caller's stage by one for each. A row's size is its weight, or 1 for NULL. */
fc_status fc_genie(fc_run *run, const fc_edges *tree, const double *weights, double threshold,
                   fc_edges *merges);

#endif
