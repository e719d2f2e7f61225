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

#endif
