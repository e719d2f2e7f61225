/* Kruskal's minimum spanning tree (1956) of a sparse matrix, in time and memory linear in the pairs
 * that it stores. Ties go as in order.h: the pairs start in the order of their rows, and each sort
 * is stable. */
#include <string.h>

#include "base/union_find.h"
#include "spanning/methods.h"

enum { CHECK_EVERY = 1 << 14 };

/* The space may be only some of the matrix's lines, in rising order. */
static fc_status list_pairs(fc_run *run, const fc_space *space, fc_edges *pairs) {
    const fc_graph *graph = &space->graph;
    const int64_t most = graph->indptr[graph->n_rows] / 2;
    int32_t *row_of;
    FC_TRY(most > INT32_MAX ? fc_require(run, INFINITY) : fc_edges_init(run, pairs, most));
    FC_NEW(run, row_of, graph->n_rows);
    memset(row_of, -1, graph->n_rows * sizeof *row_of);
    for (int32_t row = 0; row < space->n_rows; row++)
        row_of[space->ids ? space->ids[row] : row] = row;
    for (int64_t line = 0; line < graph->n_rows; line++) {
        for (int64_t at = graph->indptr[line]; at < graph->indptr[line + 1]; at++)
            if (row_of[line] >= 0 && row_of[graph->indices[at]] > row_of[line])
                fc_edges_add(pairs, row_of[line], row_of[graph->indices[at]], graph->data[at]);
        if (line % 64 == 0)
            FC_TRY(fc_check(run));
    }
    fc_free(run, row_of);
    return FC_OK;
}

fc_status fc_kruskal(fc_run *run, const fc_space *space, const double *cores, fc_edges *edges) {
    fc_edges pairs = {0};
    fc_parent *parents;
    FC_TRY(list_pairs(run, space, &pairs));
    FC_TRY(fc_edges_sort(run, &pairs, 0, FC_BY_LENGTH));
    if (cores) {
        for (fc_edge *pair = pairs.list; pair < pairs.list + pairs.count; pair++) {
            const double core = FC_MAX(cores[pair->low_row], cores[pair->high_row]);
            pair->length = FC_MAX(pair->length, core);
        }
        FC_TRY(fc_edges_sort(run, &pairs, 0, FC_BY_LENGTH));
    }
    FC_TRY(fc_union_find_init(run, &parents, space->n_rows));
    FC_TRY(fc_stage(run, FC_SPANNING_STAGE, pairs.count));
    for (int64_t i = 0; i < pairs.count; i++) {
        if (fc_unite(parents, pairs.list[i].low_row, pairs.list[i].high_row))
            edges->list[edges->count++] = pairs.list[i];
        if ((i + 1) % CHECK_EVERY == 0)
            FC_TRY(fc_advance(run, CHECK_EVERY));
    }
    for (int32_t row = 1; row < space->n_rows; row++)
        if (fc_unite(parents, 0, row))
            fc_edges_add(edges, 0, row, INFINITY);
    FC_FREE_ALL(run, pairs.list, (void *)parents);
    return fc_advance(run, pairs.count % CHECK_EVERY);
}
