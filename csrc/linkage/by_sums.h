/* Average and weighted linkage of long, sparse Euclidean rows, through an inverted index. */
#ifndef FC_BY_SUMS_H
#define FC_BY_SUMS_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* Leaves `merges` empty where that doesn't suit the rows, or meets a close call. */
fc_status fc_linkage_by_sums(fc_run *run, fc_groups rows, fc_edges *merges);

#endif
