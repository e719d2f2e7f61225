/* Sorting edges by their keys, in about linear time. */
#include "spanning/edges.h"

#include "base/sort.h"

enum { EDGES_PER_TASK = 1 << 15 };

fc_status fc_edges_init(fc_run *run, fc_edges *edges, int64_t n_rows) {
    *edges = (fc_edges){.n_rows = n_rows};
    FC_NEW(run, edges->list, n_rows);
    return FC_OK;
}

static fc_status sort_ties(fc_run *run, const fc_edge *list, int64_t count, uint64_t *keys,
                           int32_t *order) {
    for (int64_t begin = 0, checked = 0, end; begin < count; begin = end) {
        if (begin / EDGES_PER_TASK != checked / EDGES_PER_TASK) {
            FC_TRY(fc_check(run));
            checked = begin;
        }
        for (end = begin + 1; end < count && keys[end] == keys[begin];)
            end++;
        if (end - begin == 1)
            continue;
        for (int64_t i = begin; i < end; i++)
            keys[i] = (uint64_t)list[order[i]].low_row << 32 | (uint64_t)list[order[i]].high_row;
        FC_TRY(fc_sort_by_key(run, keys + begin, order + begin, end - begin));
    }
    return FC_OK;
}

typedef struct {
    fc_edge *list, *unsorted;
    uint64_t *keys;
    int32_t *order;
    fc_edge_order by;
} sorting;

static fc_status make_keys(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sorting s = *(sorting *)context;
    for (int64_t i = begin; i < end; i++) {
        s.unsorted[i] = s.list[i];
        s.keys[i] = s.by & FC_BY_LENGTH ? fc_key_of_double(s.list[i].length) : 0;
        s.order[i] = (int32_t)i;
    }
    return FC_OK;
}

static fc_status put_in_order(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sorting s = *(sorting *)context;
    for (int64_t i = begin; i < end; i++)
        s.list[i] = s.unsorted[s.order[i]];
    return FC_OK;
}

fc_status fc_edges_sort(fc_run *run, fc_edges *edges, int64_t first, fc_edge_order by) {
    const int64_t count = edges->count - first;
    sorting s = {edges->list + first, .by = by};
    FC_NEW(run, s.unsorted, count);
    FC_NEW(run, s.keys, count);
    FC_NEW(run, s.order, count);
    FC_TRY(fc_parallel_for(run, count, EDGES_PER_TASK, make_keys, &s));
    FC_TRY(fc_sort_by_key(run, s.keys, s.order, count));
    if (by & FC_BY_ROWS)
        FC_TRY(sort_ties(run, s.list, count, s.keys, s.order));
    FC_TRY(fc_parallel_for(run, count, EDGES_PER_TASK, put_in_order, &s));
    FC_FREE_ALL(run, s.unsorted, s.keys, s.order);
    return FC_OK;
}
