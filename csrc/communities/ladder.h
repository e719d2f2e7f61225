/* The cosine silhouette of many cuts of one tree. */
#ifndef FC_COMMUNITIES_LADDER_H
#define FC_COMMUNITIES_LADDER_H

#include "communities/smooth.h"

typedef struct {
    int64_t n_leaves;
    const double *centers, *sizes; /* the mean place and the number of rows of each leaf */
    const int32_t *leaves;         /* by row */
} fc_leaves;

/* The mean silhouette of the given unit places, where `clusters` puts each leaf in one of k. Each
 * place counts against all rows of the leaves, of which it is one. */
fc_status fc_cut_silhouette(fc_run *run, const float *places, int64_t n_places,
                            const fc_leaves *leaves, const int32_t *clusters, int64_t k,
                            double *score);

#endif
