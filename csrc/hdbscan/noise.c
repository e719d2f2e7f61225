/* Kruskal's method over the spanning tree's edges at noise rows, never joining two labels. Equal
 * edges go in the tree's own order (see spanning/order.h), so row numbers decide nothing. */
#include <stdlib.h>

#include "base/union_find.h"
#include "hdbscan/condensed.h"
#include "spanning/order.h"

enum { CHECK_EVERY = 1 << 12 };

typedef struct {
    const fc_space *space;
    fc_edge edge; /* with the plain distance for its length */
} tied_edge;

static int compare_tied(const void *first, const void *second) {
    const tied_edge *a = first, *b = second;
    if (a->edge.length != b->edge.length)
        return a->edge.length < b->edge.length ? -1 : 1;
    return fc_contents_before(a->space, b->edge, a->edge) -
           fc_contents_before(a->space, a->edge, b->edge);
}

static void spread_label(fc_parent *parents, int32_t *labels, fc_edge edge) {
    const int32_t a = fc_find(parents, edge.low_row), b = fc_find(parents, edge.high_row);
    if (labels[a] < 0 || labels[b] < 0)
        atomic_store_explicit(&parents[labels[a] < 0 ? a : b], labels[a] < 0 ? b : a,
                              memory_order_relaxed);
}

fc_status fc_assign_noise(fc_run *run, const fc_space *space, const fc_edges *edges, double limit,
                          int32_t *labels) {
    fc_parent *parents;
    tied_edge *tied;
    int64_t n_tied = 0;
    FC_TRY(fc_union_find_init(run, &parents, edges->n_rows));
    FC_NEW(run, tied, edges->count);
    for (int64_t i = 0; i < edges->count && edges->list[i].length <= limit; i++) {
        const fc_edge edge = edges->list[i];
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
        if (labels[edge.low_row] < 0 || labels[edge.high_row] < 0)
            tied[n_tied++] = (tied_edge){space, edge};
        if (i + 1 < edges->count && edges->list[i + 1].length == edge.length)
            continue;
        if (n_tied > 1) {
            for (tied_edge *t = tied; t < tied + n_tied; t++)
                t->edge.length = fc_distance(space, t->edge.low_row, space, t->edge.high_row);
            qsort(tied, n_tied, sizeof *tied, compare_tied);
        }
        for (int64_t j = 0; j < n_tied; j++)
            spread_label(parents, labels, tied[j].edge);
        n_tied = 0;
    }
    for (int32_t row = 0; row < edges->n_rows; row++)
        labels[row] = labels[fc_find(parents, row)];
    FC_FREE_ALL(run, (void *)parents, tied);
    return FC_OK;
}
