/* Packing panels, and the tile kernels that the table of metrics names. */
#include "spaces/tile.h"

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

/* Long rows go a piece at a time, so that a group's values stay in the cache while it fills. */
void fc_panel_fill(fc_panel *panel, int64_t begin, int64_t end) {
    enum { PIECE = 128, SHORT = 8 };
    const fc_space space = *panel->space;
    const int64_t d = panel->n_columns, past = fc_round_up(end, FC_GROUP);
    for (int64_t place = end; place < past; place++)
        panel->rows[place] = panel->rows[end - 1];
    for (int64_t place = begin; d <= SHORT && place < past; place++)
        for (int64_t column = 0; column < d; column++)
            fc_panel_at(panel, place)[column * FC_GROUP] =
                fc_coordinate(&space, panel->rows[place], column);
    for (int64_t top = begin; d > SHORT && top < past; top += FC_GROUP)
        for (int64_t first = 0; first < d; first += PIECE)
            for (int64_t place = top; place < FC_MIN(top + FC_GROUP, past); place++) {
                const int64_t count = FC_MIN(PIECE, d - first);
                double scratch[PIECE], *values = fc_panel_at(panel, place) + first * FC_GROUP;
                const double *x = fc_coordinates(&space, panel->rows[place], first, count, scratch);
                for (int64_t column = 0; column < count; column++)
                    values[column * FC_GROUP] = x[column];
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
