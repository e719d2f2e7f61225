#include "neighbors/edges.h"

#include "base/pages.h"
#include "base/sort_rows.h"

enum { HOPELESS_BUDGETS = 4 };

static double bytes_of(const fc_edge_lists *lists, int64_t n_edges) {
    return (double)n_edges * (lists->with_distances ? 12 : 4);
}

fc_status fc_count_edges(fc_edge_lists *lists, int64_t count) {
    const double bytes = bytes_of(lists, count + atomic_fetch_add(&lists->n_counted, count));
    return bytes > HOPELESS_BUDGETS * (double)lists->bytes_left ? fc_require(lists->run, bytes)
                                                                : FC_OK;
}

fc_status fc_allocate_edges(fc_edge_lists *lists) {
    fc_run *run = lists->run;
    fc_graph *graph = lists->graph;
    for (int64_t row = 0; row < graph->n_rows; row++) {
        lists->longest = FC_MAX(lists->longest, fc_round_up(graph->indptr[row + 1], 16));
        graph->indptr[row + 1] += graph->indptr[row];
    }
    const int64_t n_edges = graph->indptr[graph->n_rows];
    FC_TRY(fc_require(run, bytes_of(lists, n_edges)));
    FC_NEW(run, graph->indices, n_edges);
    if (lists->with_distances)
        FC_NEW(run, graph->data, n_edges);
    FC_NEW(run, lists->scratch, lists->longest * fc_workers(run));
    FC_TRY(fc_touch_pages(run, graph->indices, n_edges * sizeof *graph->indices));
    return fc_touch_pages(run, graph->data, graph->data ? n_edges * sizeof *graph->data : 0);
}

void fc_sort_edges(const fc_edge_lists *lists, int32_t *rows, int64_t count, int32_t *scratch) {
    int64_t rising = 1;
    while (rising < count && rows[rising - 1] < rows[rising])
        rising++;
    if (rising < count)
        FC_KERNEL(lists->run->isa, fc_sort_rows)(rows, count, lists->n_columns, scratch);
}
