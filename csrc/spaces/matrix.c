/* Bands of lines, tile by tile. Long rows of one space are measured once for each pair. */
#include "spaces/matrix.h"

#include <string.h>

#include "spaces/self_tile.h"

enum { LINES = 16, WIDTH = 128 };
enum { MIRRORED_COLUMNS = 12 }; /* in fewer, measuring again is as quick as copying */

typedef struct {
    fc_run *run;
    const fc_space *space;
    fc_self_panel panel;
    double *out;
} matrix_job;

static fc_status fill_lines(void *context, int64_t first, int64_t last, int worker) {
    (void)worker;
    const matrix_job *job = context;
    const int64_t n = job->panel.plain.count;
    double tile[LINES * WIDTH];
    for (int64_t begin = 0; begin < n; begin += WIDTH) {
        const int64_t end = FC_MIN(begin + WIDTH, n);
        fc_tile(job->run, job->space, NULL, first, last - first, &job->panel.plain, begin, end,
                tile, WIDTH);
        for (int64_t row = first; row < last; row++)
            memcpy(job->out + row * n + begin, tile + (row - first) * WIDTH,
                   (end - begin) * sizeof *tile);
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static fc_status fill_lines_and_columns(void *context, int64_t first, int64_t last, int worker) {
    (void)worker;
    const matrix_job *job = context;
    const int64_t n = job->panel.plain.count;
    double tile[LINES][WIDTH];
    for (int64_t begin = first; begin < n; begin += WIDTH) {
        const int64_t end = FC_MIN(begin + WIDTH, n);
        fc_self_tile(job->run, &job->panel, first, last, begin, end, tile[0], WIDTH);
        for (int64_t row = first; row < last; row++)
            memcpy(job->out + row * n + begin, tile[row - first], (end - begin) * sizeof **tile);
        for (int64_t other = FC_MAX(begin, last); other < end; other++)
            for (int64_t row = first; row < last; row++)
                job->out[other * n + row] = tile[row - first][other - begin];
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_all_distances(fc_run *run, const fc_space *a, const fc_space *b, double *out) {
    const bool mirrors = a == b && fc_dimensions(a) >= MIRRORED_COLUMNS;
    matrix_job job = {.run = run, .space = a, .out = out};
    FC_TRY(mirrors ? fc_self_panel_build(run, &job.panel, a, NULL, a->n_rows)
                   : fc_panel_build(run, &job.panel.plain, b, NULL, 0, b->n_rows));
    FC_TRY(fc_parallel_for(run, a->n_rows, LINES, mirrors ? fill_lines_and_columns : fill_lines,
                           &job));
    fc_self_panel_free(run, &job.panel);
    return FC_OK;
}
