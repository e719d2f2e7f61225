#include "neighbors/edges.h"

#include <string.h>

enum { HOPELESS_BUDGETS = 4, SHORT_LIST = 24 };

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
    return FC_OK;
}

static void sort_list(int32_t *list, int64_t n, int64_t n_rows, int32_t *scratch) {
    if (n <= SHORT_LIST) {
        memcpy(scratch, list, n * sizeof *list);
        for (int64_t i = 0; i < n; i++) {
            int32_t rank = 0;
            for (int64_t j = 0; j < n; j++)
                rank += scratch[j] < scratch[i];
            list[rank] = scratch[i];
        }
        return;
    }
    int32_t *from = list, *to = scratch;
    for (int shift = 0; (n_rows - 1) >> shift; shift += 7) {
        int32_t starts[129] = {0}, *swap = from;
        for (int64_t i = 0; i < n; i++)
            starts[(from[i] >> shift & 127) + 1]++;
        for (int digit = 0; digit < 128; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < n; i++)
            to[starts[from[i] >> shift & 127]++] = from[i];
        from = to;
        to = swap;
    }
    memmove(list, from, n * sizeof *list);
}

void fc_sort_edges(const fc_edge_lists *lists, int64_t row, int worker) {
    const fc_graph *graph = lists->graph;
    const int64_t begin = graph->indptr[row], end = graph->indptr[row + 1];
    int64_t rising = begin + 1;
    while (rising < end && graph->indices[rising - 1] < graph->indices[rising])
        rising++;
    if (rising < end)
        sort_list(graph->indices + begin, end - begin, lists->n_columns,
                  lists->scratch + worker * lists->longest);
}
