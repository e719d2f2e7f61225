/* Prim's minimum spanning tree (1957), for distances that no index can bound. Each pair is measured
 * once, by the tile kernel: the newest row of the tree against a panel of all those outside it. */
#include <math.h>

#include "spaces/tile.h"
#include "spanning/methods.h"

enum { TILE_WIDTH = 512, CELLS_PER_TASK = 1 << 16, CELLS_PER_SET = 64 };

typedef struct {
    fc_run *run;
    fc_panel outside;
    double *lengths;  /* by place: of its shortest edge to the tree */
    int32_t *sources; /* by place: the other end of that edge */
    int32_t newest;
    int64_t grain, *shortest; /* by task: a place */
} growth;

FC_INLINE fc_edge edge_at(const growth *g, int64_t place) {
    return fc_edge_of(g->outside.rows[place], g->sources[place], g->lengths[place]);
}

static fc_status shorten_edges(void *context, int64_t first, int64_t last, int worker) {
    (void)worker;
    const growth g = *(growth *)context;
    double tile[TILE_WIDTH];
    fc_edge best = {0, 0, INFINITY};
    int64_t best_place = first;
    for (int64_t begin = first; begin < last; begin += TILE_WIDTH) {
        int64_t end = FC_MIN(begin + TILE_WIDTH, last);
        fc_reduced_tile(g.run, g.outside.space, NULL, g.newest, 1, &g.outside, begin, end, tile,
                        TILE_WIDTH);
        for (int64_t place = begin; place < end; place++) {
            double length = tile[place - begin];
            if (length <= g.lengths[place] &&
                (length < g.lengths[place] || g.newest < g.sources[place]))
                g.lengths[place] = length, g.sources[place] = g.newest;
            if (g.lengths[place] <= best.length && fc_edge_before(edge_at(&g, place), best))
                best = edge_at(&g, best_place = place);
        }
    }
    g.shortest[first / g.grain] = best_place;
    return FC_OK;
}

static void take_in(growth *g, int64_t place) {
    int64_t last = --g->outside.count;
    g->newest = g->outside.rows[place];
    g->outside.rows[place] = g->outside.rows[last];
    g->lengths[place] = g->lengths[last];
    g->sources[place] = g->sources[last];
    for (int64_t at = 0; at < g->outside.n_columns * FC_GROUP; at += FC_GROUP)
        fc_panel_at(&g->outside, place)[at] = fc_panel_at(&g->outside, last)[at];
}

fc_status fc_prim(fc_run *run, const fc_space *space, fc_edges *edges) {
    int64_t n = space->n_rows, d = fc_dimensions(space);
    growth g = {run, .grain = fc_round_up(1 + CELLS_PER_TASK / (d ? d + 16 : CELLS_PER_SET), 32)};
    FC_TRY(fc_panel_build(run, &g.outside, space, NULL, 0, n));
    FC_NEW(run, g.lengths, n);
    FC_NEW_ZEROED(run, g.sources, n);
    FC_NEW(run, g.shortest, fc_ceil_div(n, g.grain));
    for (int64_t place = 0; place < n; place++)
        g.lengths[place] = INFINITY;
    take_in(&g, 0);
    while (g.outside.count) {
        FC_TRY(fc_parallel_for(run, g.outside.count, g.grain, shorten_edges, &g));
        int64_t place = g.shortest[0];
        for (int64_t task = 1; task * g.grain < g.outside.count; task++)
            if (fc_edge_before(edge_at(&g, g.shortest[task]), edge_at(&g, place)))
                place = g.shortest[task];
        edges->list[edges->count++] = edge_at(&g, place);
        take_in(&g, place);
        FC_TRY(fc_advance(run, 1));
    }
    fc_panel_free(run, &g.outside);
    FC_FREE_ALL(run, g.lengths, g.sources, g.shortest);
    return FC_OK;
}
