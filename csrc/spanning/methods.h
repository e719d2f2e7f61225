/* The ways to find the tree of tree.h. Each adds its edges unsorted, and opens its own stage. */
#ifndef FC_SPANNING_METHODS_H
#define FC_SPANNING_METHODS_H

#include "neighbors/plan.h"
#include "spanning/tree.h"

#define FC_SPANNING_STAGE "spanning tree"

typedef struct {
    fc_rows rows;          /* copies are left out */
    const int32_t *counts; /* by row: how many copies it stands for, or NULL for 1 each */
    fc_reachability reach; /* only Boruvka's method can find the cores as it goes */
    int64_t n_listed; /* for Boruvka's method: at most 32, and all rows or at least min_samples */
} fc_spanning;

fc_status fc_span_by_kdtree(fc_run *run, const fc_spanning *job, fc_edges *edges);
fc_status fc_span_by_join(fc_run *run, const fc_spanning *job, const fc_frame *frame,
                          fc_edges *edges);
fc_status fc_span_by_pivots(fc_run *run, const fc_spanning *job, fc_edges *edges);
fc_status fc_span_by_lines(fc_run *run, const fc_spanning *job, fc_edges *edges);
fc_status fc_prim(fc_run *run, const fc_spanning *job, fc_edges *edges);
fc_status fc_kruskal(fc_run *run, const fc_space *graph, const double *cores, fc_edges *edges);

#endif
