/* The local search for sparse rows that lie far from any mean, as texts do. */
#ifndef FC_CENTERS_DIFFUSE_H
#define FC_CENTERS_DIFFUSE_H

#include "base/run.h"
#include "centers/model.h"

/* Rows are diffuse while the means account for less than this share of their squared lengths. */
#define FC_DIFFUSE 0.5

/* Moves the centres in place, and gives that share. Rows that turn out not to be diffuse need
 * fc_breathe. Every row has weight. */
fc_status fc_search_diffuse(fc_run *run, const fc_members *members, uint64_t random_seed,
                            bool reports, fc_centers *centers, double *share);

/* The rest is shared with diffuse.simd.c. */

/* Clusters in float32. `stride` is their count in whole vectors. */
typedef struct {
    int64_t stride;
    float *sums;    /* of weighted rows: by column and cluster */
    float *weights; /* by cluster */
    float *shares;  /* |sum|^2 / weight, and infinite past the last cluster */
} fc_cluster_sums;

/* The row's products with all sums. */
FC_DECLARE_KERNEL(void, fc_multiply_by_sums,
                  (const fc_cluster_sums *clusters, const int32_t *columns, const float *values,
                   int64_t count, float *products));
/* The cluster other than `own` that a row with those products gains most by joining. */
FC_DECLARE_KERNEL(int32_t, fc_best_to_join,
                  (const fc_cluster_sums *clusters, const float *products, float weight,
                   float square, int32_t own, float *scratch));

#endif
