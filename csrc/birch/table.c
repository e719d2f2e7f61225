/* Passes over the features, with the arithmetic of the tree. See table.h. */
#include "birch/table.h"

#include "base/sort.h"
#include "birch/feature.h"

enum { FEATURES_PER_CHECK = 64, CELLS_PER_TASK = 1 << 16 };

fc_status fc_cf_sum_by(fc_run *run, fc_cf_table table, const int32_t *labels, double *sums) {
    int64_t d = table.n_columns, count = 0;
    uint64_t *keys;
    int32_t *order;
    FC_NEW(run, keys, table.count);
    FC_NEW(run, order, table.count);
    for (int32_t i = 0; i < table.count; i++) {
        keys[count] = fc_key_of_double(-table.features[i * cf_width(d) + CF_WEIGHT]);
        order[count] = i;
        count += !labels || labels[i] >= 0;
    }
    FC_TRY(fc_sort_by_key(run, keys, order, count));
    for (int64_t i = 0; i < count; i++) {
        cf_view x = cf_view_of(table.features + order[i] * cf_width(d), d);
        double *sum = sums + (labels ? labels[order[i]] : 0) * cf_width(d);
        if (sum[CF_ROWS] == 0)
            cf_store(sum, x, d);
        else
            cf_join(sum, x, d);
        if (i % FEATURES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    FC_FREE_ALL(run, keys, order);
    return FC_OK;
}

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
