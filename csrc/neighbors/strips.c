/* Cuts rows into the join's strips. The cells are those of a few Lloyd steps on a sample, from
 * random rows. They only affect speed. */
#include <string.h>

#include "neighbors/join_tile.h"

enum { PLAIN_STRIP = 256, CELL_ROWS = 192, LEAST_CELLS = 6, MOST_CELLS = 4096 };
enum { SAMPLE_PER_CELL = 24, LLOYD_STEPS = 2 };

fc_status fc_strips_in_order(fc_run *run, const int32_t *positions, int64_t count,
                             fc_strips *strips) {
    const int64_t shared = fc_round_up(fc_ceil_div(count, 4 * fc_workers(run)), FC_PANEL);
    const int64_t size = FC_MAX(FC_MIN(shared, PLAIN_STRIP), FC_PANEL);
    *strips = (fc_strips){.count = fc_ceil_div(count, size)};
    FC_NEW(run, strips->starts, strips->count + 1);
    FC_NEW(run, strips->positions, count);
    for (int64_t i = 0; i <= strips->count; i++)
        strips->starts[i] = FC_MIN(i * size, count);
    for (int64_t i = 0; i < count; i++)
        strips->positions[i] = positions ? positions[i] : (int32_t)i;
    return FC_OK;
}

void fc_strips_free(fc_run *run, fc_strips *strips) {
    FC_FREE_ALL(run, strips->starts, strips->positions, strips->cells, strips->along,
                strips->radii);
    fc_rounded_free(run, &strips->centers);
    *strips = (fc_strips){0};
}

typedef struct {
    float *reach, *least;
    int32_t *nearest;
} roughly;

static fc_status keep_least(void *context, fc_pair *pairs, int64_t count, int worker) {
    (void)worker;
    const roughly r = *(roughly *)context;
    for (int64_t i = 0; i < count;) {
        const int32_t query = pairs[i].a;
        float least = r.least[query];
        int32_t nearest = r.nearest[query];
        for (; i < count && pairs[i].a == query; i++) {
            nearest = pairs[i].square < least ? pairs[i].b : nearest;
            least = FC_MIN(pairs[i].square, least);
        }
        r.nearest[query] = nearest;
        r.least[query] = least;
        r.reach[query] = sqrtf(least);
    }
    return FC_OK;
}

fc_status fc_roughly_nearest(fc_run *run, const fc_rounded *queries, const fc_strips *strips,
                             const fc_rounded *rows, int32_t *nearest) {
    roughly r = {.nearest = nearest};
    fc_strips all;
    FC_TRY(fc_strips_in_order(run, NULL, rows->rows.count, &all));
    FC_NEW(run, r.reach, queries->rows.count);
    FC_NEW(run, r.least, queries->rows.count);
    for (int64_t i = 0; i < strips->starts[strips->count]; i++) {
        r.reach[strips->positions[i]] = r.least[strips->positions[i]] = INFINITY;
        nearest[strips->positions[i]] = 0;
    }
    FC_TRY(fc_join(run, NULL, &(fc_side){queries, strips, r.reach, NULL},
                   &(fc_side){rows, &all, NULL, NULL}, &(fc_handler){&r, keep_least, NULL}));
    FC_FREE_ALL(run, r.reach, r.least);
    fc_strips_free(run, &all);
    return FC_OK;
}

fc_status fc_take_means(fc_run *run, fc_rows rows, const int32_t *cell_of, int64_t n_cells,
                        double *centers) {
    const int64_t d = fc_dimensions(rows.space);
    double *counts, *scratch;
    FC_NEW_ZEROED(run, counts, n_cells);
    FC_NEW(run, scratch, d);
    for (int64_t i = 0; i < rows.count; i++) {
        const double *row = fc_coordinates(rows.space, rows.rows[i], 0, d, scratch);
        const double earlier = counts[cell_of[i]]++, inverse = 1 / (earlier + 1);
        for (double *mean = centers + cell_of[i] * d, *end = mean + d; mean < end; mean++)
            *mean = (*mean * earlier + *row++) * inverse;
        FC_TRY(fc_check(run));
    }
    FC_FREE_ALL(run, counts, scratch);
    return FC_OK;
}

static fc_status find_cells(fc_run *run, const fc_rounded *rounded, int64_t n_cells,
                            fc_rounded *centers, int32_t *cell_of) {
    const int64_t n = rounded->rows.count, d = rounded->frame.n_columns;
    const int64_t n_sampled = SAMPLE_PER_CELL * n_cells, spacing = n / n_sampled;
    int32_t *sample, *rows, *homes;
    double *values;
    fc_strips strips;
    FC_NEW(run, sample, n_sampled);
    FC_NEW(run, rows, n_sampled);
    FC_NEW(run, homes, n_sampled);
    FC_NEW_ZEROED(run, values, n_cells * d);
    for (int64_t i = 0; i < n_sampled; i++)
        sample[i] = (int32_t)(i * n / n_sampled + fc_mix(i) % spacing);
    for (int32_t cell = 0; cell < n_cells; cell++)
        rows[homes[cell] = cell] = fc_row_at(rounded->rows, sample[cell * SAMPLE_PER_CELL]);
    const fc_space space = fc_euclidean_space((fc_points){values, n_cells, d, FC_FLOAT64});
    FC_TRY(
        fc_take_means(run, (fc_rows){rounded->rows.space, rows, n_cells}, homes, n_cells, values));
    FC_TRY(fc_round_rows(run, &rounded->frame, fc_all_rows(&space), centers));
    FC_TRY(fc_strips_in_order(run, sample, n_sampled, &strips));
    for (int step = 0; step < LLOYD_STEPS; step++) {
        FC_TRY(fc_roughly_nearest(run, rounded, &strips, centers, cell_of));
        for (int64_t i = 0; i < n_sampled; i++) {
            rows[i] = fc_row_at(rounded->rows, sample[i]);
            homes[i] = cell_of[sample[i]];
        }
        FC_TRY(fc_take_means(run, (fc_rows){rounded->rows.space, rows, n_sampled}, homes, n_cells,
                             values));
        FC_TRY(fc_round_again(run, centers));
    }
    fc_strips_free(run, &strips);
    FC_TRY(fc_strips_in_order(run, NULL, n, &strips));
    FC_TRY(fc_roughly_nearest(run, rounded, &strips, centers, cell_of));
    fc_strips_free(run, &strips);
    centers->rows.space = NULL; /* from here on, the rounded centres are the centres */
    FC_FREE_ALL(run, sample, rows, homes, values);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_rounded *rounded;
    fc_strips *strips;
    int32_t *scratch;
} measuring;

static fc_status measure_strips(void *context, int64_t begin, int64_t end, int worker) {
    const measuring *m = context;
    fc_strips *strips = m->strips;
    for (int64_t s = begin; s < end; s++) {
        const int64_t start = strips->starts[s];
        fc_rounding center = strips->centers.roundings[strips->cells[s]];
        FC_KERNEL(m->run->dots_isa, fc_project)(
            m->rounded, strips->positions + start, strips->starts[s + 1] - start, &strips->centers,
            strips->cells[s], m->scratch + worker * fc_panel_words(m->rounded),
            strips->along + start);
        center.error = strips->radii[s] = 0;
        for (int64_t i = start; i < strips->starts[s + 1]; i++) {
            const fc_rounding *row = &m->rounded->roundings[strips->positions[i]];
            const float square = row->square + center.square - 2 * strips->along[i];
            const float radius = fc_upper_bound(row, &center, FC_MAX(square, 0), 1);
            strips->radii[s] = FC_MAX(strips->radii[s], radius);
        }
    }
    return FC_OK;
}

fc_status fc_strips_by_cells(fc_run *run, const fc_rounded *rounded, fc_strips *strips) {
    const int64_t n = rounded->rows.count, n_cells = FC_MIN(n / CELL_ROWS, MOST_CELLS);
    if (n_cells < LEAST_CELLS)
        return fc_strips_in_order(run, NULL, n, strips);
    measuring m = {run, rounded, strips, NULL};
    int32_t *cell_of;
    int64_t *next;
    *strips = (fc_strips){0};
    FC_NEW(run, cell_of, n);
    FC_TRY(find_cells(run, rounded, n_cells, &strips->centers, cell_of));
    FC_NEW_ZEROED(run, next, n_cells);
    FC_NEW(run, strips->starts, n_cells + n / FC_STRIP + 1);
    FC_NEW(run, strips->cells, n_cells + n / FC_STRIP);
    FC_NEW(run, strips->radii, n_cells + n / FC_STRIP);
    FC_NEW(run, strips->positions, n);
    FC_NEW(run, strips->along, n);
    FC_NEW(run, m.scratch, fc_workers(run) * fc_panel_words(rounded));
    for (int64_t i = 0; i < n; i++)
        next[cell_of[i]]++;
    for (int64_t cell = 0, start = 0; cell < n_cells; cell++) {
        const int64_t size = next[cell], n_parts = fc_ceil_div(size, FC_STRIP);
        for (int64_t part = 0; part < n_parts; part++) {
            strips->cells[strips->count] = (int32_t)cell;
            strips->starts[strips->count++] = start + part * size / n_parts;
        }
        next[cell] = start;
        start += size;
    }
    strips->starts[strips->count] = n;
    for (int32_t i = 0; i < n; i++)
        strips->positions[next[cell_of[i]]++] = i;
    FC_TRY(fc_parallel_for(run, strips->count, 4, measure_strips, &m));
    FC_FREE_ALL(run, cell_of, next, m.scratch);
    return FC_OK;
}
