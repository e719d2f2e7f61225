/* Prepares the weights, picks the grid or the neighbour search, and numbers the clusters. */
#include <math.h>
#include <string.h>

#include "dbscan/steps.h"

/* A total that falls short only by the rounding of its weights, as three thirds do, is enough. */
static fc_status weigh(fc_run *run, fc_dbscan_job *job, const double *weights) {
    const double enough = (double)job->needed, unit = ldexp(1, 60 - ilogb(enough));
    const int64_t whole = (int64_t)(enough * unit);
    job->needed = whole - (whole >> 51);
    FC_NEW(run, job->masses, job->space->n_rows);
    for (int64_t row = 0; row < job->space->n_rows; row++) {
        const double scaled = FC_MIN(weights[row], enough) * unit;
        const int64_t mass = (int64_t)scaled;
        job->masses[row] = FC_MIN(mass + ((double)mass < scaled), job->needed);
    }
    return FC_OK;
}

fc_status fc_number_clusters(fc_run *run, int64_t n, fc_dbscan_result *result) {
    int32_t *numbers, *labels = result->labels, count = 0; /* 1 + the number, by label + 1 */
    FC_NEW_ZEROED(run, numbers, n + 1);
    for (int64_t row = 0; row < n; row++)
        if (result->is_core[row] & !numbers[labels[row] + 1])
            numbers[labels[row] + 1] = ++count;
    FC_TRY(fc_check(run));
    for (int64_t row = 0; row < n; row++)
        labels[row] = numbers[labels[row] + 1] - 1;
    result->n_clusters = count;
    fc_free(run, numbers);
    return FC_OK;
}

fc_status fc_dbscan(fc_run *run, const fc_space *space, double eps, int64_t min_samples,
                    const double *weights, fc_method method, fc_dbscan_result *result) {
    fc_dbscan_job job = {space, eps, NULL, min_samples};
    if (weights)
        FC_TRY(weigh(run, &job, weights));
    result->method = FC_ANY_METHOD;
    if (method == FC_ANY_METHOD || method == FC_GRID)
        FC_TRY(fc_dbscan_by_grid(run, &job, result));
    if (result->method != FC_GRID)
        FC_TRY(fc_dbscan_by_search(run, &job, min_samples, method, result));
    fc_free(run, job.masses);
    return fc_number_clusters(run, space->n_rows, result);
}
