/* The minimum spanning tree of a space's rows, in linear memory, by distance or by mutual
 * reachability: the greatest of two rows' distance and their core distances.
 *
 * Edges have a strict order (see order.h). That makes the tree unique, so every method finds the
 * same one. */
#ifndef FC_SPANNING_TREE_H
#define FC_SPANNING_TREE_H

#include "neighbors/search.h"
#include "spanning/edges.h"

typedef struct {
    /* By row, or NULL for plain distances. Only those of a matrix may be infinite. */
    double *cores;
    /* With 0 the cores are given. Else they are written: each is the distance to the row's
     * min_samples-th nearest row, itself being the first. At most n_rows. */
    int64_t min_samples;
    /* Equal lengths go by the lesser of the two given cores, and not by distance, so sparse rows
     * stay leaves. That takes quadratic time, and every pair's distance. */
    bool prefers_dense;
} fc_reachability;

/* Fills an empty list with the n_rows - 1 edges, sorted by length and then by rows. The pieces of a
 * sparse matrix are joined by edges of infinite length. `method` is for tests: see fc_probe. */
fc_status fc_reachability_tree(fc_run *run, const fc_space *space, fc_reachability reach,
                               fc_method method, fc_edges *edges);

FC_INLINE fc_status fc_spanning_tree(fc_run *run, const fc_space *space, fc_edges *edges) {
    return fc_reachability_tree(run, space, (fc_reachability){0}, FC_ANY_METHOD, edges);
}

#endif
