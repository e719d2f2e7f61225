/* The leak is a ratio, so each sweep lowers its numerator minus the last leak times its denominator
 * (Dinkelbach, 1967). That is a sweep of Louvain's moves, with the leak as the resolution.
 *
 * Rows go in order, and a sweep costs O(ties). A row stays on a tie, and else prefers the cluster
 * of its earliest neighbour. */
#include "communities/moves.h"

typedef struct {
    const fc_ties *graph;
    int32_t *labels, *sizes;
    double *volumes, *pulls; /* by cluster. `pulls` is zero between rows */
    double volume, crossing;
} partition;

static double leak_of(const partition *p, int64_t k) {
    double expected = 0;
    for (int64_t c = 0; c < k; c++)
        expected += p->volumes[c] * (p->volume - p->volumes[c]) / p->volume;
    return expected > 0 ? FC_MAX(p->crossing, 0) / expected : 0;
}

static bool move_row(partition *p, int64_t row, double leak) {
    const int32_t *others = p->graph->others;
    const int64_t first = p->graph->indptr[row], end = p->graph->indptr[row + 1];
    int64_t tie = first;
    const int32_t own = p->labels[row];
    while (tie < end && p->labels[others[tie]] == own)
        tie++;
    if (tie == end || p->sizes[own] == 1)
        return false;
    for (tie = first; tie < end; tie++)
        p->pulls[p->labels[others[tie]]] += p->graph->weights[tie];
    const double degree = p->graph->degrees[row], price = leak * degree / p->volume;
    const double own_pull = p->pulls[own];
    double best = own_pull - price * (p->volumes[own] - degree), best_pull = own_pull;
    int32_t chosen = own;
    for (tie = first; tie < end; tie++) {
        const int32_t c = p->labels[others[tie]];
        const double pull = p->pulls[c], gain = pull - price * p->volumes[c];
        if (pull > 0 && c != own && gain > best)
            best = gain, best_pull = pull, chosen = c;
        p->pulls[c] = 0;
    }
    if (chosen == own)
        return false;
    p->labels[row] = chosen;
    p->sizes[own]--, p->sizes[chosen]++;
    p->volumes[own] -= degree, p->volumes[chosen] += degree;
    p->crossing += 2 * (own_pull - best_pull);
    return true;
}

fc_status fc_settle(fc_run *run, const fc_ties *graph, int64_t k, int64_t max_sweeps,
                    int32_t *labels, double *leak) {
    partition p = {.graph = graph, .labels = labels};
    FC_NEW_ZEROED(run, p.sizes, k);
    FC_NEW_ZEROED(run, p.volumes, k);
    FC_NEW_ZEROED(run, p.pulls, k);
    for (int64_t row = 0; row < graph->n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        p.sizes[labels[row]]++;
        p.volumes[labels[row]] += graph->degrees[row];
        p.volume += graph->degrees[row];
        for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++)
            if (labels[graph->others[at]] != labels[row])
                p.crossing += graph->weights[at];
    }
    *leak = leak_of(&p, k);
    for (int64_t sweep = 0, n_moved = 1; sweep < max_sweeps && n_moved; sweep++) {
        n_moved = 0;
        for (int64_t row = 0; row < graph->n_rows; row++) {
            if (row % 1024 == 0)
                FC_TRY(fc_check(run));
            n_moved += move_row(&p, row, *leak);
        }
        *leak = leak_of(&p, k);
    }
    FC_FREE_ALL(run, p.sizes, p.volumes, p.pulls);
    return FC_OK;
}

fc_status fc_weights_between(fc_run *run, const fc_ties *graph, int64_t k, const int32_t *labels,
                             double *table) {
    for (int64_t row = 0; row < graph->n_rows; row++) {
        if (row % 1024 == 0)
            FC_TRY(fc_check(run));
        for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++)
            table[labels[row] * k + labels[graph->others[at]]] += graph->weights[at];
    }
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_ties *graph;
    int64_t k, max_sweeps;
    int32_t *labels;
    double *tables;
} rivals;

static fc_status settle_one(void *context, int64_t at, int64_t end, int worker) {
    (void)end, (void)worker;
    const rivals *r = context;
    int32_t *labels = r->labels + at * r->graph->n_rows;
    double leak;
    FC_TRY(fc_settle(r->run, r->graph, r->k, r->max_sweeps, labels, &leak));
    return fc_weights_between(r->run, r->graph, r->k, labels, r->tables + at * r->k * r->k);
}

fc_status fc_settle_each(fc_run *run, const fc_ties *graph, int64_t k, int64_t max_sweeps,
                         int64_t count, int32_t *labels, double *tables) {
    rivals r = {run, graph, k, max_sweeps, labels, tables};
    return fc_parallel_for(run, count, 1, settle_one, &r);
}
