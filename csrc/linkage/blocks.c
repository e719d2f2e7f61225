/* Rows are split into blocks along their spanning tree, and each block is clustered on a small
 * matrix of its own, in parallel.
 *
 * That is exact as long as a pair merges only if both are closer to each other than they can be to
 * anything outside the block. The bound is each row's distance to the nearest row outside, joined
 * as distances are. The clusters that remain go into one matrix, which is far smaller than that of
 * the rows where there are few dimensions or clear clusters. */
#include "linkage/blocks.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/union_find.h"
#include "linkage/triangle.h"
#include "spanning/site_index.h"
#include "spanning/tree.h"

#define LARGE_BLOCK 128
#define CLEAR_GAP 1.25

typedef struct {
    fc_run *run;
    fc_groups whole; /* the space and the method */
    fc_edges *merges;
    fc_sites sites; /* the distinct rows; a site's owner is the lowest row of its block */
    fc_site_index index;
    double *outside; /* by site */

    /* The sites, sorted into sets by `arrange`. */
    int64_t n_sets;
    int32_t *starts, *rows;
    double *weights, *bounds;
    int64_t *n_merged; /* by block */
} blocking;

/* Follows the spanning tree's edges, shortest first, wherever a block stays small enough. Blocks in
 * few dimensions have little surface, so they can be smaller. Nothing is gained by joining two
 * large blocks across a clear gap. */
static fc_status choose_blocks(fc_run *run, blocking *b) {
    const fc_space *space = b->whole.space;
    int64_t n = space->n_rows, largest = n / (fc_dimensions(space) <= FC_FEW_COLUMNS ? 16 : 4);
    fc_edges edges;
    fc_parent *parents;
    struct {
        int32_t size;
        double height;
    } *blocks;
    FC_TRY(fc_edges_init(run, &edges, n));
    FC_TRY(fc_spanning_tree(run, space, &edges));
    FC_TRY(fc_union_find_init(run, &parents, n));
    FC_NEW_ZEROED(run, blocks, n);
    for (int64_t site = 0; site < b->sites.count; site++)
        blocks[b->sites.rows[site]].size = 1;
    for (const fc_edge *edge = edges.list; edge < edges.list + edges.count; edge++) {
        int32_t low = fc_find(parents, edge->low_row), high = fc_find(parents, edge->high_row);
        int32_t size = blocks[low].size + blocks[high].size;
        double height = edge->length;
        bool apart = FC_MIN(blocks[low].size, blocks[high].size) >= LARGE_BLOCK &&
                     height > CLEAR_GAP * FC_MAX(blocks[low].height, blocks[high].height);
        if (size <= largest && !apart && fc_unite(parents, low, high))
            blocks[FC_MIN(low, high)].size = size, blocks[FC_MIN(low, high)].height = height;
    }
    for (int64_t site = 0; site < b->sites.count; site++)
        b->sites.owners[site] = fc_find(parents, b->sites.rows[site]);
    FC_FREE_ALL(run, edges.list, (void *)parents, blocks);
    return FC_OK;
}

static fc_status look_outside(void *context, int64_t begin, int64_t end, int worker) {
    blocking *b = context;
    for (const fc_site_leaf *leaf = b->index.leaves + begin; leaf < b->index.leaves + end; leaf++) {
        fc_site_query queries[FC_LEAF_SITES];
        int count = fc_count_bits(leaf->live);
        for (int q = 0; q < count; q++)
            queries[q] = fc_query_of_site(&b->sites, leaf->sites[q], INFINITY);
        FC_KERNEL(b->run->isa, fc_site_search)(&b->index, queries, count, worker);
        for (int q = 0; q < count; q++)
            b->outside[leaf->sites[q]] =
                queries[q].nearest < 0 ? INFINITY : fc_finish(b->whole.space, queries[q].cost);
    }
    return FC_OK;
}

/* Lists the sites by owner, then by row. */
static fc_status arrange(fc_run *run, blocking *b) {
    int64_t n = b->sites.count;
    uint64_t *keys;
    int32_t *order;
    FC_NEW(run, keys, n);
    FC_NEW(run, order, n);
    for (int32_t site = 0; site < n; site++) {
        keys[site] = (uint64_t)b->sites.owners[site] << 32 | (uint64_t)b->sites.rows[site];
        order[site] = site;
    }
    FC_TRY(fc_sort_by_key(run, keys, order, n));
    b->n_sets = 0;
    for (int32_t i = 0; i < n; i++) {
        if (i == 0 || keys[i] >> 32 != keys[i - 1] >> 32)
            b->starts[b->n_sets++] = i;
        b->rows[i] = b->sites.rows[order[i]];
        b->weights[i] = b->sites.weights[order[i]];
        b->bounds[i] = b->outside[order[i]];
    }
    b->starts[b->n_sets] = (int32_t)n;
    FC_FREE_ALL(run, keys, order);
    return FC_OK;
}

static fc_status merge_block(void *context, int64_t block, int64_t end, int worker) {
    (void)worker;
    const blocking *b = context;
    int64_t start = b->starts[block];
    fc_groups groups = b->whole;
    groups.count = b->starts[end] - start;
    groups.rows = b->rows + start;
    groups.weights = b->weights + start;
    groups.outside = b->bounds + start;
    fc_edges found = {b->merges->list + b->merges->count + start, 0, groups.count};
    if (groups.count > 1)
        FC_TRY(fc_triangle_linkage(b->run, &groups, &found));
    b->n_merged[block] = found.count;
    return FC_OK;
}

static fc_status merge_blocks(fc_run *run, blocking *b) {
    int64_t n_pairs = 0;
    for (const int32_t *start = b->starts; start < b->starts + b->n_sets; start++)
        n_pairs += (int64_t)(start[1] - start[0]) * (start[1] - start[0] + 1) / 2;
    FC_NEW(run, b->n_merged, b->n_sets);
    FC_TRY(fc_stage(run, "merging nearby rows", n_pairs));
    FC_TRY(fc_parallel_for(run, b->n_sets, 1, merge_block, b));
    const fc_edge *found = b->merges->list + b->merges->count;
    for (int64_t block = 0; block < b->n_sets; block++) {
        memmove(b->merges->list + b->merges->count, found + b->starts[block],
                b->n_merged[block] * sizeof *found);
        b->merges->count += b->n_merged[block];
    }
    fc_free(run, b->n_merged);
    return FC_OK;
}

/* Puts a set's heaviest member first, gives each member its share, and returns the weight. */
static double share_out(blocking *b, int64_t set, double *shares) {
    int32_t first = b->starts[set], heaviest = first;
    for (int32_t i = first; i < b->starts[set + 1]; i++)
        heaviest = b->weights[i] > b->weights[heaviest] ? i : heaviest;
    int32_t row = b->rows[heaviest];
    double total = b->weights[heaviest];
    b->rows[heaviest] = b->rows[first], b->weights[heaviest] = b->weights[first];
    b->rows[first] = row;
    for (int32_t i = first + 1; i < b->starts[set + 1]; i++) {
        total += b->weights[i];
        shares[i] = fc_share(b->whole.method, b->weights[i], total);
    }
    return total;
}

static fc_status merge_the_rest(fc_run *run, blocking *b) {
    fc_parent *parents;
    double *heights, *weights, *shares;
    int32_t *lowest;
    FC_TRY(fc_union_find_init(run, &parents, b->merges->n_rows));
    FC_NEW_ZEROED(run, heights, b->merges->n_rows);
    for (const fc_edge *m = b->merges->list; m < b->merges->list + b->merges->count; m++) {
        fc_unite(parents, m->low_row, m->high_row);
        heights[m->low_row] = m->length;
    }
    for (int64_t site = 0; site < b->sites.count; site++)
        b->sites.owners[site] = fc_find(parents, b->sites.rows[site]);
    FC_TRY(arrange(run, b));
    FC_NEW(run, lowest, b->n_sets);
    FC_NEW(run, weights, b->n_sets);
    FC_NEW_ZEROED(run, shares, b->sites.count);
    for (int64_t set = 0; set < b->n_sets; set++) {
        lowest[set] = b->rows[b->starts[set]];
        heights[set] = heights[lowest[set]];
        weights[set] = share_out(b, set, shares);
    }
    fc_groups rest = {b->whole.space,  b->whole.method, b->n_sets,           lowest,
                      weights,         heights,         .starts = b->starts, .members = b->rows,
                      .shares = shares};
    FC_TRY(fc_triangle_linkage(run, &rest, b->merges));
    FC_FREE_ALL(run, (void *)parents, heights, weights, shares, lowest);
    return FC_OK;
}

fc_status fc_linkage_by_blocks(fc_run *run, const fc_space *space, const double *weights,
                               fc_linkage_method method, fc_edges *merges) {
    blocking b = {run,
                  {space, .method = method},
                  merges,
                  .index = {.sites = &b.sites, .metric = fc_sums_squares(space) ? NULL : space}};
    FC_TRY(fc_sites_of_rows(run, space, weights, &b.sites, merges));
    FC_TRY(fc_site_index_build(run, &b.index, true));
    FC_TRY(choose_blocks(run, &b));
    FC_TRY(fc_site_index_update_owners(run, &b.index));
    FC_NEW(run, b.outside, b.sites.count);
    FC_TRY(fc_parallel_for(run, b.index.n_leaves, fc_leaves_per_task(&b.index), look_outside, &b));
    fc_site_index_free(run, &b.index);
    FC_NEW(run, b.starts, b.sites.count + 1);
    FC_NEW(run, b.rows, b.sites.count);
    FC_NEW(run, b.weights, b.sites.count);
    FC_NEW(run, b.bounds, b.sites.count);
    FC_TRY(arrange(run, &b));
    FC_TRY(merge_blocks(run, &b));
    FC_TRY(merge_the_rest(run, &b));
    fc_sites_free(run, &b.sites);
    FC_FREE_ALL(run, b.outside, b.starts, b.rows, b.weights, b.bounds);
    return FC_OK;
}
