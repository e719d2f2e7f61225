/* Partition crossover, as Whitley, Hains and Howe (2009) have it for tours. Clusters that share a
 * row form regions, and each region may take either labelling without touching another's cost. A
 * region that gains centres is paid for by others that give some up, the cheapest first.
 * Cost: O(n + k) time and O(k) memory. Ties go to the region with the first cluster. */
#include "centers/crossing.h"

#include <stdlib.h>

#include "base/sort.h"
#include "base/union_find.h"

/* What taking the second labelling would change. */
typedef struct {
    double cost;
    int32_t centers;
    bool is_taken;
} region;

/* Takes the first few givers and takers whose centres cancel, at the least cost. */
static fc_status trade(fc_run *run, region *regions, int32_t count) {
    uint64_t *keys;
    int32_t *order, n_trading = 0;
    FC_NEW(run, keys, count);
    FC_NEW(run, order, count);
    for (int32_t r = 0; r < count; r++)
        if (regions[r].centers) {
            keys[n_trading] = fc_key_of_double(regions[r].cost / abs(regions[r].centers));
            order[n_trading++] = r;
        }
    FC_TRY(fc_sort_by_key(run, keys, order, n_trading));
    int32_t next[2] = {0, 0}, ends[2] = {0, 0}, balance = 0; /* of givers, and of takers */
    for (double cost = 0, least = 0;;) {
        const bool takes = balance <= 0;
        while (next[takes] < n_trading && (regions[order[next[takes]]].centers > 0) != takes)
            next[takes]++;
        if (next[takes] == n_trading)
            break;
        const region *r = &regions[order[next[takes]++]];
        cost += r->cost, balance += r->centers;
        if (!balance && cost < least)
            least = cost, ends[0] = next[0], ends[1] = next[1];
    }
    for (int32_t i = 0; i < n_trading; i++)
        regions[order[i]].is_taken = i < ends[regions[order[i]].centers > 0];
    FC_FREE_ALL(run, keys, order);
    return FC_OK;
}

fc_status fc_cross(fc_run *run, int64_t n_rows, int32_t k, const int32_t *const labels[2],
                   const double *const errors[2], bool *chosen, double *change) {
    fc_parent *parents;
    region *regions;
    int32_t *partners; /* by the first's cluster: one more than the last that it was joined to */
    FC_TRY(fc_union_find_init(run, &parents, 2 * k));
    FC_NEW_ZEROED(run, regions, 2 * k);
    FC_NEW_ZEROED(run, partners, k);
    for (int64_t i = 0; i < n_rows; i++)
        if (partners[labels[0][i]] != labels[1][i] + 1) {
            partners[labels[0][i]] = labels[1][i] + 1;
            fc_unite(parents, labels[0][i], k + labels[1][i]);
        }
    for (int32_t c = 0; c < 2 * k; c++) {
        region *r = &regions[fc_find(parents, c)];
        r->cost += c < k ? -errors[0][c] : errors[1][c - k];
        r->centers += c < k ? -1 : 1;
        r->is_taken = r->cost < 0 && !r->centers;
    }
    FC_TRY(trade(run, regions, 2 * k));
    *change = 0;
    for (int32_t c = 0; c < 2 * k; c++) {
        chosen[c] = regions[fc_find(parents, c)].is_taken == (c >= k);
        *change += regions[c].is_taken ? regions[c].cost : 0;
    }
    FC_FREE_ALL(run, (void *)parents, regions, partners);
    return FC_OK;
}
