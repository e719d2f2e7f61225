/* Prepares the weights, picks the grid or the neighbour search, and numbers the clusters. */
#include <math.h>
#include <string.h>

#include "dbscan/steps.h"
#include "neighbors/queries.h"
#include "neighbors/top_k.h"
#include "spaces/copies.h"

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

static fc_status number_clusters(fc_run *run, int64_t n, fc_dbscan_result *result) {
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
    return number_clusters(run, space->n_rows, result);
}

/* The join breaks ties by row number, so this lists the queries that have one, for an index. */
static fc_status nearest_by_join(fc_run *run, const fc_frame *frame, const fc_search_shape *shape,
                                 double eps, int32_t *nearest, int32_t *tied, int64_t *n_tied) {
    const int64_t n = shape->queries.count;
    fc_prepared cores, queries;
    fc_ranked two = {.k = 2};
    double *limits;
    FC_TRY(fc_prepare(run, frame, shape->rows, n, &cores));
    FC_TRY(fc_prepare(run, frame, shape->queries, shape->rows.count, &queries));
    FC_NEW(run, two.distances, 2 * n);
    FC_NEW(run, two.rows, 2 * n);
    FC_NEW(run, limits, n);
    for (int64_t i = 0; i < n; i++)
        limits[i] = shape->limit;
    FC_TRY(fc_top_k(
        run, &(fc_top_k_search){&cores, &queries, .limits = limits, .stage = "finding the nearest"},
        two));
    *n_tied = 0;
    for (int32_t i = 0; i < n; i++) {
        nearest[i] = two.distances[2 * i] <= eps ? two.rows[2 * i] : -1;
        if (nearest[i] >= 0 && two.distances[2 * i] == two.distances[2 * i + 1])
            tied[(*n_tied)++] = i;
    }
    fc_prepared_free(run, &cores);
    fc_prepared_free(run, &queries);
    FC_FREE_ALL(run, two.distances, two.rows, limits);
    return FC_OK;
}

fc_status fc_nearest_cores(fc_run *run, const fc_space *queries, const fc_space *cores, double eps,
                           fc_method method, int32_t *nearest) {
    fc_rows asking = fc_all_rows(queries), distinct = fc_all_rows(cores);
    fc_index index;
    int32_t *rows, *tied = NULL;
    fc_frame frame;
    bool crowded = false;
    FC_NEW(run, rows, cores->n_rows);
    if (queries->n_rows > FC_BLOCK) {
        FC_TRY(fc_first_copies(run, cores, rows));
        distinct = (fc_rows){cores, rows, 0};
        for (int32_t row = 0; row < cores->n_rows; row++)
            if (rows[row] == row)
                rows[distinct.count++] = row;
        if (fc_can(cores, FC_HAS_SET_JOIN) && method == FC_ANY_METHOD)
            FC_TRY(fc_sets_are_crowded(run, eps, distinct, &crowded));
    }
    const fc_search_shape shape = {distinct, asking, 1, fc_reduced_limit(cores, eps), false};
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    if (frame.origin) {
        FC_NEW(run, tied, asking.count);
        FC_TRY(nearest_by_join(run, &frame, &shape, eps, nearest, tied, &asking.count));
        asking.rows = tied;
    }
    if (crowded) {
        FC_TRY(fc_nearest_crowded_sets(run, eps, asking, distinct, nearest));
    } else if (asking.count) {
        FC_TRY(fc_index_build(run, &index, distinct, asking, eps, method));
        FC_TRY(fc_nearest_indexed(run, asking, &index, nearest));
        fc_index_free(run, &index);
    }
    FC_FREE_ALL(run, rows, tied, frame.origin);
    return FC_OK;
}
