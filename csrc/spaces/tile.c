/* Packing panels, and the tile kernels that the table of metrics names. */
#include "spaces/tile.h"

#include <string.h>

#include "spaces/set_tile.h"

fc_status fc_panel_init(fc_run *run, fc_panel *panel, const fc_space *space, int64_t capacity) {
    *panel = (fc_panel){.space = space, .n_columns = fc_dimensions(space)};
    capacity = fc_round_up(capacity, FC_GROUP);
    FC_NEW(run, panel->rows, capacity);
    FC_NEW(run, panel->values, capacity * panel->n_columns);
    return FC_OK;
}

void fc_panel_free(fc_run *run, fc_panel *panel) {
    FC_FREE_ALL(run, panel->rows, panel->values);
    *panel = (fc_panel){0};
}

void fc_panel_fill(fc_panel *panel, int64_t begin, int64_t end) {
    const fc_space space = *panel->space;
    for (int64_t place = begin; place < fc_round_up(end, FC_GROUP); place++) {
        const int64_t row = panel->rows[place] = panel->rows[FC_MIN(place, end - 1)];
        double *values = fc_panel_at(panel, place);
        for (int64_t column = 0; column < panel->n_columns; column++)
            values[column * FC_GROUP] = fc_coordinate(&space, row, column);
    }
}

static void name_rows(fc_panel *panel, const int32_t *rows, int64_t first, int64_t count) {
    panel->count = count;
    for (int64_t i = 0; i < count; i++)
        panel->rows[i] = rows ? rows[first + i] : (int32_t)(first + i);
}

void fc_panel_pack(fc_panel *panel, const int32_t *rows, int64_t first, int64_t count) {
    name_rows(panel, rows, first, count);
    fc_panel_fill(panel, 0, count);
}

static fc_status fill_places(void *panel, int64_t begin, int64_t end, int worker) {
    (void)worker;
    fc_panel_fill(panel, begin, end);
    return FC_OK;
}

fc_status fc_panel_build(fc_run *run, fc_panel *panel, const fc_space *space, const int32_t *rows,
                         int64_t first, int64_t count) {
    FC_TRY(fc_panel_init(run, panel, space, count));
    name_rows(panel, rows, first, count);
    int64_t grain = fc_round_up(1 + (1 << 16) / (panel->n_columns + 1), FC_GROUP);
    return fc_parallel_for(run, count, grain, fill_places, panel);
}

static void matrix_line(const fc_space *space, int64_t row, const fc_panel *panel, int64_t begin,
                        int64_t end, double *out) {
    const fc_points matrix = space->points;
    const int32_t *ids = panel->space->ids;
    const int64_t line = space->ids ? space->ids[row] : row;
    if (matrix.storage == FC_FLOAT64 && !ids) {
        const double *cells = (const double *)matrix.values + line * matrix.n_columns;
        const int32_t *others = panel->rows + begin;
        const int64_t count = end - begin;
        /* Callers go along a line piece by piece, and along too many lines for the processor. */
        for (int64_t i = 0; i < count && end + count <= panel->count; i += 8)
            FC_PREFETCH(cells + others[count + i]);
        for (int64_t i = 0; i < count; i++)
            out[i] = cells[others[i]];
        for (int64_t i = 0; i < count; i++)
            out[i] = out[i] > 0 ? out[i] : 0;
        return;
    }
    for (int64_t place = begin; place < end; place++) {
        int32_t other = panel->rows[place];
        double value = fc_point_value(&matrix, line, ids ? ids[other] : other);
        out[place - begin] = value > 0 ? value : 0;
    }
}

void fc_tile_by_pairs(const fc_run *run, const fc_space *space, const int32_t *rows, int64_t first,
                      int64_t count, const fc_panel *panel, int64_t begin, int64_t end, double *out,
                      int64_t stride, bool finish) {
    (void)run;
    const int64_t width = fc_round_up(end, FC_GROUP) - begin;
    for (int64_t i = first; i < first + count; i++, out += stride) {
        for (int64_t j = 0; j < width; j++)
            out[j] = fc_reduced_distance(space, rows ? rows[i] : i, panel->space,
                                         panel->rows[begin + j]);
        for (int64_t j = 0; finish && space->metric->finishing != FC_AS_IS && j < width; j++)
            out[j] = fc_finish(space, out[j]);
    }
}

void fc_tile_by_norm(const fc_run *run, const fc_space *space, const int32_t *rows, int64_t first,
                     int64_t count, const fc_panel *panel, int64_t begin, int64_t end, double *out,
                     int64_t stride, bool finish) {
    FC_KERNEL(run->isa, fc_point_tile)(space, rows, first, count, panel, begin, end, out, stride,
                                       finish);
}

void fc_tile_by_overlap(const fc_run *run, const fc_space *space, const int32_t *rows,
                        int64_t first, int64_t count, const fc_panel *panel, int64_t begin,
                        int64_t end, double *out, int64_t stride, bool finish) {
    end = fc_round_up(end, FC_GROUP);
    for (int64_t i = first, taken; i < first + count; i += taken, out += taken * stride) {
        taken = space->sets.items_per_step
                    ? 0
                    : FC_KERNEL(run->isa, fc_set_tile)(space, rows, i, first + count - i, panel,
                                                       begin, end, out, stride);
        if (!taken)
            fc_tile_by_pairs(run, space, rows, i, taken = 1, panel, begin, end, out, stride,
                             finish);
    }
}

void fc_tile_of_matrix(const fc_run *run, const fc_space *space, const int32_t *rows, int64_t first,
                       int64_t count, const fc_panel *panel, int64_t begin, int64_t end,
                       double *out, int64_t stride, bool finish) {
    if (space->layout != FC_FULL)
        fc_tile_by_pairs(run, space, rows, first, count, panel, begin, end, out, stride, finish);
    else
        for (int64_t i = first; i < first + count; i++, out += stride)
            matrix_line(space, rows ? rows[i] : i, panel, begin, fc_round_up(end, FC_GROUP), out);
}

void fc_tile_of_gower(const fc_run *run, const fc_space *space, const int32_t *rows, int64_t first,
                      int64_t count, const fc_panel *panel, int64_t begin, int64_t end, double *out,
                      int64_t stride, bool finish) {
    (void)finish;
    FC_KERNEL(run->isa, fc_gower_tile)(space, rows, first, count, panel, begin, end, out, stride);
}

enum { MATRIX_ROWS = 16, MATRIX_WIDTH = 128 };

typedef struct {
    fc_run *run;
    const fc_space *space;
    fc_panel panel;
    double *out;
} matrix_job;

static fc_status fill_lines(void *context, int64_t first, int64_t last, int worker) {
    (void)worker;
    const matrix_job *job = context;
    const int64_t n = job->panel.count;
    double tile[MATRIX_ROWS * MATRIX_WIDTH];
    for (int64_t begin = 0; begin < n; begin += MATRIX_WIDTH) {
        const int64_t end = FC_MIN(begin + MATRIX_WIDTH, n);
        fc_tile(job->run, job->space, NULL, first, last - first, &job->panel, begin, end, tile,
                MATRIX_WIDTH);
        for (int64_t row = first; row < last; row++)
            memcpy(job->out + row * n + begin, tile + (row - first) * MATRIX_WIDTH,
                   (end - begin) * sizeof *tile);
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_all_distances(fc_run *run, const fc_space *a, const fc_space *b, double *out) {
    matrix_job job = {.run = run, .space = a, .out = out};
    FC_TRY(fc_panel_build(run, &job.panel, b, NULL, 0, b->n_rows));
    FC_TRY(fc_parallel_for(run, a->n_rows, MATRIX_ROWS, fill_lines, &job));
    fc_panel_free(run, &job.panel);
    return FC_OK;
}
