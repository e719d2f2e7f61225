/* Building the grid (Gunawan, 2013) with one radix sort. Cells are a little smaller than they could
 * be, by more than the rounding of any cell number under 2^30. */
#include "neighbors/grid.h"

#include <math.h>

#include "base/bounds.h"
#include "base/sort.h"

enum { CHUNK = 1 << 14 };

typedef struct {
    double low[FC_GRID_COLUMNS], high[FC_GRID_COLUMNS];
} bounds;

typedef struct {
    fc_run *run;
    fc_grid *grid;
    bounds *chunks, all;
    double cells_per_unit;
    int64_t strides[FC_GRID_COLUMNS];
    uint64_t *keys;       /* by place */
    int64_t *first_cells; /* by chunk */
} builder;

static fc_status find_bounds(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const builder *b = context;
    const fc_space space = *b->grid->space;
    bounds *of_chunk = &b->chunks[begin / CHUNK];
    const fc_points part = {fc_value_address(&space, begin, 0), end - begin, b->grid->n_columns,
                            space.points.storage};
    if (!space.lengths)
        return fc_points_bounds(b->run, &part, of_chunk->low, of_chunk->high);
    for (int64_t c = 0; c < b->grid->n_columns; c++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t row = begin; row < end; row++) {
            const double x = fc_coordinate(&space, row, c);
            low = FC_MIN(low, x);
            high = FC_MAX(high, x);
        }
        of_chunk->low[c] = low;
        of_chunk->high[c] = high;
    }
    return FC_OK;
}

/* Numbers the cells, with a margin all round. False if there would be too many. */
static bool choose_strides(builder *b, int64_t n_chunks) {
    int64_t stride = 1;
    b->all = b->chunks[0];
    for (int64_t c = b->grid->n_columns - 1; c >= 0; c--) {
        for (int64_t chunk = 1; chunk < n_chunks; chunk++) {
            b->all.low[c] = FC_MIN(b->all.low[c], b->chunks[chunk].low[c]);
            b->all.high[c] = FC_MAX(b->all.high[c], b->chunks[chunk].high[c]);
        }
        const double extent =
            (b->all.high[c] - b->all.low[c]) * b->cells_per_unit + 2 * FC_GRID_REACH + 2;
        if (extent > 0x1p30 || extent * (double)stride > 0x1p62)
            return false;
        b->strides[c] = stride;
        stride *= (int64_t)extent;
    }
    return true;
}

static void list_runs(fc_grid *grid, const int64_t *strides) {
    const int reach_0 = grid->n_columns > 1 ? FC_GRID_REACH : 0,
              reach_1 = grid->n_columns > 2 ? FC_GRID_REACH : 0;
    for (int square = 0; square <= 2 * FC_GRID_REACH * FC_GRID_REACH; square++)
        for (int i = -reach_0; i <= reach_0; i++)
            for (int j = -reach_1; j <= reach_1; j++)
                if (i * i + j * j == square)
                    grid->offsets[grid->n_runs++] = i * strides[0] + j * strides[1];
}

static fc_status compute_keys(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const builder b = *(builder *)context;
    const fc_space space = *b.grid->space;
    for (int64_t row = begin; row < end; row++) {
        int64_t key = 0;
        for (int64_t c = 0; c < space.points.n_columns; c++) {
            const double steps = (fc_coordinate(&space, row, c) - b.all.low[c]) * b.cells_per_unit;
            key += ((int64_t)steps + FC_GRID_REACH) * b.strides[c];
        }
        b.keys[row] = (uint64_t)key;
        b.grid->rows[row] = (int32_t)row;
    }
    return FC_OK;
}

static fc_status count_cells(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const builder *b = context;
    int64_t count = begin == 0;
    for (int64_t place = FC_MAX(begin, 1); place < end; place++)
        count += b->keys[place] != b->keys[place - 1];
    b->first_cells[begin / CHUNK + 1] = count;
    return FC_OK;
}

static fc_status write_cells(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const builder *b = context;
    const fc_grid grid = *b->grid;
    const int64_t last = b->first_cells[begin / CHUNK + 1];
    for (int64_t place = begin, cell = b->first_cells[begin / CHUNK]; place < end && cell < last;
         place++) {
        grid.keys[cell] = b->keys[place];
        grid.starts[cell] = (int32_t)place;
        cell += place == 0 || b->keys[place] != b->keys[place - 1];
    }
    return FC_OK;
}

static fc_status gather_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_grid grid = *(fc_grid *)context;
    const fc_space space = *grid.space;
    for (int64_t place = begin; place < end; place++) {
        FC_PREFETCH(fc_value_address(&space, grid.rows[FC_MIN(place + 32, end - 1)], 0));
        for (int64_t c = 0; c < grid.n_columns; c++)
            grid.columns[c][place] = fc_coordinate(&space, grid.rows[place], c);
    }
    return FC_OK;
}

static fc_status sort_into_cells(fc_run *run, builder *b, int64_t n_chunks) {
    fc_grid *grid = b->grid;
    const int64_t n = grid->space->n_rows;
    FC_NEW(run, grid->rows, n);
    FC_NEW(run, b->keys, n);
    FC_NEW_ZEROED(run, b->first_cells, n_chunks + 1);
    FC_TRY(fc_parallel_for(run, n, CHUNK, compute_keys, b));
    FC_TRY(fc_sort_by_key(run, b->keys, grid->rows, n));
    FC_TRY(fc_parallel_for(run, n, CHUNK, count_cells, b));
    for (int64_t chunk = 0; chunk < n_chunks; chunk++)
        b->first_cells[chunk + 1] += b->first_cells[chunk];
    grid->n_cells = b->first_cells[n_chunks];
    FC_NEW(run, grid->keys, grid->n_cells + FC_GRID_PADDING);
    FC_NEW(run, grid->starts, grid->n_cells + 1);
    FC_TRY(fc_parallel_for(run, n, CHUNK, write_cells, b));
    grid->starts[grid->n_cells] = (int32_t)n;
    memset(grid->keys + grid->n_cells, 0xff, FC_GRID_PADDING * sizeof *grid->keys);
    FC_FREE_ALL(run, b->first_cells, b->keys);
    for (int64_t c = 0; c < grid->n_columns; c++) {
        FC_NEW(run, grid->columns[c], n + FC_GRID_PADDING);
        for (int64_t place = n; place < n + FC_GRID_PADDING; place++)
            grid->columns[c][place] = INFINITY;
    }
    return fc_parallel_for(run, n, CHUNK, gather_rows, grid);
}

fc_status fc_grid_build(fc_run *run, fc_grid *grid, const fc_space *space, double radius) {
    const int64_t d = fc_dimensions(space), n_chunks = fc_ceil_div(space->n_rows, CHUNK);
    *grid = (fc_grid){.space = space, .limit = fc_reduced_limit(space, radius), .n_columns = d};
    const double side = fc_sums_squares(space) ? sqrt(grid->limit / (double)d) : grid->limit;
    if (!fc_can(space, FC_HAS_CELLS) || d > FC_GRID_COLUMNS || side < 1e-140)
        return FC_OK;
    builder b = {.run = run, .grid = grid, .cells_per_unit = (1 + 1e-5) / side};
    FC_NEW(run, b.chunks, n_chunks);
    FC_TRY(fc_parallel_for(run, space->n_rows, CHUNK, find_bounds, &b));
    const bool fits = choose_strides(&b, n_chunks);
    fc_free(run, b.chunks);
    if (!fits)
        return FC_OK;
    list_runs(grid, b.strides);
    return sort_into_cells(run, &b, n_chunks);
}

void fc_grid_free(fc_run *run, fc_grid *grid) {
    for (int c = 0; c < FC_GRID_COLUMNS; c++)
        fc_free(run, grid->columns[c]);
    FC_FREE_ALL(run, grid->rows, grid->keys, grid->starts);
    *grid = (fc_grid){0};
}

void fc_grid_seek(const fc_grid *grid, int64_t cell, fc_grid_cursor *cursor) {
    for (int run = 0; run < grid->n_runs; run++) {
        const uint64_t least = grid->keys[cell] + (uint64_t)(grid->offsets[run] - FC_GRID_REACH);
        int64_t low = 0;
        for (int64_t length = grid->n_cells; length > 1; length -= length / 2)
            low += grid->keys[low + length / 2] < least ? length / 2 : 0;
        cursor->cells[run] = low;
    }
}
