/* The count sketch (Charikar, Chen and Farach-Colton, 2002): each column, less the origin's, is
 * added to one of a few sums with a random sign. A squared distance keeps its mean. O(n d).
 *
 * Two columns of one sum can cancel, and hide a cluster that differs in just those. So there are
 * two sketches side by side, whose widths are different primes. */
#include "birch/sketch.h"

enum { NARROWER = 61, WIDER = FC_SKETCH_COLUMNS - NARROWER, CELLS_PER_TASK = 1 << 17 };
#define ROOT_OF_HALF 0.70710678118654752

typedef struct {
    const fc_points *points;
    const double *origin;
    double *signs, most, *out;
} sketching;

FC_INLINE void fold(sketching job, int64_t row, int width, const double *signs, double *out) {
    const int64_t d = job.points->n_columns;
    double sums[WIDER] = {0}, scratch[WIDER];
    for (int64_t first = 0; first < d; first += width) {
        const int64_t count = FC_MIN(width, d - first);
        const double *x = fc_point_cells(job.points, row * d + first, count, scratch);
        for (int64_t c = 0; c < count; c++)
            sums[c] += signs[first + c] * (x[c] - job.origin[first + c]);
    }
    for (int c = 0; c < width; c++)
        out[c] = FC_MAX(FC_MIN(sums[c], job.most), -job.most);
}

static fc_status sketch_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const sketching job = *(sketching *)context;
    for (int64_t row = begin; row < end; row++) {
        double *out = job.out + row * FC_SKETCH_COLUMNS;
        fold(job, row, NARROWER, job.signs, out);
        fold(job, row, WIDER, job.signs + job.points->n_columns, out + NARROWER);
    }
    return FC_OK;
}

fc_status fc_sketch(fc_run *run, const fc_points *points, const double *origin, double most,
                    double *out) {
    sketching job = {points, origin, NULL, most, out};
    FC_NEW(run, job.signs, 2 * points->n_columns);
    for (int64_t i = 0; i < 2 * points->n_columns; i++)
        job.signs[i] = fc_mix((uint64_t)i + 1) >> 63 ? -ROOT_OF_HALF : ROOT_OF_HALF;
    FC_TRY(fc_parallel_for(run, points->n_rows, fc_ceil_div(CELLS_PER_TASK, points->n_columns),
                           sketch_rows, &job));
    fc_free(run, job.signs);
    return FC_OK;
}
