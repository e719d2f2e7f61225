/* The state of Prim's method, which its kernel shares. */
#ifndef FC_SPANNING_PRIM_H
#define FC_SPANNING_PRIM_H

#include "spaces/tile.h"
#include "spanning/edges.h"

/* Rows go by rank, which is the order that settles ties. Without cores, distances are reduced. */
typedef struct {
    fc_run *run;
    fc_panel outside;
    /* By place, for the row there and its shortest edge to the tree: */
    double *cores, *lengths, *distances;
    int32_t *ranks, *sources;
    int32_t newest_row, newest_rank;
    double newest_core;
    bool has_cores, prefers_dense; /* with the last, `distances` hold the lesser cores */
    int64_t grain, *shortest;      /* by task: a place */
} fc_growth;

FC_INLINE bool fc_place_before(const fc_growth *g, int64_t a, int64_t b) {
    if (g->lengths[a] != g->lengths[b])
        return g->lengths[a] < g->lengths[b];
    return fc_edge_before(fc_edge_of(g->ranks[a], g->sources[a], g->distances[a]),
                          fc_edge_of(g->ranks[b], g->sources[b], g->distances[b]));
}

/* A task: offers the places their edges to the newest row, and notes which has the shortest. */
FC_DECLARE_KERNEL(fc_status, fc_shorten_edges,
                  (void *growth, int64_t first, int64_t last, int worker));

#endif
