/* Agglomeration on a graph whose edges are contracted as clusters merge.
 *
 * Each edge holds the cost of its two clusters, and belongs to the newer one, whose key in the heap
 * is at most the cost of its edges. A merge takes time in proportion to its clusters' edges. Ties
 * go to the pair whose newer cluster is the oldest, and then to the oldest partner, so that a flat
 * area merges in balanced steps. */
#include "linkage/connected.h"

#include <math.h>

#include "base/grouping.h"
#include "base/heap.h"
#include "linkage/merges.h"
#include "linkage/regions.h"

enum { WORK_PER_REPORT = 1 << 16, EDGES_PER_TASK = 1024 };

/* Edge e has the halves 2e and 2e + 1, one in the list of each of its clusters. */
typedef struct {
    int32_t other; /* the cluster at the far end, or -1 once the edge is gone */
    int32_t next;
} half;

typedef struct {
    int32_t number; /* SciPy's */
    int32_t first_half, best_half;
    int32_t place; /* in `around` during a merge, else -1 */
} node;

typedef struct {
    fc_regions regions;
    bool along_edges;
    int64_t n_edges;
    half *halves;
    double *costs;
    node *nodes;          /* by region */
    int32_t *region_of;   /* by number */
    fc_heap heap;         /* of numbers */
    fc_bordering *around; /* the neighbours of a merging pair */
    int32_t *halves_around;
} contraction;

static void push_half(contraction *c, int32_t region, int32_t h, int32_t other) {
    c->halves[h] = (half){other, c->nodes[region].first_half};
    c->nodes[region].first_half = h;
}

static fc_status measure_edges(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const contraction *c = context;
    for (int64_t e = begin; e < end; e++) {
        const int32_t a = c->halves[2 * e].other, b = c->halves[2 * e + 1].other;
        c->costs[e] = fc_uses_centres(c->regions.method)
                          ? fc_centre_cost(&c->regions, a, b)
                          : fc_distance(c->regions.space, a, c->regions.space, b);
    }
    return FC_OK;
}

static fc_status link_rows(fc_run *run, contraction *c, const fc_connectivity *graph) {
    const int64_t n = c->regions.space->n_rows;
    int64_t *starts;
    int32_t *lower;
    FC_NEW(run, starts, n + 1);
    FC_TRY(
        fc_group_by_row(run, graph->high_rows, graph->low_rows, graph->count, n, starts, &lower));
    FC_NEW(run, c->nodes, n);
    FC_NEW(run, c->halves, 2 * graph->count);
    for (int32_t row = 0; row < n; row++) {
        c->nodes[row] = (node){row, -1, -1, -1};
        for (const int32_t *other = lower + starts[row]; other < lower + starts[row + 1]; other++) {
            const int32_t newest = c->nodes[*other].first_half;
            if (newest >= 0 && c->halves[newest].other == row)
                continue;
            push_half(c, row, (int32_t)(2 * c->n_edges), *other);
            push_half(c, *other, (int32_t)(2 * c->n_edges++ + 1), row);
        }
        if (row % EDGES_PER_TASK == 0)
            FC_TRY(fc_check(run));
    }
    FC_FREE_ALL(run, starts, lower);
    FC_NEW(run, c->costs, c->n_edges);
    return fc_parallel_for(run, c->n_edges, EDGES_PER_TASK, measure_edges, c);
}

/* Gives the region its key, and returns the length of its list. */
static int64_t choose_edge(contraction *c, int32_t region) {
    node *own = &c->nodes[region];
    double least = INFINITY;
    int32_t oldest = own->number;
    int64_t length = 0;
    for (int32_t h = own->first_half; h >= 0; h = c->halves[h].next, length++) {
        const int32_t other = c->halves[h].other;
        if (other < 0 || c->costs[h / 2] > least)
            continue;
        if (c->nodes[other].number < (c->costs[h / 2] < least ? own->number : oldest))
            least = c->costs[h / 2], oldest = c->nodes[other].number, own->best_half = h;
    }
    if (oldest < own->number)
        fc_heap_set(&c->heap, own->number, least);
    else
        fc_heap_remove(&c->heap, own->number);
    return length;
}

/* Lists the pair's neighbours, and keeps one edge to each. */
static int32_t look_around(contraction *c, const int32_t pair[2]) {
    int32_t count = 0;
    for (int side = 0; side < 2; side++)
        for (int32_t h = c->nodes[pair[side]].first_half; h >= 0; h = c->halves[h].next) {
            const int32_t other = c->halves[h].other;
            if (other < 0 || other == pair[!side])
                continue;
            int32_t *place = &c->nodes[other].place;
            if (*place < 0) {
                c->around[ *place = count++] = (fc_bordering){other, {-1, -1}};
                c->halves_around[*place] = h;
            } else {
                c->halves[h ^ 1].other = -1;
            }
            c->around[*place].distances[side] = c->costs[h / 2];
        }
    return count;
}

static fc_status merge(fc_run *run, contraction *c, const int32_t pair[2], int32_t number) {
    fc_regions *regions = &c->regions;
    const fc_linkage_method method = regions->method;
    const int32_t count = look_around(c, pair), kept = pair[0];
    const double *weights = regions->sites.weights;
    const double share = fc_share(method, weights[pair[1]], weights[kept] + weights[pair[1]]);
    for (int side = 0; side < 2 && !fc_uses_centres(method) && !c->along_edges; side++)
        FC_TRY(fc_measure_borderings(run, regions, pair[side], side, c->around, count));
    fc_regions_merge(regions, kept, pair[1]);
    for (int side = 0; side < 2; side++)
        fc_heap_remove(&c->heap, c->nodes[pair[side]].number);
    c->nodes[kept] = (node){number, -1, -1, -1};
    c->region_of[number] = kept;
    for (int32_t i = 0; i < count; i++) {
        const int32_t h = c->halves_around[i], other = c->around[i].region;
        const double heavy = c->around[i].distances[0], light = c->around[i].distances[1];
        c->costs[h / 2] = fc_uses_centres(method)  ? fc_centre_cost(regions, kept, other)
                          : heavy < 0 || light < 0 ? FC_MAX(heavy, light)
                          : method == FC_SINGLE    ? FC_MIN(heavy, light)
                                                   : fc_join_distances(heavy, light, share);
        push_half(c, kept, h, other);
        c->halves[h ^ 1].other = kept;
        c->nodes[other].place = -1;
    }
    return FC_OK;
}

static fc_status contract(fc_run *run, contraction *c, fc_edges *merges) {
    const int32_t n = (int32_t)merges->n_rows;
    const int64_t work_per_edge = 1 + fc_dimensions(c->regions.space) / 8;
    FC_TRY(fc_heap_init(run, &c->heap, 2 * n));
    FC_NEW(run, c->region_of, 2 * n);
    FC_NEW(run, c->around, n);
    FC_NEW(run, c->halves_around, n);
    for (int32_t row = 0; row < n; row++) {
        choose_edge(c, c->region_of[row] = row);
        if (row % EDGES_PER_TASK == 0)
            FC_TRY(fc_check(run));
    }
    int64_t work = 0, n_reported = 0;
    while (c->heap.size) {
        const fc_heap_entry top = c->heap.entries[0];
        int32_t region = c->region_of[top.id];
        const int32_t other = c->halves[c->nodes[region].best_half].other;
        if (other >= 0 && c->nodes[other].number < top.id) {
            const bool leads = fc_site_outweighs(&c->regions.sites, region, other);
            const int32_t pair[2] = {leads ? region : other, leads ? other : region};
            FC_TRY(merge(run, c, pair, n + (int32_t)merges->count));
            fc_edges_add(merges, region, other, fc_height_of(c->regions.method, top.key));
            region = pair[0];
        }
        if ((work += 1 + choose_edge(c, region) * work_per_edge) > WORK_PER_REPORT) {
            FC_TRY(fc_advance(run, merges->count - n_reported));
            work = 0, n_reported = merges->count;
        }
    }
    fc_heap_free(run, &c->heap);
    FC_FREE_ALL(run, c->region_of, c->around, c->halves_around);
    return fc_advance(run, merges->count - n_reported);
}

/* Along the edges, single linkage is Kruskal's tree, which no large cluster slows down. */
static fc_status span_graph(fc_run *run, contraction *c, fc_edges *merges) {
    fc_edges edges;
    FC_TRY(fc_edges_init(run, &edges, c->n_edges));
    for (int64_t e = 0; e < c->n_edges; e++)
        fc_edges_add(&edges, c->halves[2 * e].other, c->halves[2 * e + 1].other, c->costs[e]);
    FC_TRY(fc_edges_sort(run, &edges, 0, FC_BY_LENGTH_THEN_ROWS));
    FC_TRY(fc_add_joining_edges(run, &edges, merges));
    fc_free(run, edges.list);
    return fc_advance(run, merges->count);
}

fc_status fc_connected_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                               const double *weights, fc_connectivity *graph, fc_edges *merges) {
    contraction c = {.along_edges = graph->along_edges};
    FC_TRY(fc_stage(run, "merging", space->n_rows - 1));
    FC_TRY(fc_regions_init(run, &c.regions, space, method, weights));
    FC_TRY(link_rows(run, &c, graph));
    FC_TRY((method == FC_SINGLE && c.along_edges ? span_graph : contract)(run, &c, merges));
    FC_FREE_ALL(run, c.nodes, c.halves, c.costs);
    graph->n_pieces = space->n_rows - merges->count;
    if (graph->n_pieces > 1)
        FC_TRY(fc_merge_regions_freely(run, &c.regions, merges));
    fc_regions_free(run, &c.regions);
    return FC_OK;
}
