/* Numbering and cutting of merges, each in about linear time. */
#include "linkage/merges.h"

#include "base/union_find.h"

enum { CHECK_EVERY = 1 << 16, AHEAD = 16 };

fc_status fc_add_joining_edges(fc_run *run, const fc_edges *edges, fc_edges *merges) {
    fc_parent *parents;
    FC_TRY(fc_union_find_init(run, &parents, merges->n_rows));
    for (int64_t i = -merges->count, n_made = merges->count; i < edges->count; i++) {
        const fc_edge edge = i < 0 ? merges->list[n_made + i] : edges->list[i];
        if (fc_unite(parents, edge.low_row, edge.high_row) && i >= 0)
            merges->list[merges->count++] = edge;
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
    }
    fc_free(run, (void *)parents);
    return FC_OK;
}

fc_status fc_merges_to_matrix(fc_run *run, const fc_edges *merges, double *matrix) {
    fc_parent *parents;
    struct {
        uint32_t number, size;
    } *clusters; /* by root */
    FC_TRY(fc_union_find_init(run, &parents, merges->n_rows));
    FC_NEW(run, clusters, merges->n_rows);
    for (uint32_t row = 0; row < merges->n_rows; row++)
        clusters[row].number = row, clusters[row].size = 1;
    for (int64_t i = 0; i < merges->count; i++, matrix += 4) {
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
        fc_edge later = merges->list[FC_MIN(i + AHEAD, merges->count - 1)];
        FC_PREFETCH((const void *)&parents[later.low_row]);
        FC_PREFETCH((const void *)&parents[later.high_row]);
        int32_t a = fc_find(parents, merges->list[i].low_row);
        int32_t b = fc_find(parents, merges->list[i].high_row), root = FC_MIN(a, b);
        matrix[0] = FC_MIN(clusters[a].number, clusters[b].number);
        matrix[1] = FC_MAX(clusters[a].number, clusters[b].number);
        matrix[2] = merges->list[i].length;
        matrix[3] = clusters[root].size = clusters[a].size + clusters[b].size;
        clusters[root].number = (uint32_t)(merges->n_rows + i);
        atomic_store_explicit(&parents[FC_MAX(a, b)], root, memory_order_relaxed);
    }
    FC_FREE_ALL(run, (void *)parents, clusters);
    return FC_OK;
}

fc_status fc_cut(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows, double limit,
                 int32_t *labels, int32_t *n_clusters) {
    fc_parent *parents;
    int32_t *row_of; /* by merge: one of its rows, or -1 if it is left out */
    FC_TRY(fc_union_find_init(run, &parents, n_rows));
    FC_NEW(run, row_of, n_merges);
    for (int64_t i = 0; i < n_merges; i++, matrix += 4) {
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
        int64_t left = (int64_t)matrix[0], right = (int64_t)matrix[1];
        int32_t a = left < n_rows ? (int32_t)left : row_of[left - n_rows];
        int32_t b = right < n_rows ? (int32_t)right : row_of[right - n_rows];
        row_of[i] = matrix[2] <= limit ? FC_MIN(a, b) : -1;
        if (row_of[i] >= 0)
            fc_unite(parents, a, b);
    }
    *n_clusters = 0;
    for (int32_t row = 0; row < n_rows; row++) {
        int32_t root = fc_find(parents, row);
        labels[row] = root == row ? (*n_clusters)++ : labels[root];
    }
    FC_FREE_ALL(run, (void *)parents, row_of);
    return FC_OK;
}
