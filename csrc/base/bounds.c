/* The parts are the same for any number of threads, since 0 and -0 tie. */
#include "base/bounds.h"

enum { LEAST_PART_CELLS = 1 << 19, LEAST_PART_ROWS = 256, MOST_PARTS = 256 };

typedef struct {
    fc_run *run;
    const fc_points *points;
    int64_t part_rows;
    double *bounds; /* by part: the lows, then the highs */
} job;

static fc_status bound_part(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const job *j = context;
    fc_points part = *j->points;
    double *low = j->bounds + begin / j->part_rows * 2 * part.n_columns;
    part.values = (const char *)part.values + begin * part.n_columns * fc_value_size(&part);
    part.n_rows = end - begin;
    return FC_KERNEL(j->run->isa, fc_column_bounds)(j->run, &part, low, low + part.n_columns);
}

fc_status fc_points_bounds(fc_run *run, const fc_points *points, double *low, double *high) {
    const int64_t n = points->n_rows, d = points->n_columns;
    const int64_t least_rows = FC_MAX(LEAST_PART_CELLS / d, LEAST_PART_ROWS);
    job j = {run, points, FC_MAX(least_rows, fc_ceil_div(n, MOST_PARTS)), NULL};
    const int64_t n_parts = fc_ceil_div(n, j.part_rows);
    if (n_parts == 1)
        return FC_KERNEL(run->isa, fc_column_bounds)(run, points, low, high);
    FC_NEW(run, j.bounds, n_parts * 2 * d);
    FC_TRY(fc_parallel_for(run, n, j.part_rows, bound_part, &j));
    for (int64_t part = 0; part < n_parts; part++) {
        const double *lows = j.bounds + part * 2 * d, *highs = lows + d;
        for (int64_t c = 0; c < d; c++) {
            low[c] = part ? FC_MIN(lows[c], low[c]) : lows[c];
            high[c] = part ? FC_RAISE(high[c], highs[c]) : highs[c];
        }
    }
    fc_free(run, j.bounds);
    return FC_OK;
}
