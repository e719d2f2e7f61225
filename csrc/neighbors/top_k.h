/* The k nearest rows by the filtered join. */
#ifndef FC_TOP_K_H
#define FC_TOP_K_H

#include "neighbors/plan.h"

/* Lists of k, by the position of the query, in the order of (distance, row). A short list is filled
 * up with infinity and -1. Among its own space's rows, a query is its own first, even before
 * copies.
 */
typedef struct {
    int64_t k;
    double *distances;
    int32_t *rows;
} fc_ranked;

/* With NULL for `queries`, the rows search among themselves. Given groups for both sides (by
 * position), rows of the query's own group are left out, and so is the query itself. Given `limits`
 * (reduced, by position), rows beyond them may be left out. Each copy of a near row is measured, so
 * thin out many (see fc_first_copies). */
typedef struct {
    const fc_prepared *rows, *queries;
    const int32_t *row_groups, *query_groups;
    const double *limits;
    const char *stage;
} fc_top_k_search;

fc_status fc_top_k(fc_run *run, const fc_top_k_search *search, fc_ranked ranked);

#endif
