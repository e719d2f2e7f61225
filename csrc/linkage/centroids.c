/* Ward (1963), centroid and median linkage, with one site at the centre of each cluster.
 *
 * A Ward merge never brings clusters closer, so all pairs of mutual nearest neighbours can merge at
 * once, in parallel rounds, and be sorted afterwards. Where rounds achieve little, as on a chain
 * of growing gaps, and always for the other two, the closest pair merges one at a time. Either
 * way there are a few searches for each row. Ties go to the lowest row. */
#include "linkage/centroids.h"

#include <math.h>
#include <string.h>

#include "linkage/closest_pair.h"
#include "linkage/flat_index.h"
#include "linkage/gap_table.h"

enum { SEARCHES_PER_MERGE = 12, CLUSTERS_PER_MERGE = 256, MERGES_PER_REPORT = 256 };
enum { FLAT_FROM_COLUMNS = 8 };

typedef struct {
    fc_linkage_method method;
    fc_sites sites;
    fc_isa isa;
    int64_t n_live;
    /* One of these three finds neighbours. */
    fc_flat_index flat;
    fc_site_index index;
    fc_gap_table table;
    fc_blended_pair *waiting; /* merges that the table has yet to take in */
    double *costs;            /* of those */
    int64_t n_waiting;
    double total_weight;
    float *lightness; /* Ward with a table: the total weight over each cluster's */
    fc_pairs pairs;
    double *heights; /* Ward only: of each cluster's last merge */
    /* Ward only, or NULL for all: whether a cluster is new, or is some cluster's neighbour. */
    atomic_bool *wanted;
    uint32_t *leaders; /* by leaf, or run of as many sites: the lower sites of mutual pairs */
    fc_edges *merges;
} clustering;

static double measure(void *context, int32_t from, int32_t to) {
    const clustering *c = context;
    const fc_site_query a = fc_query_of_site(&c->sites, from, 0),
                        b = fc_query_of_site(&c->sites, to, 0);
    const uint32_t *moved = c->pairs.changed; /* offsets of 0 change no bit, and need not be read */
    const double square =
        FC_KERNEL(c->isa, fc_wide_gap)(a.anchor, moved[from] ? a.offset : NULL, b.anchor,
                                       moved[to] ? b.offset : NULL, c->sites.n_columns);
    return c->index.ward ? square * fc_ward_factor(c->sites.weights[from], c->sites.weights[to])
                         : square;
}

static fc_status search_table(fc_run *run, void *context, fc_site_query *query, int worker) {
    const clustering *c = context;
    const fc_table_search how = {&c->sites, measure, context, c->lightness ? c->total_weight : 1,
                                 worker};
    const float least =
        FC_KERNEL(run->isa, fc_score_line)(&c->table, fc_gap_line(&c->table, query->site),
                                           c->lightness ? c->lightness[query->site] : 0,
                                           c->lightness, fc_table_scores(&c->table, worker));
    FC_TRY(fc_table_settle(run, &c->table, &how, least, query));
    return fc_check(run);
}

static void set_lightness(const clustering *c, int32_t site) {
    const double lightness = c->total_weight / c->sites.weights[site];
    c->lightness[site] = lightness < 1e38 ? (float)lightness : INFINITY;
}

static fc_status open_search(fc_run *run, clustering *c) {
    FC_TRY(fc_gap_table_open(run, &c->table, &c->sites, 0, fc_bytes_left(run) / 2));
    if (!c->table.cells && c->sites.n_columns >= FLAT_FROM_COLUMNS && fc_flat_pays(&c->sites)) {
        FC_NEW_ZEROED(run, c->sites.offsets, c->sites.count * c->sites.n_columns);
        FC_TRY(fc_flat_open(run, &c->flat, &c->sites, c->index.ward));
        if (c->flat.sites) {
            FC_TRY(fc_pairs_init_with(run, &c->pairs, &c->sites, NULL, NULL));
            c->pairs.flat = &c->flat;
            return FC_OK;
        }
        fc_free(run, c->sites.offsets);
        c->sites.offsets = NULL;
    }
    if (!c->table.cells) {
        FC_TRY(fc_site_index_build(run, &c->index, true));
        return fc_pairs_init(run, &c->pairs, &c->index);
    }
    FC_NEW(run, c->waiting, c->sites.count / 2);
    FC_NEW(run, c->costs, c->sites.count / 2);
    if (c->index.ward) {
        FC_NEW_ZEROED(run, c->lightness, c->table.stride);
        for (int32_t site = 0; site < c->sites.count; site++)
            c->total_weight += c->sites.weights[site];
        for (int32_t site = 0; site < c->sites.count; site++)
            set_lightness(c, site);
    }
    return fc_pairs_init_with(run, &c->pairs, &c->sites, search_table, c);
}

static fc_status move_centres(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    clustering *c = context;
    const double *weights = c->sites.weights;
    for (int64_t i = begin; i < end; i++) {
        const int32_t kept = c->waiting[i].kept, joining = c->waiting[i].joining;
        const double factor = c->lightness ? fc_ward_factor(weights[kept], weights[joining]) : 1;
        fc_merge_centres(&c->sites, c->method, kept, joining);
        c->waiting[i].blend = fc_blend_of(&c->table, weights[joining] / weights[kept],
                                          (c->costs[i] + 1e-300) / factor);
        c->sites.owners[joining] = -1;
        if (c->lightness)
            set_lightness(c, kept);
    }
    return FC_OK;
}

/* Before the next search. */
static fc_status finish_merges(fc_run *run, clustering *c) {
    const int64_t count = c->n_waiting;
    if (!count)
        return FC_OK;
    c->n_waiting = 0;
    FC_TRY(fc_parallel_for(run, count, 2 + count / 32, move_centres, c));
    return fc_gap_table_merge(run, &c->table, c->waiting, count);
}

static fc_status merge_sites(fc_run *run, clustering *c, int32_t kept, int32_t joining,
                             double cost) {
    c->n_live--;
    if (c->table.cells) {
        c->waiting[c->n_waiting] = (fc_blended_pair){.kept = kept, .joining = joining};
        c->costs[c->n_waiting++] = cost;
        return FC_OK;
    }
    fc_merge_centres(&c->sites, c->method, kept, joining);
    if (c->flat.sites) {
        fc_flat_remove(&c->flat, joining);
        FC_KERNEL(run->dots_isa, fc_flat_update)(&c->flat, kept);
        return FC_OK;
    }
    fc_site_index_remove(&c->index, joining);
    if (c->index.scan) {
        const double share = c->sites.weights[joining] / c->sites.weights[kept];
        return fc_site_scan_merge(run, c->index.scan, kept, joining, share, cost);
    }
    fc_site_index_update(&c->index, kept);
    return FC_OK;
}

static fc_status merge(fc_run *run, clustering *c, int32_t kept, int32_t joining, double cost) {
    double height = fc_height_of(c->method, cost);
    if (c->index.ward) {
        /* Rounding must not sort a merge before those that it builds on. */
        double below = FC_MAX(c->heights[kept], c->heights[joining]);
        height = c->heights[kept] = FC_MAX(height, below);
    }
    fc_edges_add(c->merges, c->sites.rows[kept], c->sites.rows[joining], height);
    FC_TRY(merge_sites(run, c, kept, joining, cost));
    fc_pairs_merged(&c->pairs, kept, joining);
    return c->merges->count % MERGES_PER_REPORT ? FC_OK : fc_advance(run, MERGES_PER_REPORT);
}

FC_INLINE int64_t count_leaves(const clustering *c) {
    return !c->pairs.index ? fc_ceil_div(c->sites.count, FC_LEAF_SITES) : c->index.n_leaves;
}

FC_INLINE int32_t site_in(const clustering *c, int64_t leaf, uint32_t lanes) {
    const int lane = fc_lowest_bit(lanes);
    return !c->pairs.index ? (int32_t)(leaf * FC_LEAF_SITES + lane)
                           : c->index.leaves[leaf].sites[lane];
}

FC_INLINE uint32_t live_lanes(const clustering *c, int64_t leaf) {
    if (c->pairs.index)
        return c->index.leaves[leaf].live;
    uint32_t lanes = 0;
    const int64_t first = leaf * FC_LEAF_SITES,
                  count = FC_MIN(FC_LEAF_SITES, c->sites.count - first);
    for (int64_t lane = 0; lane < count; lane++)
        lanes |= (uint32_t)(c->sites.owners[first + lane] >= 0) << lane;
    return lanes;
}

static fc_status find_mutual_neighbors(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const clustering *c = context;
    const fc_nearest_cluster *neighbors = c->pairs.neighbors;
    for (int64_t number = begin; number < end; number++) {
        uint32_t leaders = 0;
        for (uint32_t lanes = live_lanes(c, number); lanes; lanes &= lanes - 1) {
            int32_t site = site_in(c, number, lanes), other = neighbors[site].nearest;
            if (c->wanted && !fc_is_current(&c->pairs, site))
                continue;
            if (c->wanted)
                atomic_store_explicit(&c->wanted[other], true, memory_order_relaxed);
            bool leads = (site < other) & (neighbors[other].nearest == site) &
                         (c->pairs.changed[site] <= neighbors[other].searched);
            leaders |= (uint32_t)leads << fc_lowest_bit(lanes);
        }
        c->leaders[number] = leaders;
    }
    return FC_OK;
}

static fc_status merge_mutual_neighbors(fc_run *run, clustering *c) {
    int64_t first = c->merges->count;
    if (c->wanted)
        memset((void *)c->wanted, 0, c->sites.count * sizeof *c->wanted);
    FC_TRY(fc_parallel_for(run, count_leaves(c), 64, find_mutual_neighbors, c));
    for (int64_t number = 0; number < count_leaves(c); number++)
        for (uint32_t lanes = c->leaders[number]; lanes; lanes &= lanes - 1) {
            int32_t site = site_in(c, number, lanes);
            fc_nearest_cluster neighbor = c->pairs.neighbors[site];
            int32_t other = neighbor.nearest;
            int32_t kept = fc_site_outweighs(&c->sites, site, other) ? site : other;
            FC_TRY(merge(run, c, kept, kept == site ? other : site, neighbor.cost));
        }
    FC_TRY(finish_merges(run, c));
    /* Else the order of tied merges would follow the shape of the tree. */
    return fc_edges_sort(run, c->merges, first, FC_BY_ROWS);
}

/* Leaving out searches that no chain of neighbours leads to takes more rounds, so it pays only
 * where searches are dear. */
static fc_status merge_in_rounds(fc_run *run, clustering *c) {
    int64_t n = c->sites.count, searches_left = 2 * n, n_searches = n, n_merged;
    const int64_t clusters_per_merge = FC_MAX(CLUSTERS_PER_MERGE, 16 * c->sites.n_columns);
    FC_NEW(run, c->leaders, count_leaves(c));
    if (c->sites.n_columns > FC_FEW_COLUMNS)
        FC_NEW(run, c->wanted, n);
    do {
        int64_t before = c->n_live;
        if (c->pairs.index)
            FC_TRY(fc_site_index_rebuild_if_sparse(run, &c->index));
        FC_TRY(fc_pairs_refresh(run, &c->pairs, before < n ? c->wanted : NULL, &n_searches));
        FC_TRY(merge_mutual_neighbors(run, c));
        n_merged = before - c->n_live;
        searches_left += SEARCHES_PER_MERGE * n_merged - n_searches;
    } while (c->n_live > 1 && searches_left > 0 && n_merged * clusters_per_merge >= c->n_live);
    FC_FREE_ALL(run, c->leaders, (void *)c->wanted);
    return FC_OK;
}

static fc_status merge_one_at_a_time(fc_run *run, clustering *c) {
    int64_t n_searches = c->sites.count;
    if (!c->index.ward)
        FC_TRY(fc_pairs_refresh(run, &c->pairs, NULL, &n_searches));
    FC_TRY(fc_pairs_start_heap(run, &c->pairs, c->merges->n_rows));
    while (c->n_live > 1) {
        int32_t kept, joining;
        double cost;
        FC_TRY(fc_pairs_closest(run, &c->pairs, &kept, &joining, &cost));
        FC_TRY(merge(run, c, kept, joining, cost));
        FC_TRY(finish_merges(run, c));
    }
    return FC_OK;
}

fc_status fc_centroid_linkage(fc_run *run, const fc_space *space, const double *weights,
                              fc_linkage_method method, fc_edges *merges) {
    const bool ward = method == FC_WARD;
    clustering c = {.method = method,
                    .isa = run->isa,
                    .index = {.sites = &c.sites, .ward = ward, .cluster_sites = 1},
                    .merges = merges};
    FC_TRY(fc_stage(run, "merging", space->n_rows - 1));
    FC_TRY(fc_sites_of_rows(run, space, weights, &c.sites, merges));
    FC_TRY(fc_advance(run, merges->count));
    c.n_live = c.sites.count;
    FC_TRY(open_search(run, &c));
    if (!c.sites.offsets)
        FC_NEW_ZEROED(run, c.sites.offsets, c.sites.count * c.sites.n_columns);
    if (ward) {
        FC_NEW_ZEROED(run, c.heights, c.sites.count);
        FC_TRY(merge_in_rounds(run, &c));
    }
    if (c.n_live > 1)
        FC_TRY(merge_one_at_a_time(run, &c));
    FC_FREE_ALL(run, c.heights, c.lightness, c.waiting, c.costs);
    fc_flat_close(run, &c.flat);
    fc_gap_table_close(run, &c.table);
    fc_pairs_free(run, &c.pairs);
    fc_site_index_free(run, &c.index);
    fc_sites_free(run, &c.sites);
    return ward ? fc_edges_sort(run, merges, 0, FC_BY_LENGTH) : FC_OK;
}
