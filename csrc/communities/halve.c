/* Heavy-edge matching, as in multilevel partitioning. Rows go in order, and each takes the free
 * neighbour that it shares the most of their weight with. A weak tie joins nothing, so a cluster
 * that has shrunk to one row stays apart. The cost is O(ties). */
#include "communities/halve.h"

/* In the plane a row has about six neighbours. This is half an even share of what leaves it. */
#define WEAK (1.0 / 12)

static fc_status find_mates(fc_run *run, const fc_ties *graph, int32_t *mates) {
    double volume = 0, leaving = 0;
    for (int64_t row = 0; row < graph->n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        mates[row] = -1;
        volume += graph->degrees[row];
        for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++)
            leaving += graph->others[at] == row ? 0 : graph->weights[at];
    }
    const double weak = WEAK * leaving / volume;
    for (int32_t row = 0; row < graph->n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        if (mates[row] >= 0)
            continue;
        const double own = graph->degrees[row];
        double best = 0;
        int32_t mate = mates[row] = row;
        for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++) {
            const int32_t other = graph->others[at];
            const double weight = graph->weights[at], theirs = graph->degrees[other];
            const double share = weight / own + weight / theirs;
            if (mates[other] < 0 && share > best && weight >= weak * FC_MIN(own, theirs))
                best = share, mate = other;
        }
        mates[row] = mate, mates[mate] = row;
    }
    return FC_OK;
}

/* To the last row of `coarse`. `slots` has the place of the latest tie to each coarse row. */
static void add_ties(const fc_ties *graph, int64_t row, const int32_t *numbers, int64_t *slots,
                     fc_ties *coarse) {
    int64_t *span = coarse->indptr + numbers[row];
    for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++) {
        const int32_t other = numbers[graph->others[at]];
        if (slots[other] < span[0]) {
            slots[other] = span[1]++;
            coarse->others[slots[other]] = other;
            coarse->weights[slots[other]] = 0;
        }
        coarse->weights[slots[other]] += graph->weights[at];
    }
    coarse->degrees[numbers[row]] += graph->degrees[row];
}

fc_status fc_halve_ties(fc_run *run, const fc_ties *graph, int32_t *numbers, fc_ties *coarse) {
    int32_t *mates, count = 0;
    int64_t *slots;
    FC_NEW(run, mates, graph->n_rows);
    FC_NEW(run, slots, graph->n_rows);
    FC_TRY(find_mates(run, graph, mates));
    for (int64_t row = 0; row < graph->n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        numbers[row] = mates[row] < row ? numbers[mates[row]] : count++;
        slots[row] = -1;
    }
    coarse->n_rows = count;
    FC_NEW_ZEROED(run, coarse->indptr, count + 1);
    FC_NEW_ZEROED(run, coarse->degrees, count);
    FC_NEW(run, coarse->others, graph->indptr[graph->n_rows]);
    FC_NEW(run, coarse->weights, graph->indptr[graph->n_rows]);
    for (int64_t row = 0; row < graph->n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        if (mates[row] < row)
            continue;
        coarse->indptr[numbers[row] + 1] = coarse->indptr[numbers[row]];
        add_ties(graph, row, numbers, slots, coarse);
        if (mates[row] != row)
            add_ties(graph, mates[row], numbers, slots, coarse);
    }
    FC_FREE_ALL(run, mates, slots);
    return FC_OK;
}
