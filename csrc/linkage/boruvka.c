/* Boruvka's minimum spanning tree (1926) on the site index: each round joins every component to its
 * nearest other one, so there are at most log2(n) rounds.
 *
 * A site keeps its nearest outsider while that is still outside, and the distance to it as a lower
 * bound afterwards. It searches only if it could match its component's shortest edge so far. Which
 * sites search depends on timing, but the shortest edge does not. */
#include <math.h>

#include "base/union_find.h"
#include "linkage/single.h"
#include "linkage/site_index.h"

enum { SITES_PER_TASK = 1 << 13 };

/* A site's owner is the lowest site of its component. */
typedef struct {
    fc_run *run;
    fc_sites sites;
    fc_site_index index;
    fc_parent *parents;
    int32_t *nearest;       /* by site, or -1 */
    double *costs;          /* by site: to `nearest`, or a lower bound */
    _Atomic double *bounds; /* by component: the length of some edge that leaves it */
    int32_t *exits;         /* by component: the site of its shortest edge */
    int32_t *components;
    int64_t n_components;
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

static fc_status find_owners(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    forest *f = context;
    int32_t *owners = f->sites.owners;
    for (int64_t site = begin; site < end; site++)
        owners[site] = atomic_load_explicit(&f->parents[owners[site]], memory_order_relaxed);
    return FC_OK;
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

FC_INLINE fc_merge edge_of(const forest *f, int32_t site) {
    return fc_merge_of(f->sites.rows[site], f->sites.rows[f->nearest[site]], f->costs[site]);
}

static fc_status join_components(forest *f, fc_merges *edges) {
    for (int32_t site = 0; site < f->sites.count; site++) {
        if ((f->nearest[site] < 0) | (f->costs[site] > bound_of(f, site)))
            continue;
        int32_t *exit = &f->exits[f->sites.owners[site]];
        if (*exit < 0 || fc_edge_before(edge_of(f, site), edge_of(f, *exit)))
            *exit = site;
    }
    FC_TRY(fc_check(f->run));
    for (int64_t i = 0; i < f->n_components; i++) {
        int32_t site = f->exits[f->components[i]];
        int32_t a = fc_find(f->parents, f->components[i]);
        int32_t b = fc_find(f->parents, f->sites.owners[f->nearest[site]]);
        if (a != b) {
            atomic_store_explicit(&f->parents[FC_MAX(a, b)], FC_MIN(a, b), memory_order_relaxed);
            edges->list[edges->count++] = edge_of(f, site);
        }
    }
    int64_t n_before = f->n_components;
    f->n_components = 0;
    for (int64_t i = 0; i < n_before; i++) {
        int32_t component = f->components[i], root = fc_find(f->parents, component);
        atomic_store_explicit(&f->parents[component], root, memory_order_relaxed);
        atomic_store_explicit(&f->bounds[component], INFINITY, memory_order_relaxed);
        f->exits[component] = -1;
        f->components[f->n_components] = component;
        f->n_components += root == component;
    }
    return fc_advance(f->run, n_before - f->n_components);
}

static fc_status plant(fc_run *run, forest *f) {
    int64_t n = f->n_components = f->sites.count;
    FC_TRY(fc_union_find_init(run, &f->parents, n));
    FC_NEW(run, f->nearest, n);
    FC_NEW_ZEROED(run, f->costs, n);
    FC_NEW(run, f->bounds, n);
    FC_NEW(run, f->exits, n);
    FC_NEW(run, f->components, n);
    for (int32_t site = 0; site < n; site++) {
        f->nearest[site] = f->exits[site] = -1;
        f->components[site] = site;
        atomic_store_explicit(&f->bounds[site], INFINITY, memory_order_relaxed);
    }
    return FC_OK;
}

fc_status fc_boruvka(fc_run *run, const fc_space *space, fc_merges *edges) {
    forest f = {run, .index = {.sites = &f.sites, .metric = fc_sums_squares(space) ? NULL : space}};
    FC_TRY(fc_sites_of_rows(run, space, NULL, &f.sites, edges));
    FC_TRY(fc_advance(run, edges->count));
    FC_TRY(fc_site_index_build(run, &f.index, true));
    FC_TRY(plant(run, &f));
    while (f.n_components > 1) {
        if (f.n_components < f.sites.count) {
            FC_TRY(fc_parallel_for(run, f.sites.count, SITES_PER_TASK, find_owners, &f));
            FC_TRY(fc_site_index_update_owners(run, &f.index));
            FC_TRY(fc_parallel_for(run, f.sites.count, SITES_PER_TASK, keep_outsiders, &f));
        }
        FC_TRY(fc_parallel_for(run, f.index.n_leaves, fc_leaves_per_task(&f.index), search_leaves,
                               &f));
        FC_TRY(join_components(&f, edges));
    }
    FC_FREE_ALL(run, (void *)f.parents, f.nearest, f.costs, (void *)f.bounds, f.exits,
                f.components);
    fc_site_index_free(run, &f.index);
    fc_sites_free(run, &f.sites);
    return FC_OK;
}
