/* Which of CURE's clusters are outliers. */
#ifndef FC_CURE_OUTLIERS_H
#define FC_CURE_OUTLIERS_H

#include "cure/clusters.h"

typedef struct {
    int64_t n_clusters, n_rows; /* asked for; in the sample */
    bool drop_clumps;
    bool *spared; /* by distinct row */
} fc_outlier_rule;

/* The most rows that a cluster dropped in the second round has. At 0 there are no rounds. */
double fc_outlier_size(const fc_outlier_rule *rule);

/* Sets `spared`, which starts all false, from all the merges of `sites` that are made when nothing
 * is dropped. The first round comes after n_early of them, and `spares_lone` tells whether it will
 * spare any row. */
fc_status fc_spare_small_clusters(fc_run *run, fc_outlier_rule *rule, const fc_sites *sites,
                                  const fc_edges *merges, int64_t n_early, bool *spares_lone);

/* Drops the clusters of up to `size` rows that are not spared. The size is lowered as far as it
 * takes to leave n_clusters. */
fc_status fc_drop_outliers(fc_run *run, const fc_outlier_rule *rule, fc_cure_clusters *clusters,
                           double size);

#endif
