/* What the two ways of building a radius graph share. */
#ifndef FC_NEIGHBOR_EDGES_H
#define FC_NEIGHBOR_EDGES_H

#include "neighbors/plan.h"

typedef struct {
    fc_run *run;
    fc_graph *graph;
    bool with_distances;
    int64_t n_columns; /* of the graph */
    int64_t bytes_left, longest;
    _Atomic int64_t n_counted;
    int32_t *scratch;
} fc_edge_lists;

/* Notes more edges, and fails once they are so far past the budget that the exact figure can't
 * help.
 */
fc_status fc_count_edges(fc_edge_lists *lists, int64_t count);
/* From the lengths in indptr[row + 1] to room for the lists. */
fc_status fc_allocate_edges(fc_edge_lists *lists);
void fc_sort_edges(const fc_edge_lists *lists, int32_t *rows, int64_t count, int32_t *scratch);

fc_status fc_edges_by_join(fc_edge_lists *lists, const fc_frame *frame, const fc_space *queries,
                           const fc_space *space, double limit);

#endif
