/* The two ways to find the tree of tree.h. They add its edges unsorted, with reduced distances. */
#ifndef FC_SPANNING_METHODS_H
#define FC_SPANNING_METHODS_H

#include "spaces/space.h"
#include "spanning/edges.h"

fc_status fc_boruvka(fc_run *run, const fc_space *space, fc_edges *edges); /* needs FC_HAS_BOXES */
fc_status fc_prim(fc_run *run, const fc_space *space, fc_edges *edges);

#endif
