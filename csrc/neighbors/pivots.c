/* Building the index for many dimensions: about sqrt(n) pivots, and each row in the group of its
 * nearest. Pivots are drawn from a sample in rounds, by squared distance to those drawn before
 * (Bahmani et al., 2012), and then moved to the means of their groups. They only affect speed. */
#include <math.h>

#include "base/sort.h"
#include "neighbors/methods.h"
#include "spaces/closest.h"

enum { MOST_PIVOTS = 2048, SAMPLE_PER_PIVOT = 16, DRAWING_ROUNDS = 8, MEAN_STEPS = 2 };
enum { TILE_ROWS = 16, STRAY = 4 };

typedef struct {
    fc_run *run;
    const fc_panel *pivots;
    fc_rows rows;
    int32_t *nearest;
    double *distances, *scratch;
} assignment;

static fc_status assign_rows(void *context, int64_t begin, int64_t end, int worker) {
    const assignment *a = context;
    const int64_t d = a->pivots->n_columns, count = end - begin;
    double *points = a->scratch + worker * TILE_ROWS * d, least[TILE_ROWS];
    fc_space gathered = *a->pivots->space;
    gathered.points.values = points;
    for (int64_t i = 0; i < count; i++) {
        memmove(points + i * d,
                fc_coordinates(a->rows.space, fc_row_at(a->rows, begin + i), 0, d, points + i * d),
                d * sizeof *points);
    }
    FC_TRY(
        fc_nearest_places(a->run, &gathered, NULL, 0, count, a->pivots, a->nearest + begin, least));
    for (int64_t i = 0; a->distances && i < count; i++)
        a->distances[begin + i] = fc_sums_squares(&gathered) ? sqrt(least[i]) : least[i];
    return FC_OK;
}

fc_status fc_nearest_pivots(fc_run *run, const fc_panel *pivots, fc_rows rows, int32_t *nearest,
                            double *distances) {
    assignment a = {run, pivots, rows, nearest, distances, NULL};
    FC_NEW(run, a.scratch, fc_workers(run) * TILE_ROWS * pivots->n_columns);
    FC_TRY(fc_parallel_for(run, rows.count, TILE_ROWS, assign_rows, &a));
    fc_free(run, a.scratch);
    return FC_OK;
}

typedef struct {
    fc_rows rows;
    int32_t *nearest;
    double *distances;
} sample;

static double *pivot_at(const fc_pivots *pivots, int64_t group) {
    return (double *)pivots->space.points.values + group * pivots->space.points.n_columns;
}

/* Draws up to k. Fewer are enough once every sampled row lies on one. */
static fc_status draw_pivots(fc_run *run, fc_pivots *pivots, sample s, int64_t k) {
    const int64_t d = pivots->panel.n_columns;
    double *least;
    int64_t count = 0;
    FC_NEW(run, least, s.rows.count);
    for (int64_t i = 0; i < s.rows.count; i++)
        least[i] = 1;
    for (int64_t first = 0; count < k; first = count) {
        const int64_t quota = FC_MIN(fc_ceil_div(k, DRAWING_ROUNDS), k - count);
        double total = 0, running = 0;
        for (int64_t i = 0; i < s.rows.count; i++)
            total += least[i];
        for (int64_t i = 0, mark = 0; i < s.rows.count && total > 0 && mark < quota; i++) {
            const int64_t reached = (int64_t)((running += least[i]) / total * (double)quota + 0.5);
            for (int64_t c = 0; reached > mark && c < d; c++)
                pivot_at(pivots, count)[c] = fc_coordinate(s.rows.space, s.rows.rows[i], c);
            count += reached > mark;
            mark = reached;
        }
        if (count == first)
            break;
        fc_panel_pack(&pivots->panel, NULL, first, count - first);
        FC_TRY(fc_nearest_pivots(run, &pivots->panel, s.rows, s.nearest, s.distances));
        for (int64_t i = 0; i < s.rows.count; i++)
            least[i] = FC_MIN(s.distances[i] * s.distances[i], first ? least[i] : INFINITY);
    }
    fc_panel_pack(&pivots->panel, NULL, 0, count);
    fc_free(run, least);
    return FC_OK;
}

/* By group: how far its rows are before they count as strays, going by their geometric mean. */
static void find_reaches(sample s, int64_t k, double *counts, double *reaches) {
    for (int64_t i = 0; i < s.rows.count; i++)
        if (s.distances[i] > 0) {
            reaches[s.nearest[i]] += log(s.distances[i]);
            counts[s.nearest[i]]++;
        }
    for (int64_t group = 0; group < k; group++) {
        reaches[group] = STRAY * exp(reaches[group] / FC_MAX(counts[group], 1));
        counts[group] = 0;
    }
}

/* Strays are left out. A few would pull a pivot so far from the rest that its filter went blind. */
static fc_status move_to_means(fc_run *run, fc_pivots *pivots, sample s) {
    const int64_t k = pivots->panel.count, d = pivots->panel.n_columns;
    double *sizes, *reaches, *scratch;
    FC_NEW_ZEROED(run, sizes, k);
    FC_NEW_ZEROED(run, reaches, k);
    FC_NEW(run, scratch, d);
    FC_TRY(fc_nearest_pivots(run, &pivots->panel, s.rows, s.nearest, s.distances));
    find_reaches(s, k, sizes, reaches);
    for (int64_t i = 0; i < s.rows.count; i++) {
        if (s.distances[i] > reaches[s.nearest[i]])
            continue;
        const double *row = fc_coordinates(s.rows.space, s.rows.rows[i], 0, d, scratch);
        double *mean = pivot_at(pivots, s.nearest[i]), share = 1 / ++sizes[s.nearest[i]];
        for (int64_t c = 0; c < d; c++)
            mean[c] += (row[c] - mean[c]) * share;
        FC_TRY(fc_check(run));
    }
    fc_panel_pack(&pivots->panel, NULL, 0, k);
    FC_FREE_ALL(run, sizes, reaches, scratch);
    return FC_OK;
}

static fc_status choose_pivots(fc_run *run, fc_pivots *pivots, fc_rows rows) {
    const int64_t k = FC_MIN((int64_t)sqrt((double)rows.count), MOST_PIVOTS),
                  d = fc_dimensions(rows.space);
    const int64_t n_sampled = FC_MIN(rows.count, SAMPLE_PER_PIVOT * k);
    sample s;
    double *values;
    int32_t *sampled;
    FC_NEW(run, values, k * d);
    FC_NEW(run, sampled, n_sampled);
    FC_NEW(run, s.nearest, n_sampled);
    FC_NEW(run, s.distances, n_sampled);
    s.rows = (fc_rows){rows.space, sampled, n_sampled};
    for (int64_t i = 0; i < n_sampled; i++)
        sampled[i] = fc_row_at(rows, fc_mix(i) % rows.count);
    pivots->space = fc_euclidean_space((fc_points){values, k, d, FC_FLOAT64});
    if (!fc_sums_squares(rows.space)) {
        pivots->space.metric = rows.space->metric;
        pivots->space.parameter = rows.space->parameter;
    }
    FC_TRY(fc_panel_init(run, &pivots->panel, &pivots->space, k));
    FC_TRY(draw_pivots(run, pivots, s, k));
    for (int step = 0; step < MEAN_STEPS && fc_can(rows.space, FC_HAS_MEANS); step++)
        FC_TRY(move_to_means(run, pivots, s));
    FC_FREE_ALL(run, sampled, s.nearest, s.distances);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    fc_index *index;
    fc_rows rows;
    int32_t *order;    /* positions in `rows`, by group and distance */
    int64_t *firsts;   /* by group, into `order` */
    double *distances; /* by position */
    double *scratch;
} layout;

static fc_status fill_blocks(void *context, int64_t begin, int64_t end, int worker) {
    const layout *l = context;
    fc_index *index = l->index;
    fc_pivots *pivots = index->pivots;
    const int64_t d = pivots->panel.n_columns;
    double *scratch = l->scratch + worker * d;
    for (int64_t block = begin; block < end; block++) {
        const int32_t group = pivots->groups[block];
        const int64_t first = l->firsts[group] + (block - pivots->starts[group]) * FC_BLOCK;
        const int64_t count = FC_MIN(FC_BLOCK, l->firsts[group + 1] - first);
        const double scale = pivots->scales[group], *pivot = pivot_at(pivots, group);
        index->members[block] = fc_first_bits(count);
        pivots->inner[block] = INFINITY;
        pivots->outer[block] = 0;
        for (int64_t i = 0, place = block * FC_BLOCK; i < FC_BLOCK; i++, place++) {
            const int32_t position = l->order[first + FC_MIN(i, count - 1)];
            const double distance = l->distances[position];
            index->rows[place] = fc_row_at(l->rows, position);
            pivots->inner[block] = FC_MIN(pivots->inner[block], distance);
            pivots->outer[block] = FC_MAX(pivots->outer[block], distance);
            if (!pivots->offsets)
                continue;
            const double *row = fc_coordinates(index->space, index->rows[place], 0, d, scratch);
            float *offsets = pivots->offsets + block * FC_BLOCK * d + i;
            for (int64_t c = 0; c < d; c++)
                offsets[c * FC_BLOCK] = (float)((row[c] - pivot[c]) * scale);
            pivots->squares[place] = (float)(distance * scale * (distance * scale));
        }
    }
    return FC_OK;
}

static fc_status sort_into_groups(layout *l) {
    fc_run *run = l->run;
    fc_pivots *pivots = l->index->pivots;
    const int64_t n = l->rows.count, k = pivots->panel.count;
    uint64_t *keys;
    FC_NEW(run, l->order, n);
    FC_NEW(run, l->distances, n);
    FC_NEW(run, keys, n);
    FC_NEW_ZEROED(run, l->firsts, k + 1);
    FC_NEW_ZEROED(run, pivots->starts, k + 1);
    FC_NEW(run, pivots->scales, k);
    FC_NEW_ZEROED(run, pivots->radii, fc_round_up(k, FC_GROUP));
    FC_TRY(fc_nearest_pivots(run, &pivots->panel, l->rows, l->order, l->distances));
    for (int64_t i = 0; i < n; i++) {
        keys[i] = (uint64_t)l->order[i] << 22 | fc_key_of_double(l->distances[i]) >> 42;
        l->firsts[l->order[i] + 1]++;
        pivots->radii[l->order[i]] = FC_MAX(pivots->radii[l->order[i]], l->distances[i]);
        l->order[i] = (int32_t)i;
    }
    FC_TRY(fc_sort_by_key(run, keys, l->order, n));
    for (int64_t group = 0; group < k; group++) {
        const int64_t size = l->firsts[group + 1];
        pivots->starts[group + 1] = pivots->starts[group] + fc_ceil_div(size, FC_BLOCK);
        l->firsts[group + 1] += l->firsts[group];
        const double radius = pivots->radii[group];
        pivots->scales[group] = radius > 0 ? 1 / FC_MAX(radius, 0x1p-440) : 1;
    }
    fc_free(run, keys);
    return FC_OK;
}

fc_status fc_pivots_build(fc_run *run, fc_index *index, fc_rows rows) {
    const int64_t d = fc_dimensions(rows.space);
    layout l = {.run = run, .index = index, .rows = rows};
    FC_NEW_ZEROED(run, index->pivots, 1);
    fc_pivots *pivots = index->pivots;
    FC_TRY(choose_pivots(run, pivots, rows));
    FC_TRY(sort_into_groups(&l));
    const int64_t n_blocks = index->n_blocks = pivots->starts[pivots->panel.count];
    FC_NEW(run, index->rows, n_blocks * FC_BLOCK);
    FC_NEW(run, index->members, n_blocks);
    FC_NEW(run, pivots->groups, n_blocks);
    FC_NEW(run, pivots->inner, n_blocks);
    FC_NEW(run, pivots->outer, n_blocks);
    FC_NEW(run, l.scratch, fc_workers(run) * d);
    if (fc_sums_squares(rows.space)) {
        FC_NEW(run, pivots->offsets, n_blocks * FC_BLOCK * d);
        FC_NEW(run, pivots->squares, n_blocks * FC_BLOCK);
    }
    for (int32_t group = 0; group < pivots->panel.count; group++)
        for (int64_t block = pivots->starts[group]; block < pivots->starts[group + 1]; block++)
            pivots->groups[block] = group;
    FC_TRY(fc_parallel_for(run, n_blocks, 1 + 4096 / d, fill_blocks, &l));
    FC_FREE_ALL(run, l.order, l.firsts, l.distances, l.scratch);
    return pivots->offsets ? FC_OK
                           : fc_panel_build(run, &index->panel, rows.space, index->rows, 0,
                                            n_blocks * FC_BLOCK);
}

void fc_pivots_free(fc_run *run, fc_pivots *pivots) {
    FC_FREE_ALL(run, pivot_at(pivots, 0), pivots->starts, pivots->groups, pivots->inner,
                pivots->outer, pivots->offsets, pivots->squares, pivots->scales, pivots->radii);
    fc_panel_free(run, &pivots->panel);
    fc_free(run, pivots);
}
