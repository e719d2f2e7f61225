/* Boruvka's method (1926), with one pass over the upper triangle for each round. That is at most
 * log2 n passes, and usually about six, but each runs at the speed of memory, where Prim's method
 * would read half the cells by column. Edges are ordered by fc_edge_before. */
#include "linkage/matrix_tree.h"

#include <math.h>

#include "base/union_find.h"
#include "linkage/groups.h"

enum { CELLS_PER_TASK = 1 << 19 };

typedef struct {
    fc_run *run;
    const fc_space *space;
    fc_parent *parents;
    double *components, *least; /* `least` and `nearest` by worker, then row */
    int32_t *nearest;
    fc_edge *shortest; /* by component */
} forest;

static fc_status offer_lines(void *context, int64_t begin, int64_t end, int worker) {
    const forest *f = context;
    const int64_t n = f->space->n_rows;
    const fc_outward rows = {f->components, f->least + worker * n, f->nearest + worker * n};
    for (int64_t i = begin; i < end; i++)
        FC_KERNEL(f->run->isa, fc_offer_line)(&f->space->points, fc_line_start(f->space, i), i, n,
                                              rows);
    return FC_OK;
}

static fc_status join_components(fc_run *run, forest *f, fc_edges *edges) {
    const int64_t n = edges->n_rows, n_offers = n * fc_workers(run);
    for (int32_t row = 0; row < n; row++) {
        f->components[row] = fc_find(f->parents, row);
        f->shortest[row] = fc_edge_of(0, row, INFINITY);
    }
    for (int64_t at = 0; at < n_offers; at++)
        f->least[at] = INFINITY;
    FC_TRY(fc_parallel_for(run, n, fc_ceil_div(CELLS_PER_TASK, n), offer_lines, f));
    for (int64_t at = 0; at < n_offers; at++) {
        if (f->least[at] == INFINITY)
            continue;
        const fc_edge edge = fc_edge_of((int32_t)(at % n), f->nearest[at], f->least[at]);
        fc_edge *shortest = &f->shortest[(int64_t)f->components[at % n]];
        if (fc_edge_before(edge, *shortest))
            *shortest = edge;
    }
    const int64_t before = edges->count;
    for (int32_t row = 0; row < n; row++)
        if (f->components[row] == row &&
            fc_unite(f->parents, f->shortest[row].low_row, f->shortest[row].high_row))
            edges->list[edges->count++] = f->shortest[row];
    return fc_advance(run, edges->count - before);
}

fc_status fc_matrix_tree(fc_run *run, const fc_space *space, fc_edges *edges) {
    const int64_t n = space->n_rows;
    forest f = {run, .space = space};
    FC_TRY(fc_union_find_init(run, &f.parents, n));
    FC_NEW(run, f.components, n);
    FC_NEW(run, f.least, n * fc_workers(run));
    FC_NEW(run, f.nearest, n * fc_workers(run));
    FC_NEW(run, f.shortest, n);
    FC_TRY(fc_stage(run, "spanning tree", n - 1));
    while (edges->count < n - 1)
        FC_TRY(join_components(run, &f, edges));
    FC_FREE_ALL(run, (void *)f.parents, f.components, f.least, f.nearest, f.shortest);
    return fc_edges_sort(run, edges, 0, FC_BY_LENGTH_THEN_ROWS);
}
