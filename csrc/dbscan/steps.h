/* What the two ways of running DBSCAN are given. Both fill `is_core`, and label each clustered row
 * with some row number that stands for its cluster. */
#ifndef FC_DBSCAN_STEPS_H
#define FC_DBSCAN_STEPS_H

#include "dbscan/dbscan.h"
#include "neighbors/plan.h"

/* Weights are held as whole numbers of a tiny unit, so that their sums do not depend on order. */
typedef struct {
    const fc_space *space;
    double eps;

    int64_t *masses; /* by row, each at most `needed`; NULL when all are 1 */
    int64_t needed;  /* the mass that makes a core row; under 2^62 */
} fc_dbscan_job;

FC_INLINE int64_t fc_add_mass(int64_t total, int64_t mass, int64_t needed) {
    return FC_MIN(total + mass, needed);
}

/* A row after the count. A lonely one has no neighbour of any weight, so it can only be noise. */
enum { FC_UNSETTLED, FC_CORE, FC_LONELY };

/* From such labels to those of dbscan.h. */
fc_status fc_number_clusters(fc_run *run, int64_t n, fc_dbscan_result *result);

/* Sets result->method only if a grid did the job. */
fc_status fc_dbscan_by_grid(fc_run *run, const fc_dbscan_job *job, fc_dbscan_result *result);
/* Changes job->masses. */
fc_status fc_dbscan_by_search(fc_run *run, fc_dbscan_job *job, int64_t min_samples,
                              fc_method method, fc_dbscan_result *result);

/* For distinct rows that have mass. Writes the states and labels of those. */
fc_status fc_dbscan_by_join(fc_run *run, const fc_dbscan_job *job, const fc_frame *frame,
                            fc_rows rows, uint8_t *states, int32_t *labels);

/* Labels each indexed row with a row of its connected component. */
fc_status fc_label_components(fc_run *run, const fc_index *index, int32_t *labels);

/* Whether the rows, which are sets, have so many neighbours that the next three pay. */
fc_status fc_sets_are_crowded(fc_run *run, double eps, fc_rows rows, bool *crowded);
/* Writes each row's state after the count. */
fc_status fc_count_crowded_sets(fc_run *run, const fc_dbscan_job *job, fc_rows rows,
                                uint8_t *states);
/* As fc_label_components. */
fc_status fc_join_crowded_sets(fc_run *run, double eps, fc_rows cores, int32_t *labels);
/* As fc_nearest_indexed, by widening radii, so that few of a query's neighbours are measured. */
fc_status fc_nearest_crowded_sets(fc_run *run, const fc_index *wide, fc_rows queries, fc_rows cores,
                                  int32_t *nearest);

#endif
