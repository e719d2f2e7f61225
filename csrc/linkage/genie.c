/* Gagolewski, Bartoszuk and Cena, "Genie: a new, fast, and outlier-resistant hierarchical
 * clustering algorithm" (2016). While the Gini index of the sizes is at most the threshold, the
 * tree's shortest unused edge merges. Otherwise the shortest that touches a smallest cluster does.
 *
 * No merge makes a cluster of under twice the least size. So those below that are queued once, by
 * size and then by shortest edge, and when they are gone the least size has doubled. Without
 * weights the queues take O(n) in all. Ties follow the tree's order. */
#include "linkage/genie.h"

#include "base/sort.h"
#include "base/union_find.h"
#include "linkage/gini.h"

enum { MERGES_PER_REPORT = 4096 };

typedef struct {
    const fc_edges *tree;
    bool *used;      /* by edge */
    int32_t *unused; /* rising, and as of the last queue */
    int64_t n_unused;
    fc_parent *parents;
    double *sizes; /* by root */
    bool *waits;   /* by row: it is the root of a queued cluster that has not merged since */
    int32_t *queue, *edge_of; /* roots, and by root its shortest edge */
    int64_t front, back;
    fc_gini gini;
} genie;

static fc_status start(fc_run *run, genie *g, const double *weights) {
    const int64_t n = g->tree->n_rows;
    FC_NEW_ZEROED(run, g->used, n);
    FC_NEW_ZEROED(run, g->waits, n);
    FC_NEW(run, g->unused, n);
    FC_NEW(run, g->sizes, n);
    FC_NEW(run, g->queue, n);
    FC_NEW(run, g->edge_of, n);
    FC_TRY(fc_union_find_init(run, &g->parents, n));
    for (int32_t row = 0; row < n; row++) {
        g->unused[row] = row;
        g->sizes[row] = weights ? weights[row] : 1;
        if (weights)
            FC_TRY(fc_gini_add(run, &g->gini, weights[row], 1));
        if (row % MERGES_PER_REPORT == 0)
            FC_TRY(fc_check(run));
    }
    return weights ? FC_OK : fc_gini_add(run, &g->gini, 1, (double)n);
}

static void find_roots(const genie *g, int64_t edge, int32_t roots[2]) {
    roots[0] = fc_find(g->parents, g->tree->list[edge].low_row);
    roots[1] = fc_find(g->parents, g->tree->list[edge].high_row);
}

static fc_status queue_smallest(fc_run *run, genie *g) {
    const double limit = 2 * fc_least_size(&g->gini);
    const int64_t before = g->n_unused;
    uint64_t *keys;
    FC_NEW(run, keys, before + 1);
    g->n_unused = g->front = g->back = 0;
    for (int64_t i = 0; i < before; i++) {
        int32_t edge = g->unused[i], roots[2];
        if (i % MERGES_PER_REPORT == 0)
            FC_TRY(fc_check(run));
        if (g->used[edge])
            continue;
        find_roots(g, g->unused[g->n_unused++] = edge, roots);
        for (const int32_t *root = roots; root < roots + 2; root++)
            if (!g->waits[*root] && g->sizes[*root] < limit) {
                g->waits[*root] = true;
                g->edge_of[*root] = edge;
                keys[g->back] = fc_key_of_double(g->sizes[*root]);
                g->queue[g->back++] = *root;
            }
    }
    FC_TRY(fc_sort_by_key(run, keys, g->queue, g->back));
    fc_free(run, keys);
    return FC_OK;
}

static fc_status merge(fc_run *run, genie *g, int64_t edge) {
    int32_t roots[2];
    find_roots(g, edge, roots);
    g->used[edge] = true;
    g->waits[roots[0]] = g->waits[roots[1]] = false;
    const double a = g->sizes[roots[0]], b = g->sizes[roots[1]];
    fc_unite(g->parents, roots[0], roots[1]);
    FC_TRY(fc_gini_add(run, &g->gini, a, -1));
    FC_TRY(fc_gini_add(run, &g->gini, b, -1));
    return fc_gini_add(run, &g->gini, g->sizes[FC_MIN(roots[0], roots[1])] = a + b, 1);
}

fc_status fc_genie(fc_run *run, const fc_edges *tree, const double *weights, double threshold,
                   fc_edges *merges) {
    genie g = {tree, .n_unused = tree->count};
    FC_TRY(start(run, &g, weights));
    for (int64_t step = 1, shortest = 0; step <= tree->count; step++) {
        while (g.used[shortest])
            shortest++;
        while (g.front < g.back && !g.waits[g.queue[g.front]])
            g.front++;
        const bool is_unequal = threshold < 1 && fc_gini_index(&g.gini) > threshold;
        if (is_unequal && g.front == g.back)
            FC_TRY(queue_smallest(run, &g));
        const int64_t edge = is_unequal ? g.edge_of[g.queue[g.front]] : shortest;
        merges->list[merges->count++] = tree->list[edge];
        FC_TRY(merge(run, &g, edge));
        if (step % MERGES_PER_REPORT == 0)
            FC_TRY(fc_advance(run, MERGES_PER_REPORT));
    }
    FC_FREE_ALL(run, g.used, g.unused, (void *)g.parents, g.sizes, g.waits, g.queue, g.edge_of,
                g.gini.nodes);
    return fc_advance(run, tree->count % MERGES_PER_REPORT);
}
