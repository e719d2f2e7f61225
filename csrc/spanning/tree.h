/* The minimum spanning tree of a space's rows, in linear memory.
 *
 * Edges are ordered by fc_edge_before on their reduced distances. That makes the tree unique, so
 * every method finds the same one. */
#ifndef FC_SPANNING_TREE_H
#define FC_SPANNING_TREE_H

#include "spaces/space.h"
#include "spanning/edges.h"

/* Fills an empty list with the n_rows - 1 edges, sorted by distance and then by rows, and advances
 * the caller's stage by one for each. The space is not a sparse matrix. */
fc_status fc_spanning_tree(fc_run *run, const fc_space *space, fc_edges *edges);

#endif
