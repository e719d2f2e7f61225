/* Passes over the features, with the arithmetic of the tree. See table.h. */
#include "birch/table.h"

#include "birch/feature.h"

enum { CELLS_PER_TASK = 1 << 16 };

typedef struct {
    fc_cf_table table;
    const double *others;
    const int64_t *partners;
    double *centres, *out;
} pass;

static fc_status measure_gaps(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pass p = *(pass *)context;
    const int64_t d = p.table.n_columns;
    for (int64_t i = begin; i < end; i++) {
        cf_view x = cf_view_of(p.table.features + i * cf_width(d), d);
        p.out[i] = cf_gap(p.others + p.partners[i] * cf_width(d), x, d, false);
    }
    return FC_OK;
}

fc_status fc_cf_gaps(fc_run *run, fc_cf_table table, const double *others, const int64_t *partners,
                     double *gaps) {
    return fc_parallel_for(run, table.count, fc_ceil_div(CELLS_PER_TASK, table.n_columns),
                           measure_gaps, &(pass){table, others, partners, NULL, gaps});
}

static fc_status place_centres(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pass p = *(pass *)context;
    const int64_t d = p.table.n_columns;
    for (int64_t i = begin; i < end; i++) {
        const cf_view x = cf_view_of(p.table.features + i * cf_width(d), d);
        double *centre = p.centres + i * d, size = 0;
        for (int64_t j = 0; j < d; j++) {
            centre[j] = (x.anchor[j] - p.others[j]) + x.offset[j];
            size = FC_MAX(size, fabs(centre[j]));
        }
        p.out[i] = size;
    }
    return FC_OK;
}

fc_status fc_cf_centres(fc_run *run, fc_cf_table table, const double *origin, double *centres,
                        double *sizes) {
    return fc_parallel_for(run, table.count, fc_ceil_div(CELLS_PER_TASK, table.n_columns),
                           place_centres, &(pass){table, origin, NULL, centres, sizes});
}
