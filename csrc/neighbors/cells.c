/* Cells for the approximate search: a few of Lloyd's steps on a sample, from random rows. There are
 * about as many cells as rows in one, so this takes time in proportion to n^1.5. */
#include "neighbors/cells.h"

#include <string.h>

#include "base/grouping.h"
#include "base/sort.h"
#include "spaces/copies.h"

enum { SAMPLE_PER_CELL = 32, LLOYD_STEPS = 3, MOST_CELLS = 1 << 15, CHUNK = 1024 };
enum { MOST_MODES_PER_CELL = 6, LEAST_BASIN = 8, NEAR_MODE = 16 };

fc_status fc_gather(fc_run *run, const fc_rounded *all, const int32_t *rows, int64_t count,
                    fc_prepared *gathered) {
    fc_rounded *part = &gathered->rounded;
    const size_t size = (size_t)all->stride * sizeof *all->words;
    *part = *all;
    part->rows = (fc_rows){all->rows.space, rows, count};
    FC_NEW(run, part->words, count * all->stride + FC_OVERREAD_WORDS);
    FC_NEW(run, part->roundings, count);
    for (int64_t i = 0; i < count; i++) {
        memcpy(part->words + i * all->stride, all->words + rows[i] * all->stride, size);
        part->roundings[i] = all->roundings[rows[i]];
    }
    memset(part->words + count * all->stride, 0, FC_OVERREAD_WORDS * sizeof *part->words);
    return fc_strips_in_order(run, NULL, count, &gathered->strips);
}

typedef struct {
    fc_run *run;
    const fc_rounded *all;
    const int32_t *rows;
    fc_prepared centers;
    fc_ranked homes;
} housing;

static fc_status house_chunk(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const housing *h = context;
    const int64_t k = h->homes.k;
    fc_prepared chunk;
    FC_TRY(fc_gather(h->run, h->all, h->rows + begin, end - begin, &chunk));
    FC_TRY(fc_top_k(h->run, &(fc_top_k_search){.rows = &h->centers, .queries = &chunk},
                    (fc_ranked){k, h->homes.distances + begin * k, h->homes.rows + begin * k}));
    fc_prepared_free(h->run, &chunk);
    return FC_OK;
}

static fc_status find_homes(fc_run *run, const fc_rounded *all, const fc_space *centers,
                            fc_rows rows, fc_ranked homes) {
    housing h = {.run = run, .all = all, .rows = rows.rows, .homes = homes};
    FC_TRY(fc_prepare(run, &all->frame, fc_all_rows(centers), 0, &h.centers));
    FC_TRY(fc_parallel_stage(run, "finding cells", rows.count, CHUNK, house_chunk, &h));
    fc_prepared_free(run, &h.centers);
    return FC_OK;
}

static fc_status find_centers(fc_run *run, const fc_rounded *all, fc_rows rows, uint64_t seed,
                              fc_space *centers) {
    const int64_t d = all->frame.n_columns;
    const int64_t n_cells = FC_MIN((int64_t)sqrt((double)rows.count), MOST_CELLS);
    const int64_t n_sampled = FC_MIN(SAMPLE_PER_CELL * n_cells, rows.count);
    int32_t *sample;
    double *values;
    fc_ranked homes = {.k = 1};
    FC_NEW(run, homes.distances, n_sampled);
    FC_NEW(run, homes.rows, n_sampled);
    FC_NEW(run, sample, n_sampled);
    FC_NEW_ZEROED(run, values, n_cells * d);
    *centers = fc_euclidean_space((fc_points){.values = values, .n_rows = n_cells, .n_columns = d});
    for (int32_t i = 0; i < n_cells; i++)
        sample[homes.rows[i] = i] = fc_spread_row(rows, i, n_cells, seed);
    FC_TRY(fc_take_means(run, (fc_rows){rows.space, sample, n_cells}, homes.rows, n_cells, values));
    for (int64_t i = 0; i < n_sampled; i++)
        sample[i] = fc_spread_row(rows, i, n_sampled, seed + 1);
    const fc_rows sampled = {rows.space, sample, n_sampled};
    for (int step = 0; step < LLOYD_STEPS; step++) {
        FC_TRY(find_homes(run, all, centers, sampled, homes));
        FC_TRY(fc_take_means(run, sampled, homes.rows, n_cells, values));
    }
    FC_FREE_ALL(run, sample, homes.distances, homes.rows);
    return FC_OK;
}

/* Within a cell, rows go by their second home, so that a block of them lies on one side. */
static fc_status list_members(fc_run *run, fc_rows rows, fc_ranked homes, fc_cells *cells) {
    int32_t *members, *firsts;
    uint64_t *keys;
    FC_NEW(run, firsts, rows.space->n_rows);
    FC_TRY(fc_first_copies(run, rows.space, firsts));
    FC_NEW(run, members, rows.count);
    FC_NEW(run, keys, rows.count);
    FC_NEW_ZEROED(run, cells->starts, cells->centers.n_rows + 1);
    for (int64_t i = 0; i < rows.count; i++) {
        const int32_t *own = homes.rows + i * FC_HOMES;
        members[i] = rows.rows[i];
        keys[i] = (uint64_t)own[0] << 48 | (uint64_t)own[1] << 32 | (uint64_t)firsts[members[i]];
        cells->starts[own[0] + 1]++;
    }
    fc_lengths_to_starts(cells->starts, cells->centers.n_rows);
    FC_TRY(fc_sort_by_key(run, keys, members, rows.count));
    cells->members = (fc_rows){rows.space, members, rows.count};
    FC_FREE_ALL(run, firsts, keys);
    return FC_OK;
}

static fc_status list_visitors(fc_run *run, fc_rows rows, fc_ranked homes, fc_cells *cells) {
    const int64_t count = rows.count * FC_HOMES;
    uint64_t *keys;
    FC_NEW(run, keys, count);
    FC_NEW(run, cells->visitors, count);
    FC_NEW_ZEROED(run, cells->first_visitor, cells->centers.n_rows + 1);
    for (int64_t i = 0; i < count; i++) {
        keys[i] = (uint64_t)homes.rows[i] << 24 | fc_key_of_double(homes.distances[i]) >> 40;
        cells->visitors[i] = rows.rows[i / FC_HOMES];
        cells->first_visitor[homes.rows[i] + 1]++;
    }
    fc_lengths_to_starts(cells->first_visitor, cells->centers.n_rows);
    FC_TRY(fc_sort_by_key(run, keys, cells->visitors, count));
    fc_free(run, keys);
    return FC_OK;
}

static fc_status house_rows(fc_run *run, const fc_rounded *all, fc_rows rows, fc_cells *cells) {
    fc_ranked homes = {.k = FC_HOMES};
    FC_NEW(run, homes.distances, rows.count * FC_HOMES);
    FC_NEW(run, homes.rows, rows.count * FC_HOMES);
    FC_TRY(find_homes(run, all, &cells->centers, rows, homes));
    FC_TRY(list_members(run, rows, homes, cells));
    FC_TRY(list_visitors(run, rows, homes, cells));
    FC_FREE_ALL(run, homes.distances, homes.rows);
    return FC_OK;
}

fc_status fc_cells_build(fc_run *run, const fc_rounded *all, fc_rows rows, uint64_t seed,
                         fc_cells *cells) {
    FC_TRY(find_centers(run, all, rows, seed, &cells->centers));
    return house_rows(run, all, rows, cells);
}

/* Each row steps to the densest of its neighbours, until it is the densest: a mode. */
static fc_status measure_basins(fc_run *run, fc_rows rows, fc_ranked lists, int32_t *sizes) {
    int32_t *denser;
    FC_NEW(run, denser, rows.space->n_rows);
    for (int64_t i = 0; i < rows.count; i++) {
        const int32_t row = rows.rows[i], *list = lists.rows + row * lists.k;
        int32_t best = row;
        for (int64_t j = 1; j < FC_MIN(lists.k, NEAR_MODE); j++) {
            const double reach = *fc_kth_distance(lists, list[j]),
                         least = *fc_kth_distance(lists, best);
            best = reach < least || (reach == least && list[j] < best) ? list[j] : best;
        }
        denser[row] = best;
        if (i % 4096 == 0)
            FC_TRY(fc_check(run));
    }
    for (int64_t i = 0; i < rows.count; i++) {
        int32_t row = rows.rows[i];
        while (denser[row] != row)
            row = denser[row] = denser[denser[row]];
        sizes[row]++;
    }
    fc_free(run, denser);
    return FC_OK;
}

fc_status fc_cells_around_modes(fc_run *run, const fc_rounded *all, fc_rows rows, fc_ranked lists,
                                fc_cells *cells, bool *are_new) {
    const int64_t d = all->frame.n_columns, near = FC_MIN(lists.k, NEAR_MODE);
    int32_t *sizes, *modes, *around, *mode_of;
    uint64_t *keys;
    double *values;
    int64_t count = 0;
    FC_NEW_ZEROED(run, sizes, rows.space->n_rows);
    FC_NEW(run, modes, rows.count / LEAST_BASIN);
    FC_NEW(run, keys, rows.count / LEAST_BASIN);
    FC_TRY(measure_basins(run, rows, lists, sizes));
    for (int32_t row = 0; row < rows.space->n_rows; row++)
        if (sizes[row] >= LEAST_BASIN) {
            keys[count] = (uint64_t)(rows.count - sizes[row]);
            modes[count++] = row;
        }
    FC_TRY(fc_sort_by_key(run, keys, modes, count));
    count = FC_MIN(count, FC_MIN(MOST_MODES_PER_CELL * cells->centers.n_rows, MOST_CELLS));
    *are_new = count >= FC_MAX(cells->centers.n_rows / 2, FC_HOMES);
    if (*are_new) {
        fc_cells_free(run, cells);
        FC_NEW(run, around, count * near);
        FC_NEW(run, mode_of, count * near);
        FC_NEW_ZEROED(run, values, count * d);
        for (int64_t i = 0; i < count * near; i++)
            around[i] = lists.rows[modes[mode_of[i] = (int32_t)(i / near)] * lists.k + i % near];
        FC_TRY(fc_take_means(run, (fc_rows){rows.space, around, count * near}, mode_of, count,
                             values));
        cells->centers = fc_euclidean_space((fc_points){values, count, d, FC_FLOAT64});
        FC_FREE_ALL(run, around, mode_of);
        FC_TRY(house_rows(run, all, rows, cells));
    }
    FC_FREE_ALL(run, sizes, modes, keys);
    return FC_OK;
}

void fc_cells_free(fc_run *run, fc_cells *cells) {
    FC_FREE_ALL(run, (void *)cells->centers.points.values, (void *)cells->members.rows,
                cells->starts, cells->visitors, cells->first_visitor);
}
