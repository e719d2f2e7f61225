/* Searching the groups around pivots. By the triangle inequality, a query at distance D from a
 * pivot can only be near rows whose own distance from it is within the radius of D, and a block
 * holds a narrow shell of such distances. Pivots are measured a strip at a time, and only while
 * wanted. */
#include <math.h>
#include <string.h>

#include "neighbors/methods.h"

enum { STRIP = 32 };

typedef struct {
    fc_walk *walk;
    fc_space points; /* the batch's coordinates, by slot */
    int32_t slots[FC_BLOCK];
    double distances[STRIP][FC_BLOCK]; /* to the pivots of the strip */
    double radii[FC_BLOCK], error;
    fc_centered centered;
} pivot_walk;

int64_t fc_pivots_scratch(const fc_index *index) {
    return FC_BLOCK * fc_dimensions(index->space) * 3 / 2;
}

static double as_distance(const pivot_walk *w, double reduced) {
    return fc_sums_squares(&w->points) ? sqrt(FC_MAX(reduced, 0)) : reduced;
}

/* Widened by more than rounding or underflow can have cost. */
static void update_radii(pivot_walk *w, uint32_t queries) {
    FC_FOR_EACH_BIT(slot, queries) {
        w->radii[slot] = as_distance(w, w->walk->batch.limits[slot]) * (1 + w->error) + 1e-150;
    }
}

static uint32_t reach_shell(const pivot_walk *w, const double *distances, uint32_t queries,
                            double inner, double outer) {
    uint32_t within = 0;
    inner *= 1 - w->error;
    outer *= 1 + w->error;
    FC_FOR_EACH_BIT(slot, queries) {
        within |= (uint32_t)((distances[slot] <= outer + w->radii[slot]) &
                             (distances[slot] >= inner - w->radii[slot]))
                  << slot;
    }
    return within;
}

static uint32_t cover_group(pivot_walk *w, const double *distances, uint32_t queries,
                            int64_t group) {
    fc_walk *walk = w->walk;
    const fc_pivots *pivots = walk->index->pivots;
    uint32_t covered = 0;
    FC_FOR_EACH_BIT(slot, queries) {
        double farthest = (distances[slot] + pivots->radii[group]) * (1 + 3 * w->error) + 1e-149;
        covered |= (uint32_t)(farthest <= w->radii[slot]) << slot;
    }
    if (covered)
        walk->visitor->cover(walk->visitor->context, &walk->batch, covered, pivots->starts[group],
                             pivots->starts[group + 1]);
    return covered;
}

static void center_queries(pivot_walk *w, const double *distances, uint32_t queries,
                           int64_t group) {
    const fc_pivots *pivots = w->walk->index->pivots;
    const int64_t d = pivots->panel.n_columns;
    const double *pivot = (const double *)pivots->space.points.values + group * d;
    const double scale = w->centered.scale = pivots->scales[group];
    FC_FOR_EACH_BIT(slot, queries) {
        const double length = distances[slot] * scale;
        w->centered.squares[slot] = length * length;
        FC_KERNEL(w->walk->run->isa, fc_center_row)(w->walk->scratch + slot * d, pivot, d,
                                                    length < 1e16 ? scale : 0,
                                                    w->centered.offsets + slot * d);
    }
}

static fc_status search_group(pivot_walk *w, uint32_t queries, int64_t group) {
    fc_walk *walk = w->walk;
    const fc_pivots *pivots = walk->index->pivots;
    const int64_t begin = pivots->starts[group], end = pivots->starts[group + 1];
    const double *distances = w->distances[group % STRIP];
    queries = begin < end ? reach_shell(w, distances, queries, 0, pivots->radii[group]) : 0;
    queries = fc_wanted(walk, queries, begin, end);
    if (queries && walk->visitor->cover)
        queries ^= cover_group(w, distances, queries, group);
    if (!queries)
        return FC_OK;
    const int64_t own = group == walk->home ? walk->batch.block : -1;
    uint32_t centered = 0, near[FC_BLOCK];
    for (int64_t step = begin; step < end && queries & walk->batch.active; step++) {
        const int64_t block = own < 0 || step > own ? step : step == begin ? own : step - 1;
        uint32_t asking = reach_shell(w, distances, queries & walk->batch.active,
                                      pivots->inner[block], pivots->outer[block]);
        if (!(asking = fc_wanted(walk, asking, block, block + 1)))
            continue;
        if (pivots->offsets) {
            center_queries(w, distances, asking & ~centered, group);
            centered |= asking;
            asking =
                FC_KERNEL(walk->run->isa, fc_filter_block)(walk, &w->centered, asking, block, near);
        } else {
            asking = FC_KERNEL(walk->run->isa, fc_scan_block)(walk, &w->points, w->slots, asking,
                                                              block, near);
        }
        FC_TRY(fc_meet(walk, asking, block, near));
    }
    update_radii(w, queries);
    return FC_OK;
}

/* Groups [begin, end) of one strip, but for `skipped`. */
static fc_status search_groups(pivot_walk *w, int64_t begin, int64_t end, int64_t skipped) {
    const fc_pivots *pivots = w->walk->index->pivots;
    if (pivots->starts[begin] == pivots->starts[end])
        return FC_OK;
    const uint32_t queries =
        fc_wanted(w->walk, UINT32_MAX, pivots->starts[begin], pivots->starts[end]);
    const int64_t aligned = begin - begin % FC_GROUP;
    double tile[FC_BLOCK * STRIP];
    int32_t asking[FC_BLOCK] = {0};
    int count = 0;
    if (!queries)
        return FC_OK;
    FC_FOR_EACH_BIT(slot, queries) { asking[count++] = (int32_t)slot; }
    (fc_sums_squares(&w->points) ? fc_tile : fc_reduced_tile)(
        w->walk->run, &w->points, asking, 0, count, &pivots->panel, aligned, end, tile, STRIP);
    for (int i = 0; i < count; i++)
        for (int64_t group = begin; group < end; group++)
            w->distances[group % STRIP][asking[i]] = tile[i * STRIP + group - aligned];
    for (int64_t group = begin; group < end; group++)
        if (group != skipped)
            FC_TRY(search_group(w, queries & w->walk->batch.active, group));
    return fc_meet(w->walk, 0, 0, NULL);
}

fc_status fc_walk_pivots(fc_walk *walk) {
    const fc_pivots *pivots = walk->index->pivots;
    const int64_t d = pivots->panel.n_columns, k = pivots->panel.count;
    pivot_walk w;
    w.walk = walk;
    w.points = pivots->space;
    w.points.points.values = walk->scratch;
    w.error = (double)(d + 64) * 0x1p-48;
    w.centered.offsets = (float *)(walk->scratch + FC_BLOCK * d);
    FC_FOR_EACH_BIT(slot, walk->batch.active) {
        double *point = walk->scratch + slot * d;
        memmove(point, fc_coordinates(walk->queries, walk->batch.rows[slot], 0, d, point),
                d * sizeof *point);
        w.slots[slot] = (int32_t)slot;
    }
    update_radii(&w, walk->batch.active);
    FC_TRY(search_groups(&w, walk->home, walk->home + 1, -1));
    for (int64_t begin = 0; begin < k && walk->batch.active; begin += STRIP)
        FC_TRY(search_groups(&w, begin, FC_MIN(begin + STRIP, k), walk->home));
    return FC_OK;
}
