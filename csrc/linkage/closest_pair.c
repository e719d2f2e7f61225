/* A heap of nearest neighbours that are searched again only when they reach the top (Muellner,
 * "Modern hierarchical, agglomerative clustering algorithms", 2011).
 *
 * Invariant: every pair costs at least the key of whichever of the two searched last. So a top
 * entry whose neighbour has not changed is the closest pair, even where a merge can bring clusters
 * closer. A merge costs about three searches. Equal keys: the cluster with the lower row first. */
#include "linkage/closest_pair.h"

#include <math.h>

#include "base/pages.h"

enum { SEARCHES_PER_CHECK = 16, MANY_SITES = 256, CELLS_PER_TASK = 1 << 20 };
enum { ROWS_PER_CHECK = 1 << 16 };

fc_status fc_pairs_init_with(fc_run *run, fc_pairs *pairs, const fc_sites *sites,
                             fc_cluster_search *search, void *context) {
    *pairs = (fc_pairs){.sites = sites, .search = search, .context = context};
    FC_NEW(run, pairs->neighbors, sites->count);
    FC_NEW_ZEROED(run, pairs->changed, sites->count);
    FC_TOUCH(run, pairs->neighbors, sites->count);
    for (int64_t site = 0; site < sites->count; site++)
        pairs->neighbors[site] = (fc_nearest_cluster){0, -1, 0};
    return FC_OK;
}

fc_status fc_pairs_init(fc_run *run, fc_pairs *pairs, fc_site_index *index) {
    FC_TRY(fc_pairs_init_with(run, pairs, index->sites, NULL, NULL));
    pairs->index = index;
    return FC_OK;
}

void fc_pairs_free(fc_run *run, fc_pairs *pairs) {
    FC_FREE_ALL(run, pairs->neighbors, pairs->changed, pairs->ranks, pairs->ranked);
    fc_tournament_free(run, &pairs->heap);
}

typedef struct {
    fc_run *run;
    fc_pairs *pairs;
    atomic_bool *wanted;
    _Atomic int64_t n_searches;
    int32_t *listed; /* without a tree */
} refreshing;

FC_INLINE bool needs_search(const refreshing *job, int32_t site) {
    return (!job->wanted || atomic_load_explicit(&job->wanted[site], memory_order_relaxed)) &&
           !fc_is_current(job->pairs, site);
}

static fc_status answer(refreshing *job, fc_site_query *queries, int count, int worker) {
    fc_pairs *pairs = job->pairs;
    FC_KERNEL(job->run->isa, fc_site_search)(pairs->index, queries, count, worker);
    for (fc_site_query *query = queries; query < queries + count; query++)
        pairs->neighbors[query->site] =
            (fc_nearest_cluster){query->cost, query->nearest, pairs->clock};
    atomic_fetch_add_explicit(&job->n_searches, count, memory_order_relaxed);
    return fc_check(job->run);
}

static fc_status refresh_leaves(void *context, int64_t begin, int64_t end, int worker) {
    refreshing *job = context;
    const fc_site_index *index = job->pairs->index;
    fc_site_query queries[FC_LEAF_SITES];
    /* In few dimensions, queries from different leaves have too little in common. */
    const bool leaves_apart = index->sites->n_columns <= FC_FEW_COLUMNS;
    int count = 0;
    for (const fc_site_leaf *leaf = index->leaves + begin; leaf < index->leaves + end; leaf++)
        for (uint32_t lanes = leaf->live; lanes; lanes &= lanes - 1) {
            int32_t site = leaf->sites[fc_lowest_bit(lanes)];
            queries[count] = fc_query_of_site(index->sites, site, INFINITY);
            count += needs_search(job, site);
            if (count == FC_LEAF_SITES || (count && leaves_apart && !(lanes & (lanes - 1)))) {
                FC_TRY(answer(job, queries, count, worker));
                count = 0;
            }
        }
    return answer(job, queries, count, worker);
}

static fc_status search_from_listed(void *context, int64_t begin, int64_t end, int worker) {
    const refreshing *job = context;
    fc_pairs *pairs = job->pairs;
    for (const int32_t *site = job->listed + begin; site < job->listed + end; site++) {
        fc_site_query query = fc_query_of_site(pairs->sites, *site, INFINITY);
        FC_TRY(pairs->search ? pairs->search(job->run, pairs->context, &query, worker)
                             : fc_site_scan_search(job->run, pairs->index->scan, &query, worker));
        pairs->neighbors[*site] = (fc_nearest_cluster){query.cost, query.nearest, pairs->clock};
    }
    return FC_OK;
}

static fc_status recall_listed(void *context, int64_t begin, int64_t end, int worker) {
    const refreshing *job = context;
    fc_pairs *pairs = job->pairs;
    for (const int32_t *site = job->listed + begin; site < job->listed + end; site++) {
        fc_site_query query = fc_query_of_site(pairs->sites, *site, INFINITY);
        bool is_settled;
        FC_TRY(fc_site_scan_recall(job->run, pairs->index->scan, &query, worker, &is_settled));
        if (is_settled)
            pairs->neighbors[*site] = (fc_nearest_cluster){query.cost, query.nearest, pairs->clock};
    }
    return FC_OK;
}

static int64_t list_needy(const refreshing *job, const fc_site_scan *scan) {
    int64_t count = 0;
    for (int64_t i = 0; i < scan->n_live; i++)
        if (needs_search(job, scan->live[i]))
            job->listed[count++] = scan->live[i];
    return count;
}

/* Sites that their shortlists fail get new ones together. */
static fc_status refresh_by_scan(refreshing *job, fc_site_scan *scan, int64_t *n_searches) {
    FC_NEW(job->run, job->listed, scan->n_live);
    int64_t count = *n_searches = list_needy(job, scan);
    FC_TRY(fc_site_scan_prepare(job->run, scan, NULL, 0));
    FC_TRY(fc_parallel_for(job->run, count, 4 + count / 256, recall_listed, job));
    count = list_needy(job, scan);
    FC_TRY(fc_site_scan_prepare(job->run, scan, job->listed, count));
    FC_TRY(fc_parallel_for(job->run, count, 1 + count / 256, search_from_listed, job));
    fc_free(job->run, job->listed);
    return FC_OK;
}

static fc_status refresh_by_search(refreshing *job, int64_t *n_searches) {
    const fc_sites *sites = job->pairs->sites;
    int64_t count = 0;
    FC_NEW(job->run, job->listed, sites->count);
    for (int32_t site = 0; site < sites->count; site++)
        if (sites->owners[site] >= 0 && needs_search(job, site))
            job->listed[count++] = site;
    FC_TRY(
        fc_parallel_for(job->run, *n_searches = count, 2 + count / 256, search_from_listed, job));
    fc_free(job->run, job->listed);
    return FC_OK;
}

static fc_status search_flat_from_listed(void *context, int64_t begin, int64_t end, int worker) {
    const refreshing *job = context;
    fc_pairs *pairs = job->pairs;
    for (; begin < end; begin += FC_FLAT_APART) {
        const int32_t *sites = job->listed + begin;
        const int count = (int)FC_MIN(FC_FLAT_APART, end - begin);
        fc_site_query queries[FC_FLAT_APART];
        for (int i = 0; i < count; i++)
            queries[i] = fc_query_of_site(pairs->sites, sites[i], INFINITY);
        FC_KERNEL(job->run->dots_isa, fc_flat_search_each)(pairs->flat, sites, count, queries,
                                                           worker);
        for (int i = 0; i < count; i++)
            pairs->neighbors[sites[i]] =
                (fc_nearest_cluster){queries[i].cost, queries[i].nearest, pairs->clock};
    }
    return FC_OK;
}

/* In the order of the blocks, so that those which share a pass lie close together. */
static fc_status refresh_flat(refreshing *job, fc_flat_index *flat, int64_t *n_searches) {
    int64_t count = 0;
    fc_flat_cut_if_sparse(job->run, flat);
    FC_NEW(job->run, job->listed, flat->n_live);
    for (const int32_t *site = flat->site_at; site < flat->site_at + flat->n_cut; site++)
        if (flat->sites->owners[*site] >= 0 && needs_search(job, *site))
            job->listed[count++] = *site;
    const int64_t grain =
        FC_FLAT_APART *
        (1 + CELLS_PER_TASK / (flat->n_cut * flat->sites->n_columns * FC_FLAT_APART));
    FC_TRY(fc_parallel_for(job->run, *n_searches = count, grain, search_flat_from_listed, job));
    fc_free(job->run, job->listed);
    return FC_OK;
}

fc_status fc_pairs_refresh(fc_run *run, fc_pairs *pairs, atomic_bool *wanted, int64_t *n_searches) {
    const fc_site_index *index = pairs->index;
    refreshing job = {run, pairs, wanted, 0, NULL};
    if (pairs->flat)
        return refresh_flat(&job, pairs->flat, n_searches);
    if (!index)
        return refresh_by_search(&job, n_searches);
    if (index->scan)
        return refresh_by_scan(&job, index->scan, n_searches);
    /* With few searches to do, a task takes enough leaves to fill half a group. */
    int64_t grain = FC_MAX(fc_leaves_per_task(index), index->n_built / (2 * *n_searches + 1));
    FC_TRY(fc_parallel_for(run, index->n_leaves, grain, refresh_leaves, &job));
    *n_searches = job.n_searches;
    return FC_OK;
}

/* Copies and earlier merges can leave far fewer clusters than rows. */
static fc_status rank_clusters(fc_run *run, fc_pairs *pairs, int64_t n_rows, int32_t *count) {
    const fc_sites *sites = pairs->sites;
    FC_NEW_ZEROED(run, pairs->ranked, n_rows); /* at first by row: its cluster plus 1 */
    for (int64_t site = 0; site < sites->count; site++) {
        if (site % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
        if (sites->owners[site] >= 0)
            pairs->ranked[sites->rows[sites->owners[site]]] = sites->owners[site] + 1;
    }
    *count = 0;
    for (int64_t row = 0; row < n_rows; row++) {
        const int32_t cluster = pairs->ranked[row] - 1;
        pairs->ranked[*count] = cluster;
        *count += cluster >= 0;
    }
    return FC_OK;
}

fc_status fc_pairs_start_heap(fc_run *run, fc_pairs *pairs, int64_t n_rows) {
    int32_t count;
    FC_TRY(rank_clusters(run, pairs, n_rows, &count));
    FC_TRY(fc_tournament_init(run, &pairs->heap, count));
    FC_NEW(run, pairs->ranks, pairs->sites->count);
    pairs->newest = -1;
    for (int32_t rank = 0; rank < count; rank++) {
        if (rank % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
        pairs->ranks[pairs->ranked[rank]] = rank;
        fc_tournament_enter(&pairs->heap, rank, pairs->neighbors[pairs->ranked[rank]].cost);
    }
    return fc_tournament_play(run, &pairs->heap);
}

static fc_status search_index(fc_run *run, fc_pairs *pairs, fc_site_query *found) {
    const int32_t cluster = found->site;
    const fc_sites *sites = pairs->sites;
    fc_site_scan *scan = pairs->index->scan;
    if (scan)
        FC_TRY(fc_site_scan_prepare(run, scan, NULL, 0));
    int32_t site = pairs->first_site ? pairs->first_site[cluster] : cluster;
    for (; site >= 0; site = pairs->next_site ? pairs->next_site[site] : -1) {
        fc_site_query query = fc_query_of_site(sites, site, found->cost);
        query.nearest = found->nearest;
        if (scan)
            FC_TRY(fc_site_scan_search(run, scan, &query, 0));
        else
            FC_KERNEL(run->isa, fc_site_search)(pairs->index, &query, 1, 0);
        *found = query;
        if (++pairs->n_searches % SEARCHES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

static fc_status search_flat(fc_run *run, fc_pairs *pairs, fc_site_query *found) {
    const bool may_be_long = pairs->sites->weights[found->site] > MANY_SITES;
    if (pairs->first_site)
        found->site = pairs->first_site[found->site];
    fc_flat_cut_if_sparse(run, pairs->flat);
    FC_KERNEL(run->dots_isa, fc_flat_search)(pairs->flat, pairs->next_site, found, 0);
    return may_be_long || ++pairs->n_searches % (2 * SEARCHES_PER_CHECK) == 0 ? fc_check(run)
                                                                              : FC_OK;
}

static fc_status search_cluster(fc_run *run, fc_pairs *pairs, int32_t cluster) {
    const fc_sites *sites = pairs->sites;
    fc_site_query found = fc_query_of_site(sites, cluster, INFINITY);
    FC_TRY(pairs->flat    ? search_flat(run, pairs, &found)
           : pairs->index ? search_index(run, pairs, &found)
                          : pairs->search(run, pairs->context, &found, 0));
    pairs->neighbors[cluster] =
        (fc_nearest_cluster){found.cost, sites->owners[found.nearest], pairs->clock};
    fc_tournament_set(&pairs->heap, pairs->ranks[cluster], found.cost);
    return FC_OK;
}

fc_status fc_pairs_closest(fc_run *run, fc_pairs *pairs, int32_t *kept, int32_t *joining,
                           double *cost) {
    if (pairs->index)
        FC_TRY(fc_site_index_rebuild_if_sparse(run, pairs->index));
    int32_t top = pairs->newest;
    if (top >= 0 && pairs->changed[top] != UINT32_MAX)
        FC_TRY(search_cluster(run, pairs, top));
    pairs->newest = -1;
    while (!fc_is_current(pairs, top = pairs->ranked[fc_tournament_winner(&pairs->heap)]))
        FC_TRY(search_cluster(run, pairs, top));
    int32_t other = pairs->neighbors[top].nearest;
    *kept = fc_site_outweighs(pairs->sites, top, other) ? top : other;
    *joining = *kept == top ? other : top;
    *cost = pairs->neighbors[top].cost;
    return FC_OK;
}

void fc_pairs_remove(fc_pairs *pairs, int32_t cluster) {
    pairs->changed[cluster] = UINT32_MAX;
    if (pairs->ranks)
        fc_tournament_remove(&pairs->heap, pairs->ranks[cluster]);
}

void fc_pairs_merged(fc_pairs *pairs, int32_t kept, int32_t joining) {
    pairs->changed[kept] = ++pairs->clock;
    pairs->neighbors[kept] = (fc_nearest_cluster){0, -1, 0};
    pairs->newest = kept;
    fc_pairs_remove(pairs, joining);
}
