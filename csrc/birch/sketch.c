/* The count sketch (Charikar, Chen and Farach-Colton, 2002): each column, less the origin's, is
 * added to one of a few sums with a random sign. A squared distance keeps its mean. O(n d). */
#include "birch/sketch.h"

enum { WIDTH = FC_SKETCH_COLUMNS, CELLS_PER_TASK = 1 << 17 };

typedef struct {
    const fc_points *points;
    const double *origin;
    double *signs, most, *out;
} sketching;

static fc_status sketch_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sketching job = *(sketching *)context;
    const int64_t d = job.points->n_columns;
    for (int64_t row = begin; row < end; row++) {
        double sums[WIDTH] = {0}, scratch[WIDTH];
        for (int64_t first = 0; first < d; first += WIDTH) {
            const int64_t count = FC_MIN(WIDTH, d - first);
            const double *x = fc_point_cells(job.points, row * d + first, count, scratch);
            for (int64_t c = 0; c < count; c++)
                sums[c] += job.signs[first + c] * (x[c] - job.origin[first + c]);
        }
        for (int c = 0; c < WIDTH; c++)
            job.out[row * WIDTH + c] = FC_MAX(FC_MIN(sums[c], job.most), -job.most);
    }
    return FC_OK;
}

fc_status fc_sketch(fc_run *run, const fc_points *points, const double *origin, double most,
                    double *out) {
    sketching job = {points, origin, NULL, most, out};
    FC_NEW(run, job.signs, points->n_columns);
    for (int64_t column = 0; column < points->n_columns; column++)
        job.signs[column] = fc_mix((uint64_t)column + 1) >> 63 ? -1 : 1;
    FC_TRY(fc_parallel_for(run, points->n_rows, fc_ceil_div(CELLS_PER_TASK, points->n_columns),
                           sketch_rows, &job));
    fc_free(run, job.signs);
    return FC_OK;
}
