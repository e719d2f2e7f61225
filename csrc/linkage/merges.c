/* Numbering and cutting of merges, each in about linear time. */
#include "linkage/merges.h"

#include <math.h>
#include <string.h>

#include "base/pages.h"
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

fc_status fc_check_merges(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows,
                          fc_merge_fault *fault, int64_t *cell) {
    bool *is_merged;
    FC_NEW_ZEROED(run, is_merged, n_rows + n_merges);
    fc_merge_fault found = FC_SOUND_MERGES;
    int64_t at = 0;
    for (int64_t i = 0; i < n_merges && !found; i++) {
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
        for (int side = 0; side < 2 && !found; side++) {
            const double given = matrix[at = 4 * i + side];
            const int64_t cluster = given >= 0 && given < (double)(n_rows + i) ? (int64_t)given : 0;
            found = (double)cluster != given ? FC_NO_SUCH_CLUSTER
                    : is_merged[cluster]     ? FC_MERGED_TWICE
                                             : FC_SOUND_MERGES;
            is_merged[cluster] = true;
        }
        if (!found && !(matrix[at = 4 * i + 2] >= 0))
            found = FC_BAD_HEIGHT;
    }
    *fault = found, *cell = at;
    fc_free(run, is_merged);
    return FC_OK;
}

fc_status fc_cut(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows, double limit,
                 int32_t *labels, int64_t *nodes, int32_t *n_clusters) {
    enum { ALONE = -1, LEFT_OUT = -2 };
    int32_t *tops; /* by row and then merge: the highest merge that holds it, or one of those */
    FC_NEW(run, tops, n_rows + n_merges);
    FC_TOUCH(run, tops, n_rows + n_merges);
    memset(tops, ALONE, (size_t)(n_rows + n_merges) * sizeof *tops);
    int32_t *of_merges = tops + n_rows;
    for (int64_t i = 0; limit < INFINITY && i < n_merges; i++) {
        const double *merge = matrix + 4 * i;
        if (merge[2] > limit || tops[(int64_t)merge[0]] == LEFT_OUT ||
            tops[(int64_t)merge[1]] == LEFT_OUT)
            of_merges[i] = LEFT_OUT;
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
    }
    for (int64_t i = n_merges - 1; i >= 0; i--) {
        if (of_merges[i] != LEFT_OUT)
            tops[(int64_t)matrix[4 * i]] = tops[(int64_t)matrix[4 * i + 1]] =
                of_merges[i] == ALONE ? (int32_t)i : of_merges[i];
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
    }
    /* A highest merge is still ALONE, and now takes its cluster's number. */
    int32_t count = 0;
    for (int64_t row = 0; row < n_rows; row++) {
        int32_t *number = tops[row] == ALONE ? &tops[row] : &of_merges[tops[row]];
        if (*number == ALONE) {
            nodes[count] = number - tops;
            *number = count++;
        }
        labels[row] = *number;
    }
    *n_clusters = count;
    fc_free(run, tops);
    return FC_OK;
}
