/* Boruvka's minimum spanning tree (1926) on the site index: each round joins every component to its
 * nearest other one, so there are at most log2(n) rounds.
 *
 * A site keeps its nearest outsider while that is still outside, and the distance to it as a lower
 * bound afterwards. It searches only if it could match its component's shortest edge so far. Which
 * sites search depends on timing, but the shortest edge does not. */
#include <math.h>
#include <string.h>

#include "base/union_find.h"
#include "spanning/methods.h"
#include "spanning/site_index.h"

enum { SITES_PER_TASK = 1 << 13 };

/* A component is known by one of its sites, which is the owner of them all. */
typedef struct {
    fc_run *run;
    fc_sites sites;
    fc_site_index index;
    fc_parent *parents;
    int32_t *nearest;       /* by site, or -1 */
    double *costs;          /* by site: to `nearest`, or a lower bound */
    _Atomic double *bounds; /* by component: the length of some edge that leaves it */
    _Atomic int32_t *exits; /* by component: the site of its shortest edge */
    fc_edge *edges;         /* by component: the edge by which it joined another */
    _Atomic int64_t n_components;
} forest;

FC_INLINE double bound_of(const forest *f, int32_t site) {
    return atomic_load_explicit(&f->bounds[f->sites.owners[site]], memory_order_relaxed);
}

/* A lost race only leaves a looser bound. */
FC_INLINE void tighten(forest *f, int32_t site) {
    if (f->costs[site] < bound_of(f, site))
        atomic_store_explicit(&f->bounds[f->sites.owners[site]], f->costs[site],
                              memory_order_relaxed);
}

static fc_status keep_outsiders(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    forest *f = context;
    for (int32_t site = (int32_t)begin; site < end; site++) {
        if (f->nearest[site] < 0)
            continue;
        if (f->sites.owners[f->nearest[site]] == f->sites.owners[site])
            f->nearest[site] = -1;
        else
            tighten(f, site);
    }
    return FC_OK;
}

static fc_status search_leaves(void *context, int64_t begin, int64_t end, int worker) {
    forest *f = context;
    for (int64_t number = begin; number < end; number++) {
        const fc_site_leaf *leaf = &f->index.leaves[number];
        fc_site_query queries[FC_LEAF_SITES];
        int count = 0;
        for (int32_t site = leaf->sites[0], last = site + fc_count_bits(leaf->live); site < last;
             site++) {
            queries[count] = fc_query_of_site(&f->sites, site, bound_of(f, site));
            count += (f->nearest[site] < 0) & (f->costs[site] <= queries[count].cost);
        }
        FC_KERNEL(f->run->isa, fc_site_search)(&f->index, queries, count, worker);
        for (const fc_site_query *query = queries; query < queries + count; query++) {
            f->costs[query->site] = query->cost;
            f->nearest[query->site] = query->nearest;
            tighten(f, query->site);
        }
    }
    return FC_OK;
}

FC_INLINE fc_edge edge_of(const forest *f, int32_t site) {
    return fc_edge_of(f->sites.rows[site], f->sites.rows[f->nearest[site]], f->costs[site]);
}

static fc_status choose_exits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const forest *f = context;
    for (int32_t site = (int32_t)begin; site < end; site++) {
        if ((f->nearest[site] < 0) | (f->costs[site] > bound_of(f, site)))
            continue;
        _Atomic int32_t *exit = &f->exits[f->sites.owners[site]];
        int32_t best = atomic_load_explicit(exit, memory_order_relaxed);
        while ((best < 0 || fc_edge_before(edge_of(f, site), edge_of(f, best))) &&
               !atomic_compare_exchange_weak(exit, &best, site)) {
        }
    }
    return FC_OK;
}

FC_INLINE int32_t exit_of(const forest *f, int32_t component) {
    return atomic_load_explicit(&f->exits[component], memory_order_relaxed);
}

/* The only cycles are two components that chose one edge, and there the lower stays a root. */
static fc_status hook_components(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    forest *f = context;
    int64_t n_hooked = 0;
    for (int32_t component = (int32_t)begin; component < end; component++) {
        if (f->sites.owners[component] != component)
            continue;
        int32_t site = exit_of(f, component), other = f->sites.owners[f->nearest[site]];
        bool stays = (component < other) & (f->nearest[exit_of(f, other)] == site);
        atomic_store_explicit(&f->parents[component], stays ? component : other,
                              memory_order_relaxed);
        f->edges[component] = edge_of(f, site);
        n_hooked += !stays;
    }
    atomic_fetch_sub(&f->n_components, n_hooked);
    return fc_advance(f->run, n_hooked);
}

static fc_status find_owners(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    forest *f = context;
    for (int64_t site = begin; site < end; site++) {
        f->sites.owners[site] = fc_find(f->parents, f->sites.owners[site]);
        atomic_store_explicit(&f->bounds[site], INFINITY, memory_order_relaxed);
        atomic_store_explicit(&f->exits[site], -1, memory_order_relaxed);
    }
    return FC_OK;
}

static fc_status for_all_sites(forest *f, fc_task task) {
    return fc_parallel_for(f->run, f->sites.count, SITES_PER_TASK, task, f);
}

static fc_status plant(fc_run *run, forest *f) {
    int64_t n = f->sites.count;
    f->n_components = n;
    FC_TRY(fc_union_find_init(run, &f->parents, n));
    FC_NEW(run, f->nearest, n);
    FC_NEW_ZEROED(run, f->costs, n);
    FC_NEW(run, f->bounds, n);
    FC_NEW(run, f->exits, n);
    memset(f->nearest, -1, n * sizeof *f->nearest);
    return for_all_sites(f, find_owners);
}

fc_status fc_boruvka(fc_run *run, const fc_space *space, fc_edges *edges) {
    forest f = {run, .index = {.sites = &f.sites, .metric = fc_sums_squares(space) ? NULL : space}};
    FC_TRY(fc_sites_of_rows(run, space, NULL, &f.sites, edges));
    FC_TRY(fc_advance(run, edges->count));
    FC_TRY(fc_site_index_build(run, &f.index, true));
    FC_TRY(plant(run, &f));
    f.edges = edges->list + edges->count;
    while (f.n_components > 1) {
        FC_TRY(fc_parallel_for(run, f.index.n_leaves, fc_leaves_per_task(&f.index), search_leaves,
                               &f));
        FC_TRY(for_all_sites(&f, choose_exits));
        FC_TRY(for_all_sites(&f, hook_components));
        FC_TRY(for_all_sites(&f, find_owners));
        FC_TRY(fc_site_index_update_owners(run, &f.index));
        FC_TRY(for_all_sites(&f, keep_outsiders));
    }
    f.edges[f.sites.owners[0]] = f.edges[f.sites.count - 1]; /* the last component has none */
    edges->count += f.sites.count - 1;
    FC_FREE_ALL(run, (void *)f.parents, f.nearest, f.costs, (void *)f.bounds, (void *)f.exits);
    fc_site_index_free(run, &f.index);
    fc_sites_free(run, &f.sites);
    return FC_OK;
}
