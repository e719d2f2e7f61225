/* DBSCAN (Ester, Kriegel, Sander and Xu, 1996), exactly and in linear memory.
 *
 * A border row joins its nearest core row; of equally near ones, that which fc_row_precedes the
 * others. Clusters are numbered by their first core row, and noise is -1. */
#ifndef FC_DBSCAN_H
#define FC_DBSCAN_H

#include "neighbors/queries.h"

typedef struct {
    int32_t *labels;  /* by row, the caller's */
    uint8_t *is_core; /* likewise */
    int32_t n_clusters;
    fc_method method; /* that was used */
} fc_dbscan_result;

/* `weights` may be NULL. A row of weight 0 is never core. */
fc_status fc_dbscan(fc_run *run, const fc_space *space, double eps, int64_t min_samples,
                    const double *weights, fc_method method, fc_dbscan_result *result);

/* The same from each row's min_samples nearest, itself included, but that a cluster may be left in
 * pieces. None is if `found` has the neighbours of all core rows outside one piece: `searched`. */
fc_status fc_dbscan_by_lists(fc_run *run, const fc_space *space, double eps, fc_ranked lists,
                             const int32_t *searched, const fc_graph *found,
                             fc_dbscan_result *result);

#endif
