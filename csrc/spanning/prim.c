/* Prim's minimum spanning tree (1957), for distances that no search can bound. Each pair is
 * measured once, by the tile kernel: the newest row of the tree against a panel of all those
 * outside it. Ties go as in order.h. */
#include "spanning/prim.h"

#include <stdlib.h>

#include "spaces/copies.h"
#include "spanning/methods.h"

enum { CELLS_PER_TASK = 1 << 16, CELLS_PER_SET = 64 };

typedef struct {
    const fc_space *space;
    int32_t row;
} sorted_row;

static int compare_contents(const void *first, const void *second) {
    const sorted_row *a = first, *b = second;
    return a->row == b->row ? 0 : fc_row_precedes(a->space, a->row, b->row) ? -1 : 1;
}

static fc_status rank_rows(fc_run *run, fc_rows rows, bool by_contents, int32_t *ranked) {
    sorted_row *sorted;
    FC_NEW(run, sorted, rows.count);
    for (int64_t i = 0; i < rows.count; i++)
        sorted[i] = (sorted_row){rows.space, fc_row_at(rows, i)};
    if (by_contents)
        qsort(sorted, rows.count, sizeof *sorted, compare_contents);
    for (int64_t i = 0; i < rows.count; i++)
        ranked[i] = sorted[i].row;
    fc_free(run, sorted);
    return FC_OK;
}

static void take_in(fc_growth *g, int64_t place) {
    const int64_t last = --g->outside.count;
    g->newest_row = g->outside.rows[place];
    g->newest_rank = g->ranks[place];
    g->newest_core = g->cores[place];
    g->outside.rows[place] = g->outside.rows[last];
    g->cores[place] = g->cores[last];
    g->lengths[place] = g->lengths[last];
    g->distances[place] = g->distances[last];
    g->ranks[place] = g->ranks[last];
    g->sources[place] = g->sources[last];
    for (int64_t at = 0; at < g->outside.n_columns * FC_GROUP; at += FC_GROUP)
        fc_panel_at(&g->outside, place)[at] = fc_panel_at(&g->outside, last)[at];
}

static fc_status start_growth(fc_growth *g, const fc_spanning *job, const int32_t *ranked) {
    const int64_t n = job->rows.count;
    FC_TRY(fc_panel_build(g->run, &g->outside, job->rows.space, ranked, 0, n));
    FC_NEW(g->run, g->cores, n);
    FC_NEW_ZEROED(g->run, g->lengths, fc_round_up(n, FC_GROUP));
    FC_NEW(g->run, g->distances, n);
    FC_NEW(g->run, g->ranks, n);
    FC_NEW_ZEROED(g->run, g->sources, n);
    FC_NEW(g->run, g->shortest, fc_ceil_div(n, g->grain));
    for (int32_t place = 0; place < n; place++) {
        g->cores[place] = g->has_cores ? job->reach.cores[ranked[place]] : 0;
        g->lengths[place] = g->distances[place] = INFINITY;
        g->ranks[place] = place;
    }
    take_in(g, 0);
    return FC_OK;
}

fc_status fc_prim(fc_run *run, const fc_spanning *job, fc_edges *edges) {
    const fc_space *space = job->rows.space;
    const int64_t d = fc_dimensions(space);
    fc_growth g = {run, .has_cores = job->reach.cores != NULL,
                   .prefers_dense = job->reach.prefers_dense,
                   .grain = fc_round_up(1 + CELLS_PER_TASK / (d ? d + 16 : CELLS_PER_SET), 32)};
    int32_t *ranked;
    FC_NEW(run, ranked, job->rows.count);
    FC_TRY(rank_rows(run, job->rows, g.has_cores, ranked));
    FC_TRY(start_growth(&g, job, ranked));
    FC_TRY(fc_stage(run, FC_SPANNING_STAGE, g.outside.count));
    while (g.outside.count) {
        FC_TRY(fc_parallel_for(run, g.outside.count, g.grain, FC_KERNEL(run->isa, fc_shorten_edges),
                               &g));
        int64_t place = g.shortest[0];
        for (int64_t task = 1; task * g.grain < g.outside.count; task++)
            if (fc_place_before(&g, g.shortest[task], place))
                place = g.shortest[task];
        fc_edges_add(edges, g.outside.rows[place], ranked[g.sources[place]],
                     g.has_cores ? g.lengths[place] : fc_finish(space, g.lengths[place]));
        take_in(&g, place);
        FC_TRY(fc_advance(run, 1));
    }
    fc_panel_free(run, &g.outside);
    FC_FREE_ALL(run, ranked, g.cores, g.lengths, g.distances, g.ranks, g.sources, g.shortest);
    return FC_OK;
}
