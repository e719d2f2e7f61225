/* Searching the groups around pivots. By the triangle inequality, a query at distance D from a
 * pivot can only be near rows whose own distance from it is within the radius of D, and a block
 * holds a narrow shell of such distances. Pivots are measured a strip at a time, and only while
 * wanted. */
#include <math.h>
#include <string.h>

#include "neighbors/methods.h"
#include "simd/vec.h"

enum { STRIP = 32 };

typedef struct {
    fc_walk *walk;
    fc_space points; /* the batch's coordinates, by slot */
    int32_t slots[FC_BLOCK];
    double distances[FC_BLOCK]; /* to the pivot in hand */
    double radii[FC_BLOCK], error;
    fc_centered centered;
} pivot_walk;

static double as_distance(const pivot_walk *w, double reduced) {
    return fc_sums_squares(&w->points) ? sqrt(FC_MAX(reduced, 0)) : reduced;
}

/* Widened by more than rounding or underflow can have cost. */
static void update_radii(pivot_walk *w, uint32_t queries) {
    FC_FOR_EACH_BIT(slot, queries) {
        w->radii[slot] = as_distance(w, w->walk->batch.limits[slot]) * (1 + w->error) + 1e-150;
    }
}

static uint32_t reach_shell(const pivot_walk *w, double inner, double outer) {
    const vd least = vd_set(inner * (1 - w->error)), greatest = vd_set(outer * (1 + w->error));
    uint32_t within = 0;
    for (int slot = 0; slot < FC_BLOCK; slot += VD_LANES) {
        const vd distance = vd_load(w->distances + slot), radius = vd_load(w->radii + slot);
        within |= vd_bits(vd_both(vd_le(distance, vd_add(greatest, radius)),
                                  vd_le(vd_sub(least, radius), distance)))
                  << slot;
    }
    return within;
}

static uint32_t cover_group(pivot_walk *w, uint32_t queries, int64_t group) {
    fc_walk *walk = w->walk;
    const fc_pivots *pivots = walk->index->pivots;
    uint32_t covered = 0;
    FC_FOR_EACH_BIT(slot, queries) {
        double farthest = (w->distances[slot] + pivots->radii[group]) * (1 + 3 * w->error) + 1e-149;
        covered |= (uint32_t)(farthest <= w->radii[slot]) << slot;
    }
    if (covered)
        walk->visitor->cover(walk->visitor->context, &walk->batch, covered, pivots->starts[group],
                             pivots->starts[group + 1]);
    return covered;
}

static void center_queries(pivot_walk *w, uint32_t queries, int64_t group) {
    const fc_pivots *pivots = w->walk->index->pivots;
    const int64_t d = pivots->panel.n_columns;
    const double *pivot = (const double *)pivots->space.points.values + group * d;
    const double scale = w->centered.scale = pivots->scales[group];
    FC_FOR_EACH_BIT(slot, queries) {
        const double length = w->distances[slot] * scale;
        w->centered.squares[slot] = length * length;
        FC_SIMD(fc_center_row)(w->walk->scratch + slot * d, pivot, d, length < 1e16 ? scale : 0,
                               w->centered.offsets + slot * d);
    }
}

static fc_status search_group(pivot_walk *w, uint32_t queries, int64_t group) {
    fc_walk *walk = w->walk;
    const fc_pivots *pivots = walk->index->pivots;
    const int64_t begin = pivots->starts[group], end = pivots->starts[group + 1];
    queries = begin < end ? fc_wanted(walk, queries, begin, end) : 0;
    if (queries && walk->visitor->cover)
        queries ^= cover_group(w, queries, group);
    if (!queries)
        return FC_OK;
    const int64_t own = group == walk->home ? walk->batch.block : -1;
    uint32_t centered = 0, near[FC_BLOCK];
    for (int64_t step = begin; step < end && queries & walk->batch.active; step++) {
        const int64_t block = own < 0 || step > own ? step : step == begin ? own : step - 1;
        uint32_t asking = queries & reach_shell(w, pivots->inner[block], pivots->outer[block]);
        if (!(asking = fc_wanted(walk, asking, block, block + 1)))
            continue;
        if (pivots->offsets) {
            center_queries(w, asking & ~centered, group);
            centered |= asking;
            asking = FC_SIMD(fc_filter_block)(walk, &w->centered, asking, block, near);
        } else {
            asking = FC_SIMD(fc_scan_block)(walk, &w->points, w->slots, asking, block, near);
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
    uint32_t reaching[STRIP] = {0}, groups = 0; /* the lines that reach each group's ball */
    for (int i = 0; i < count; i++) {
        uint32_t reached = 0;
        for (int j = 0; j < end - aligned; j += VD_LANES) {
            const vd outer = vd_mul(vd_load(pivots->radii + aligned + j), vd_set(1 + w->error));
            reached |= vd_bits(vd_le(vd_load(tile + i * STRIP + j),
                                     vd_add(outer, vd_set(w->radii[asking[i]]))))
                       << j;
        }
        FC_FOR_EACH_BIT(j, reached) { reaching[j] |= (uint32_t)1 << i; }
        groups |= reached;
    }
    FC_FOR_EACH_BIT(j, groups & fc_first_bits(end - aligned) & ~fc_first_bits(begin - aligned)) {
        uint32_t slots = 0;
        FC_FOR_EACH_BIT(i, reaching[j]) {
            w->distances[asking[i]] = tile[i * STRIP + j];
            slots |= (uint32_t)1 << asking[i];
        }
        if (aligned + j != skipped)
            FC_TRY(search_group(w, slots, aligned + j));
    }
    return fc_meet(w->walk, 0, 0, NULL);
}

fc_status FC_SIMD(fc_walk_pivots)(fc_walk *walk) {
    const fc_pivots *pivots = walk->index->pivots;
    const int64_t d = pivots->panel.n_columns, k = pivots->panel.count;
    pivot_walk w = {.walk = walk, .points = pivots->space};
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
