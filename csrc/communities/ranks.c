/* A row's r-th neighbour gets the weight 1/r, and the transpose is added. Ours, not a paper's.
 * A user's own weights only get the transpose.
 *
 * A row's ties are its own list, followed by the rows that list it but aren't listed by it, in
 * rising order. Each pair is so stored once in each direction. The cost is O(n k^2). */
#include "communities/ranks.h"

#include "base/grouping.h"
#include "base/pages.h"

typedef struct {
    const int32_t *lists;
    int64_t k;
    float *returned; /* by entry of the lists: the weight that the neighbour gives back, or 0 */
} listing;

static fc_status find_returns(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const listing *l = context;
    const int32_t k = (int32_t)l->k;
    for (int64_t row = begin; row < end; row++)
        for (int64_t at = row * k; at < (row + 1) * k && l->lists[at] >= 0; at++) {
            const int32_t *theirs = l->lists + (int64_t)l->lists[at] * k;
            int32_t rank = 0;
            for (int32_t r = 0; r < k; r++)
                rank |= theirs[r] == (int32_t)row ? r + 1 : 0;
            l->returned[at] = rank ? 1 / (float)rank : 0;
        }
    return FC_OK;
}

static void set_tie(fc_ties *graph, int64_t row, int64_t place, int32_t other, float weight) {
    graph->others[graph->indptr[row] + place] = other;
    graph->weights[graph->indptr[row] + place] = weight;
    graph->degrees[row] += weight;
}

static fc_status touch_ties(fc_run *run, const fc_ties *graph) {
    FC_TOUCH(run, graph->others, graph->indptr[graph->n_rows]);
    FC_TOUCH(run, graph->weights, graph->indptr[graph->n_rows]);
    FC_TOUCH(run, graph->degrees, graph->n_rows);
    return FC_OK;
}

fc_status fc_tie_by_rank(fc_run *run, const int32_t *lists, int64_t n_rows, int64_t k,
                         fc_ties *graph) {
    listing l = {.lists = lists, .k = k};
    int64_t *next;
    graph->n_rows = n_rows;
    FC_NEW(run, l.returned, n_rows * k);
    FC_NEW_ZEROED(run, next, n_rows);
    FC_NEW_ZEROED(run, graph->indptr, n_rows + 1);
    FC_NEW_ZEROED(run, graph->degrees, n_rows);
    FC_TRY(fc_parallel_for(run, n_rows, 1 + (1 << 18) / (k * k), find_returns, &l));
    for (int64_t row = 0; row < n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        for (int64_t at = row * k; at < (row + 1) * k && lists[at] >= 0; at++) {
            next[row]++;
            graph->indptr[row + 1]++;
            graph->indptr[lists[at] + 1] += l.returned[at] == 0;
        }
    }
    fc_lengths_to_starts(graph->indptr, n_rows);
    FC_NEW(run, graph->others, graph->indptr[n_rows]);
    FC_NEW(run, graph->weights, graph->indptr[n_rows]);
    FC_TRY(touch_ties(run, graph));
    for (int64_t row = 0; row < n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        for (int64_t r = 0; r < k && lists[row * k + r] >= 0; r++) {
            const int32_t other = lists[row * k + r];
            const float back = l.returned[row * k + r], weight = 1 / (float)(r + 1) + back;
            set_tie(graph, row, r, other, weight);
            if (back == 0)
                set_tie(graph, other, next[other]++, (int32_t)row, weight);
        }
    }
    FC_FREE_ALL(run, l.returned, next);
    return FC_OK;
}

static double weight_at(const fc_weights *matrix, int64_t row, int64_t at) {
    return matrix->columns[at] == row ? 0
           : matrix->floats           ? matrix->floats[at]
                                      : matrix->doubles[at];
}

fc_status fc_tie_by_weight(fc_run *run, const fc_weights *matrix, int64_t least, int32_t *nodes,
                           fc_ties *graph) {
    const int64_t n_rows = matrix->n_rows;
    int64_t *counts;
    double greatest = 0;
    FC_NEW_ZEROED(run, counts, n_rows);
    for (int64_t row = 0; row < n_rows; row++) {
        if (row % 256 == 0)
            FC_TRY(fc_check(run));
        for (int64_t at = matrix->indptr[row]; at < matrix->indptr[row + 1]; at++) {
            const double weight = weight_at(matrix, row, at);
            counts[row] += weight > 0, counts[matrix->columns[at]] += weight > 0;
            greatest = FC_MAX(greatest, weight);
        }
    }
    for (int64_t row = 0; row < n_rows; row++)
        least -= counts[row] > 0;
    FC_NEW_ZEROED(run, graph->indptr, n_rows + 1);
    int32_t n_nodes = 0;
    for (int64_t row = 0; row < n_rows; row++) {
        nodes[row] = counts[row] > 0 || least-- > 0 ? n_nodes++ : -1;
        if (nodes[row] >= 0)
            graph->indptr[n_nodes] = graph->indptr[n_nodes - 1] + FC_MAX(counts[row], 1);
    }
    graph->n_rows = n_nodes;
    FC_NEW_ZEROED(run, graph->degrees, n_nodes);
    FC_NEW(run, graph->others, graph->indptr[n_nodes]);
    FC_NEW(run, graph->weights, graph->indptr[n_nodes]);
    FC_TRY(touch_ties(run, graph));
    for (int64_t row = 0; row < n_rows; row++) {
        if (row % 256 == 0)
            FC_TRY(fc_check(run));
        const int32_t own = nodes[row];
        if (own >= 0 && graph->degrees[own] == 0 && counts[row] == 0)
            set_tie(graph, own, 0, own, 1);
        for (int64_t at = matrix->indptr[row]; at < matrix->indptr[row + 1]; at++) {
            const double weight = weight_at(matrix, row, at);
            if (weight == 0)
                continue;
            const int32_t other = matrix->columns[at];
            const float share = (float)FC_MAX(weight / greatest, FC_LEAST_WEIGHT);
            set_tie(graph, own, --counts[row], nodes[other], share);
            set_tie(graph, nodes[other], --counts[other], own, share);
        }
    }
    FC_FREE_ALL(run, counts);
    return FC_OK;
}

fc_status fc_renumber_ties(fc_run *run, const fc_ties *graph, const int32_t *numbers,
                           fc_ties *fresh) {
    const int64_t n_rows = fresh->n_rows = graph->n_rows;
    FC_NEW_ZEROED(run, fresh->indptr, n_rows + 1);
    FC_NEW_ZEROED(run, fresh->degrees, n_rows);
    FC_NEW(run, fresh->others, graph->indptr[n_rows]);
    FC_NEW(run, fresh->weights, graph->indptr[n_rows]);
    for (int64_t row = 0; row < n_rows; row++)
        fresh->indptr[numbers[row] + 1] = graph->indptr[row + 1] - graph->indptr[row];
    fc_lengths_to_starts(fresh->indptr, n_rows);
    FC_TRY(touch_ties(run, fresh));
    for (int64_t row = 0; row < n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        for (int64_t first = graph->indptr[row], at = first; at < graph->indptr[row + 1]; at++)
            set_tie(fresh, numbers[row], at - first, numbers[graph->others[at]],
                    graph->weights[at]);
    }
    return FC_OK;
}
