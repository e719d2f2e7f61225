/* The tree of average or weighted linkage by cosine, from the clusters' means. */
#ifndef FC_MEAN_CHAIN_H
#define FC_MEAN_CHAIN_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* At most. */
double fc_bytes_of_chain(const fc_run *run, const fc_space *space);

/* For single, dense rows with a `doubt`. Adds all the merges, with heights that are only that good;
 * or stops early, at a close call or where 16 bits leave too much open. */
fc_status fc_chain_of_means(fc_run *run, const fc_groups *rows, fc_edges *merges);

#endif
