/* The cosine silhouette of many cuts of one tree. */
#ifndef FC_COMMUNITIES_LADDER_H
#define FC_COMMUNITIES_LADDER_H

#include "communities/smooth.h"

typedef struct {
    int64_t n_leaves;
    const double *centers, *sizes; /* the mean place and the number of rows of each leaf */
    const int32_t *leaves;         /* by row */
} fc_leaves;

/* At least one, each coarser than the last or the same. */
typedef struct {
    int64_t n_cuts;
    const int64_t *counts;   /* of clusters, none of them empty */
    const int32_t *clusters; /* by cut, and then by leaf */
} fc_cuts;

/* The mean silhouette of the given unit places in each cut. Each place counts against all rows of
 * the leaves, of which it is one. */
fc_status fc_cut_silhouettes(fc_run *run, const float *places, int64_t n_places,
                             const fc_leaves *leaves, const fc_cuts *cuts, double *scores);

#endif
