/* The graph that communities are found in. */
#ifndef FC_COMMUNITIES_RANKS_H
#define FC_COMMUNITIES_RANKS_H

#include "base/run.h"

/* Symmetric, in compressed rows. Every row has a tie. A pair that is listed twice has both
 * weights. */
typedef struct {
    int64_t n_rows;
    int64_t *indptr;
    int32_t *others;
    float *weights;
    double *degrees;
} fc_ties;

/* From lists of k rows, nearest first and padded with -1. Allocates the graph's arrays. */
fc_status fc_tie_by_rank(fc_run *run, const int32_t *lists, int64_t n_rows, int64_t k,
                         fc_ties *graph);

#define FC_LEAST_WEIGHT 1e-30 /* of the greatest, so that a float holds it */

/* A square matrix in compressed rows, with finite values of at least 0 in one of two types. */
typedef struct {
    int64_t n_rows;
    const int64_t *indptr;
    const int32_t *columns;
    const float *floats;
    const double *doubles;
} fc_weights;

/* The matrix plus its transpose, without the diagonal and over the greatest weight. Sets each row's
 * node. A row without ties gets -1, or is tied to itself while there are fewer than `least`. */
fc_status fc_tie_by_weight(fc_run *run, const fc_weights *matrix, int64_t least, int32_t *nodes,
                           fc_ties *graph);

/* The same graph, in which each row has its new number. Allocates the arrays. */
fc_status fc_renumber_ties(fc_run *run, const fc_ties *graph, const int32_t *numbers,
                           fc_ties *fresh);

#endif
