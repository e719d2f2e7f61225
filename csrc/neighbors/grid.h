/* A grid over up to three columns, whose cells are so small that all rows of one are neighbours.
 *
 * Only cells with rows exist. They are sorted with the last column running fastest, so the cells
 * that can hold a row's neighbours, two steps each way, are a few runs of consecutive cells. */
#ifndef FC_GRID_H
#define FC_GRID_H

#include "base/run.h"
#include "spaces/space.h"

enum { FC_GRID_COLUMNS = 3, FC_GRID_REACH = 2, FC_GRID_RUNS = 25, FC_GRID_PADDING = 16 };

typedef struct {
    const fc_space *space;
    double limit; /* reduced */
    int64_t n_columns, n_cells;
    int32_t *rows;                    /* by place */
    double *columns[FC_GRID_COLUMNS]; /* by place, and then infinite padding */
    uint64_t *keys;                   /* by cell, rising, and then padding above all */
    int32_t *starts;                  /* by cell, and one more: places */
    /* From a cell's key to the middle of each run: its own first, then the nearer before the
     * farther */
    int64_t offsets[FC_GRID_RUNS];
    int n_runs;
} fc_grid;

/* Leaves n_cells 0 if no grid fits: the metric, the columns, or a range of over 2^30 cells. */
fc_status fc_grid_build(fc_run *run, fc_grid *grid, const fc_space *space, double radius);
void fc_grid_free(fc_run *run, fc_grid *grid);

/* Where each run began last time. One serves cells in rising order. */
typedef struct {
    int64_t cells[FC_GRID_RUNS];
} fc_grid_cursor;

typedef struct {
    int64_t begin, end;
} fc_cell_run;

void fc_grid_seek(const fc_grid *grid, int64_t cell, fc_grid_cursor *cursor);

FC_INLINE fc_cell_run fc_grid_run(const fc_grid *grid, fc_grid_cursor *cursor, int64_t cell,
                                  int run) {
    const uint64_t *keys = grid->keys;
    const uint64_t least = keys[cell] + (uint64_t)(grid->offsets[run] - FC_GRID_REACH);
    int64_t begin = cursor->cells[run], length = 0;
    while (keys[begin + 3] < least)
        begin += 4;
    begin += (keys[begin] < least) + (keys[begin + 1] < least) + (keys[begin + 2] < least);
    for (int i = 0; i <= 2 * FC_GRID_REACH; i++)
        length += keys[begin + i] <= least + 2 * FC_GRID_REACH;
    cursor->cells[run] = begin;
    return (fc_cell_run){begin, begin + length};
}

#endif
