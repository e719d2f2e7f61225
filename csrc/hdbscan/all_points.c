/* Measures a few whole lines of the matrix at a time. */
#include "hdbscan/all_points.h"

#include <string.h>

enum { LINES = 4, CELLS_PER_TASK = 1 << 17 };

typedef struct {
    fc_run *run;
    fc_panel panel;
    int64_t dimensions, stride;
    double *lines, *cores; /* lines: by worker */
} measuring;

static fc_status measure_lines(void *context, int64_t begin, int64_t end, int worker) {
    const measuring *m = context;
    const fc_space *space = m->panel.space;
    const int64_t n = space->n_rows,
                  width = fc_round_up(1 + (1 << 20) / (fc_dimensions(space) + 16), FC_POWER_BLOCK);
    double *lines = m->lines + worker * LINES * m->stride;
    for (int64_t first = begin; first < end; first += LINES) {
        const int64_t count = FC_MIN(LINES, end - first);
        for (int64_t at = 0; at < n; at += width) {
            fc_tile(m->run, space, NULL, first, count, &m->panel, at, FC_MIN(at + width, n),
                    lines + at, m->stride);
            FC_TRY(fc_check(m->run));
        }
        for (int64_t i = 0; i < count; i++) {
            double *line = lines + i * m->stride;
            line[first + i] = 0;
            memset(line + n, 0, (m->stride - n) * sizeof *line);
            m->cores[first + i] =
                FC_KERNEL(m->run->isa, fc_all_points_core)(line, n, m->dimensions);
        }
    }
    return FC_OK;
}

fc_status fc_all_points_cores(fc_run *run, const fc_space *space, int64_t dimensions,
                              double *cores) {
    const int64_t n = space->n_rows;
    measuring m = {run, .dimensions = dimensions, .stride = fc_round_up(n, FC_POWER_BLOCK),
                   .cores = cores};
    FC_TRY(fc_panel_build(run, &m.panel, space, NULL, 0, n));
    FC_NEW(run, m.lines, fc_workers(run) * LINES * m.stride);
    const int64_t grain = LINES * (1 + CELLS_PER_TASK / (n * (fc_dimensions(space) + 4)));
    FC_TRY(fc_parallel_stage(run, "core distances", n, grain, measure_lines, &m));
    fc_free(run, m.lines);
    fc_panel_free(run, &m.panel);
    return FC_OK;
}
