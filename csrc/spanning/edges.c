/* Sorting edges by their keys, in about linear time. */
#include "spanning/edges.h"

#include "base/sort.h"

fc_status fc_edges_init(fc_run *run, fc_edges *edges, int64_t n_rows) {
    *edges = (fc_edges){.n_rows = n_rows};
    FC_NEW(run, edges->list, n_rows);
    return FC_OK;
}

static fc_status sort_ties(fc_run *run, const fc_edge *list, int64_t count, uint64_t *keys,
                           int32_t *order) {
    for (int64_t begin = 0, end; begin < count; begin = end) {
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

fc_status fc_edges_sort(fc_run *run, fc_edges *edges, int64_t first, fc_edge_order by) {
    fc_edge *list = edges->list + first, *unsorted;
    int64_t count = edges->count - first;
    uint64_t *keys;
    int32_t *order;
    FC_NEW(run, keys, count);
    FC_NEW(run, order, count);
    for (int32_t i = 0; i < count; i++) {
        keys[i] = by & FC_BY_LENGTH ? fc_key_of_double(list[i].length) : 0;
        order[i] = i;
    }
    FC_TRY(fc_sort_by_key(run, keys, order, count));
    if (by & FC_BY_ROWS)
        FC_TRY(sort_ties(run, list, count, keys, order));
    fc_free(run, keys);
    FC_NEW(run, unsorted, count);
    memcpy(unsorted, list, count * sizeof *list);
    for (int64_t i = 0; i < count; i++)
        list[i] = unsorted[order[i]];
    FC_FREE_ALL(run, order, unsorted);
    return fc_check(run);
}
