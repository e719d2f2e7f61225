/* Errors in eight partial sums: those of record for wide rows, and good for any sum over rows. */
#include "centers/errors.h"

#include "centers/record.h"

void FC_SIMD(fc_add_errors)(const fc_members *members, const int32_t *labels,
                            const fc_centers *centers, int64_t begin, int64_t end, double *sums) {
    const fc_members rows = *members;
    const fc_centers own = *centers;
    int64_t d = rows.points.n_columns, ahead = fc_rows_ahead(&rows);
    for (int64_t i = begin; i < end; i++) {
        if ((rows.subset || d > 4) && i + ahead < rows.count)
            fc_prefetch_member(&rows, i + ahead);
        if (labels[i] >= 0)
            sums[labels[i]] +=
                fc_member_weight(&rows, i) * error_against(&rows, i, &own, labels[i]);
    }
}

void FC_SIMD(fc_wide_errors)(const fc_members *members, const int32_t *labels,
                             const fc_centers *centers, int64_t begin, int64_t end,
                             double *errors) {
    for (int64_t i = begin; i < end; i++)
        errors[i] = labels[i] < 0 ? 0 : error_against(members, i, centers, labels[i]);
}
