/* Two regions are measured row by row only until they border, and then by joining distances. So no
 * pair of rows is measured twice: at most n^2 / 2 distances, in linear memory. */
#include "linkage/regions.h"

#include <math.h>

#include "linkage/centroids.h"
#include "linkage/merges.h"
#include "linkage/triangle.h"
#include "spanning/tree.h"

enum { LINES = 16, WIDTH = 128, LEAST_SHARED_PAIRS = 1 << 14 };

fc_status fc_regions_init(fc_run *run, fc_regions *r, const fc_space *space,
                          fc_linkage_method method, const double *weights) {
    const int64_t n = space->n_rows, d = fc_uses_centres(method) ? fc_dimensions(space) : 0;
    *r = (fc_regions){.space = space, .method = method};
    FC_TRY(fc_sites_init(run, &r->sites, n, d));
    FC_NEW_ZEROED(run, r->sites.offsets, n * d);
    if (!d) {
        FC_NEW(run, r->next_rows, n);
        FC_NEW(run, r->portions, n);
        FC_NEW(run, r->listed, n);
        FC_NEW(run, r->joined, n);
        FC_NEW(run, r->panels, fc_workers(run));
        for (int worker = 0; worker < fc_workers(run); worker++)
            FC_TRY(fc_panel_init(run, &r->panels[worker], space, FC_MIN(n, WIDTH)));
    }
    for (int32_t row = 0; row < n; row++) {
        r->sites.rows[row] = row;
        r->sites.weights[row] = weights && method != FC_WEIGHTED ? weights[row] : 1;
        if (!d)
            r->next_rows[row] = row, r->portions[row] = r->sites.weights[row];
        if (row % 65536 == 0)
            FC_TRY(fc_check(run));
    }
    return fc_sites_anchor(run, space, &r->sites);
}

void fc_regions_free(fc_run *run, fc_regions *r) {
    for (int worker = 0; r->panels && worker < fc_workers(run); worker++)
        fc_panel_free(run, &r->panels[worker]);
    fc_sites_free(run, &r->sites);
    FC_FREE_ALL(run, r->next_rows, r->portions, r->listed, r->joined, r->panels);
}

static int32_t *list_rows(const fc_regions *r, int32_t region, int32_t *out) {
    int32_t row = region;
    do
        *out++ = row;
    while ((row = r->next_rows[row]) != region);
    return out;
}

void fc_regions_merge(fc_regions *r, int32_t kept, int32_t joining) {
    fc_merge_centres(&r->sites, r->method, kept, joining);
    r->sites.owners[joining] = -1;
    if (!r->next_rows)
        return;
    const int32_t second = r->next_rows[kept];
    r->next_rows[kept] = r->next_rows[joining];
    r->next_rows[joining] = second;
    if (r->method != FC_WEIGHTED)
        return;
    r->sites.weights[kept] = 1;
    for (const int32_t *end = list_rows(r, kept, r->listed); end-- > r->listed;)
        r->portions[*end] = FC_MAX(r->portions[*end] / 2, 1e-100); /* subnormals are slow */
}

double fc_centre_cost(const fc_regions *r, int32_t a, int32_t b) {
    const fc_sites *s = &r->sites;
    const int64_t d = s->n_columns;
    const double square = fc_squared_gap(s->anchors + a * d, s->offsets + a * d, s->anchors + b * d,
                                         s->offsets + b * d, d);
    return r->method == FC_WARD ? square * fc_ward_factor(s->weights[a], s->weights[b]) : square;
}

FC_INLINE double take_in(fc_linkage_method method, double total, double distance, double portion) {
    return method == FC_SINGLE     ? FC_MIN(total, distance)
           : method == FC_COMPLETE ? FC_MAX(total, distance)
                                   : total + portion * distance;
}

FC_INLINE double empty_total(fc_linkage_method method) {
    return method == FC_SINGLE ? INFINITY : 0;
}

/* `listed` holds one region's rows, and then those that are measured against it. */
typedef struct {
    fc_run *run;
    const fc_regions *regions;
    int64_t n_near;
    double weight;
} measuring;

static fc_status join_near_rows(void *context, int64_t begin, int64_t end, int worker) {
    const measuring *m = context;
    const fc_regions *r = m->regions;
    const fc_linkage_method method = r->method;
    for (; begin < end; begin += WIDTH) {
        const int64_t width = FC_MIN(WIDTH, end - begin);
        double tile[LINES][WIDTH], totals[WIDTH];
        fc_panel_pack(&r->panels[worker], r->listed, m->n_near + begin, width);
        for (int64_t j = 0; j < width; j++)
            totals[j] = empty_total(method);
        for (int64_t top = 0; top < m->n_near; top += LINES) {
            const int64_t count = FC_MIN(LINES, m->n_near - top);
            fc_tile(m->run, r->space, r->listed, top, count, &r->panels[worker], 0, width, tile[0],
                    WIDTH);
            for (int64_t i = 0; i < count; i++) {
                const double portion = r->portions[r->listed[top + i]] / m->weight;
                for (int64_t j = 0; j < width; j++)
                    totals[j] = take_in(method, totals[j], tile[i][j], portion);
            }
            if (top % (4 * LINES) == 3 * LINES)
                FC_TRY(fc_check(m->run));
        }
        for (int64_t j = 0; j < width; j++)
            r->joined[begin + j] = totals[j];
    }
    return FC_OK;
}

fc_status fc_measure_borderings(fc_run *run, const fc_regions *r, int32_t from, int side,
                                fc_bordering *around, int64_t count) {
    int32_t *far = NULL, *end = NULL;
    for (const fc_bordering *b = around; b < around + count; b++) {
        if (b->distances[side] >= 0)
            continue;
        if (!far)
            end = far = list_rows(r, from, r->listed);
        end = list_rows(r, b->region, end);
    }
    if (!far)
        return FC_OK;
    measuring m = {run, r, far - r->listed, r->sites.weights[from]};
    const int64_t grain = WIDTH * fc_ceil_div(LEAST_SHARED_PAIRS, WIDTH * (m.n_near + 8));
    FC_TRY(fc_parallel_for(run, end - far, grain, join_near_rows, &m));
    const int32_t *row = far;
    for (fc_bordering *b = around; b < around + count; b++) {
        if (b->distances[side] >= 0)
            continue;
        const double weight = r->sites.weights[b->region];
        double total = empty_total(r->method);
        do
            total = take_in(r->method, total, r->joined[row - far], r->portions[*row] / weight);
        while (r->next_rows[*row++] != b->region);
        b->distances[side] = total;
    }
    return FC_OK;
}

static fc_status merge_by_tree(fc_run *run, const fc_regions *r, fc_edges *merges) {
    fc_edges tree;
    FC_TRY(fc_edges_init(run, &tree, merges->n_rows));
    FC_TRY(fc_stage(run, "spanning tree", merges->n_rows - 1));
    FC_TRY(fc_spanning_tree(run, r->space, &tree));
    FC_TRY(fc_add_joining_edges(run, &tree, merges));
    fc_free(run, tree.list);
    return FC_OK;
}

static fc_status merge_centres(fc_run *run, const fc_regions *r, const fc_groups *g,
                               fc_edges *merges) {
    const fc_sites *sites = &r->sites;
    const int64_t d = sites->n_columns;
    double *centres;
    fc_edges found;
    FC_NEW(run, centres, g->count * d);
    FC_TRY(fc_edges_init(run, &found, g->count));
    for (int64_t i = 0; i < g->count; i++)
        for (int64_t c = 0, at = g->rows[i] * d; c < d; c++, at++)
            centres[i * d + c] = (sites->anchors[at] - sites->anchors[c]) + sites->offsets[at];
    const fc_space space = fc_euclidean_space((fc_points){centres, g->count, d, FC_FLOAT64});
    FC_TRY(fc_centroid_linkage(run, &space, g->weights, r->method, &found));
    for (const fc_edge *m = found.list; m < found.list + found.count; m++)
        fc_edges_add(merges, g->rows[m->low_row], g->rows[m->high_row], m->length);
    FC_FREE_ALL(run, centres, found.list);
    return FC_OK;
}

static fc_status merge_members(fc_run *run, const fc_regions *r, fc_groups *g, fc_edges *merges) {
    const int64_t first = merges->count;
    int32_t *starts;
    FC_NEW_ZEROED(run, starts, g->count + 1);
    for (int64_t i = 0; i < g->count; i++) {
        starts[i + 1] = (int32_t)(list_rows(r, g->rows[i], r->listed + starts[i]) - r->listed);
        double total = 0;
        for (int32_t at = starts[i]; at < starts[i + 1]; at++) {
            const double portion = r->portions[r->listed[at]];
            r->joined[at] = fc_share(r->method == FC_WEIGHTED ? FC_AVERAGE : r->method, portion,
                                     total += portion);
        }
    }
    g->starts = starts, g->members = r->listed, g->shares = r->joined;
    FC_TRY(fc_triangle_linkage(run, g, merges));
    fc_free(run, starts);
    return fc_edges_sort(run, merges, first, FC_BY_LENGTH);
}

fc_status fc_merge_regions_freely(fc_run *run, fc_regions *r, fc_edges *merges) {
    if (r->method == FC_SINGLE)
        return merge_by_tree(run, r, merges);
    int32_t *rows;
    double *weights;
    FC_NEW(run, rows, merges->n_rows - merges->count);
    FC_NEW(run, weights, merges->n_rows - merges->count);
    fc_groups g = {r->space, r->method, .rows = rows, .weights = weights};
    for (int32_t row = 0; row < merges->n_rows; row++)
        if (r->sites.owners[row] >= 0)
            rows[g.count] = row, weights[g.count++] = r->sites.weights[row];
    FC_TRY(r->next_rows ? merge_members(run, r, &g, merges) : merge_centres(run, r, &g, merges));
    FC_FREE_ALL(run, rows, weights);
    return FC_OK;
}
