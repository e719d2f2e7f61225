/* One serial pass over the features, with the arithmetic of the tree. See table.h. */
#include "birch/table.h"

#include "birch/feature.h"

enum { FEATURES_PER_CHECK = 64 };

fc_status fc_cf_sum_by(fc_run *run, fc_cf_table table, const int64_t *order, const int64_t *groups,
                       int64_t count, double *sums) {
    int64_t d = table.n_columns;
    for (int64_t i = 0; i < count; i++) {
        cf_view x = cf_view_of(table.features + order[i] * cf_width(d), d);
        double *sum = sums + groups[i] * cf_width(d);
        if (sum[CF_ROWS] == 0)
            cf_store(sum, x, d);
        else
            cf_join(sum, x, d);
        if (i % FEATURES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

fc_status fc_cf_gaps(fc_run *run, fc_cf_table table, const double *others, const int64_t *partners,
                     int64_t count, double *gaps) {
    int64_t d = table.n_columns;
    for (int64_t i = 0; i < count; i++) {
        cf_view x = cf_view_of(table.features + i * cf_width(d), d);
        gaps[i] = cf_gap(others + partners[i] * cf_width(d), x, d, false);
        if (i % FEATURES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}
