/* Gagolewski, Bartoszuk and Cena, "Genie: a new, fast, and outlier-resistant hierarchical
 * clustering algorithm" (2016). While the Gini index of the sizes is at most the threshold, the
 * tree's shortest unused edge merges. Otherwise the shortest that touches a smallest cluster does.
 *
 * Edge e has the ends 2e and 2e + 1. Each cluster keeps its ends in a skew heap whose top is an
 * unused one, and stands under that end in a heap by size. O(n log n). Ties follow the tree's
 * order.
 */
#include "linkage/genie.h"

#include "base/heap.h"
#include "base/union_find.h"
#include "linkage/gini.h"

enum { NONE = INT32_MAX, MERGES_PER_REPORT = 4096 };

typedef struct {
    int32_t left, right;
} end_node;

typedef struct {
    double size;
    int32_t first_end;
} cluster;

typedef struct {
    const fc_edges *tree;
    end_node *ends;
    bool *used; /* by edge */
    fc_parent *parents;
    cluster *clusters; /* by root */
    fc_heap by_size;
    fc_gini gini;
} genie;

static int32_t meld(end_node *ends, int32_t a, int32_t b) {
    int32_t top, *link = &top;
    while (a != NONE && b != NONE) {
        const int32_t least = *link = FC_MIN(a, b);
        b = FC_MAX(a, b);
        a = ends[least].right;
        ends[least].right = ends[least].left;
        link = &ends[least].left;
    }
    *link = FC_MIN(a, b);
    return top;
}

static fc_status start(fc_run *run, genie *g, const double *weights) {
    const int64_t n = g->tree->n_rows;
    FC_NEW(run, g->ends, 2 * n);
    FC_NEW_ZEROED(run, g->used, n);
    FC_NEW(run, g->clusters, n);
    FC_TRY(fc_union_find_init(run, &g->parents, n));
    FC_TRY(fc_heap_init(run, &g->by_size, (int32_t)(2 * n)));
    for (int64_t row = 0; row < n; row++)
        g->clusters[row] = (cluster){weights ? weights[row] : 1, NONE};
    for (int32_t end = (int32_t)(2 * g->tree->count); end--;) {
        const fc_edge edge = g->tree->list[end / 2];
        cluster *c = &g->clusters[end % 2 ? edge.high_row : edge.low_row];
        g->ends[end] = (end_node){c->first_end, NONE};
        c->first_end = end;
        if (end % MERGES_PER_REPORT == 0)
            FC_TRY(fc_check(run));
    }
    for (int64_t row = 0; row < n; row++) {
        fc_heap_set(&g->by_size, g->clusters[row].first_end, g->clusters[row].size);
        FC_TRY(fc_gini_add(run, &g->gini, g->clusters[row].size, 1));
        if (row % MERGES_PER_REPORT == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

static fc_status merge(fc_run *run, genie *g, int64_t edge) {
    const int32_t roots[2] = {fc_find(g->parents, g->tree->list[edge].low_row),
                              fc_find(g->parents, g->tree->list[edge].high_row)};
    cluster merged = {0, NONE};
    g->used[edge] = true;
    for (int side = 0; side < 2; side++) {
        const cluster part = g->clusters[roots[side]];
        fc_heap_remove(&g->by_size, part.first_end);
        FC_TRY(fc_gini_add(run, &g->gini, part.size, -1));
        merged =
            (cluster){merged.size + part.size, meld(g->ends, merged.first_end, part.first_end)};
    }
    for (int32_t top; (top = merged.first_end) != NONE && g->used[top / 2];)
        merged.first_end = meld(g->ends, g->ends[top].left, g->ends[top].right);
    fc_unite(g->parents, roots[0], roots[1]);
    g->clusters[FC_MIN(roots[0], roots[1])] = merged;
    if (merged.first_end != NONE)
        fc_heap_set(&g->by_size, merged.first_end, merged.size);
    return fc_gini_add(run, &g->gini, merged.size, 1);
}

fc_status fc_genie(fc_run *run, const fc_edges *tree, const double *weights, double threshold,
                   fc_edges *merges) {
    genie g = {.tree = tree};
    if (!tree->count)
        return FC_OK;
    FC_TRY(start(run, &g, weights));
    for (int64_t step = 1, shortest = 0; step <= tree->count; step++) {
        while (g.used[shortest])
            shortest++;
        const bool is_unequal = threshold < 1 && fc_gini_index(&g.gini) > threshold;
        const int64_t edge = is_unequal ? g.by_size.entries[0].id / 2 : shortest;
        merges->list[merges->count++] = tree->list[edge];
        FC_TRY(merge(run, &g, edge));
        if (step % MERGES_PER_REPORT == 0)
            FC_TRY(fc_advance(run, MERGES_PER_REPORT));
    }
    fc_heap_free(run, &g.by_size);
    FC_FREE_ALL(run, g.ends, g.used, (void *)g.parents, g.clusters, g.gini.nodes);
    return fc_advance(run, tree->count % MERGES_PER_REPORT);
}
