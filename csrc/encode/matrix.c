/* Each cell is read once, in runs along its row. A tile below the diagonal is first copied to
 * scratch, where reading it by column stays in cache. Extremes don't depend on the order in which
 * they are met. */
#include "encode/matrix.h"

#include <string.h>

enum { TILE = 192, PITCH = TILE + 16, CELLS_PER_TASK = 1 << 18 };

typedef struct {
    fc_run *run;
    fc_points matrix;
    fc_survey *found; /* by worker */
    double *scratch;  /* by worker: TILE rows of PITCH */
} pass;

static fc_status survey_band(void *context, int64_t top, int64_t bottom, int worker) {
    const pass p = *(pass *)context;
    const int64_t n = p.matrix.n_rows, size = fc_value_size(&p.matrix), height = bottom - top;
    const char *cells = p.matrix.values;
    char *lower = (char *)(p.scratch + (int64_t)worker * TILE * PITCH);
    fc_points mirror = p.matrix;
    mirror.values = lower, mirror.n_rows = TILE, mirror.n_columns = PITCH;
    for (int64_t left = top; left < n; left += TILE) {
        const int64_t width = FC_MIN(TILE, n - left);
        for (int64_t j = 0; j < width; j++)
            memcpy(lower + j * PITCH * size, cells + ((left + j) * n + top) * size, height * size);
        FC_KERNEL(p.run->isa, fc_survey_tile)(&p.matrix, top * n + left, height, width, &mirror,
                                              p.found + worker);
        FC_TRY(fc_check(p.run));
    }
    return FC_OK;
}

static fc_status survey_cells(void *context, int64_t begin, int64_t end, int worker) {
    const pass p = *(pass *)context;
    FC_KERNEL(p.run->isa, fc_survey_cells)(&p.matrix, begin, end - begin, p.found + worker);
    return FC_OK;
}

fc_status fc_survey_matrix(fc_run *run, const fc_points *matrix, bool mirrored, fc_survey *found) {
    const int n_workers = fc_workers(run);
    pass p = {run, *matrix, NULL, NULL};
    FC_NEW_ZEROED(run, p.found, n_workers);
    FC_NEW(run, p.scratch, mirrored ? (int64_t)n_workers * TILE * PITCH : 1);
    const int64_t n_cells = matrix->n_rows * matrix->n_columns;
    FC_TRY(mirrored ? fc_parallel_for(run, matrix->n_rows, TILE, survey_band, &p)
                    : fc_parallel_for(run, n_cells, CELLS_PER_TASK, survey_cells, &p));
    *found = p.found[0];
    for (const fc_survey *s = p.found + 1; s < p.found + n_workers; s++)
        *found = (fc_survey){FC_MIN(found->low, s->low), FC_MAX(found->high, s->high),
                             FC_MAX(found->gap, s->gap), found->has_nan || s->has_nan};
    FC_FREE_ALL(run, p.found, p.scratch);
    return FC_OK;
}
