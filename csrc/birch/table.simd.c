/* Sums of features, with the arithmetic of the tree. Equal weights are added in their order. */
#include "birch/table.h"

#include "base/sort.h"
#include "birch/feature.h"

enum { FEATURES_PER_CHECK = 64 };

fc_status FC_SIMD(fc_cf_sum_by)(fc_run *run, fc_cf_table table, const int32_t *labels,
                                double *sums) {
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
