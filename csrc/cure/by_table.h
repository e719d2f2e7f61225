/* CURE's searches where a table of gaps pays. */
#ifndef FC_CURE_BY_TABLE_H
#define FC_CURE_BY_TABLE_H

#include "cure/clusters.h"

/* Makes the table, which it rewinds, the search behind the clusters' pairs. */
fc_status fc_cure_table_open(fc_run *run, fc_cure_clusters *clusters, fc_gap_table *table);
void fc_cure_table_close(fc_run *run, fc_cure_clusters *clusters);

/* Before the means are averaged. */
void fc_cure_table_merge(const fc_run *run, fc_cure_clusters *clusters, int32_t kept,
                         int32_t joining);
/* Takes in a site's new owner, from whose mean it is this squared distance. */
void fc_cure_table_update(fc_cure_clusters *clusters, int32_t site, double square);
void fc_cure_table_remove(fc_cure_clusters *clusters, int32_t site);

/* For each point, the least blend of `mean` with the line of a listed site, which takes off that
 * site's `less`. The lines must be up to date. */
FC_DECLARE_KERNEL(void, fc_least_blends,
                  (const fc_gap_table *table, int32_t first_site, const int32_t *next_site,
                   const float *less, fc_blend blend, const float *mean, float *out));

#endif
