/* Linkage in which only clusters that share an edge may merge. */
#ifndef FC_CONNECTED_H
#define FC_CONNECTED_H

#include "linkage/method.h"
#include "spaces/space.h"
#include "spanning/edges.h"

/* Fewer than 2^30 pairs of as few rows, with low < high. A pair may come more than once. */
typedef struct {
    const int32_t *low_rows, *high_rows;
    int64_t count;
    /* Single, complete and average linkage then measure only along the edges, as scikit-learn's do.
     */
    bool along_edges;
    int64_t n_pieces; /* out */
} fc_connectivity;

/* Weights are positive, or NULL. Methods on centres need Euclidean points. The merges come out in
 * their final order, with those between the graph's pieces last. */
fc_status fc_connected_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                               const double *weights, fc_connectivity *graph, fc_edges *merges);

#endif
