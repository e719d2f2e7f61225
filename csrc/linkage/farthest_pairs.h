/* The heights of a known tree of complete linkage, from each merge's farthest pair of rows. */
#ifndef FC_FARTHEST_PAIRS_H
#define FC_FARTHEST_PAIRS_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* Replaces the heights of all merges of single sparse rows, by cosine. They come from
 * fc_triangle_linkage, and are within the rows' `doubt`. */
fc_status fc_measure_farthest_pairs(fc_run *run, const fc_groups *rows, fc_edges *merges);

#endif
