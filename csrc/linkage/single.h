/* Single linkage, as the minimum spanning tree, in linear memory.
 *
 * Edges are ordered by length, then by their lower row, then by their higher row. That makes the
 * tree unique, so both methods find the same one. They add its edges with reduced distances. */
#ifndef FC_SINGLE_H
#define FC_SINGLE_H

#include "linkage/merges.h"
#include "neighbors/space.h"

fc_status fc_boruvka(fc_run *run, const fc_space *space, fc_merges *edges); /* needs fc_has_boxes */
fc_status fc_prim(fc_run *run, const fc_space *space, fc_merges *edges);

FC_INLINE bool fc_edge_before(fc_merge a, fc_merge b) {
    if (a.height != b.height)
        return a.height < b.height;
    return a.low_row != b.low_row ? a.low_row < b.low_row : a.high_row < b.high_row;
}

#endif
