/* Complete and average linkage on one condensed matrix of distances. */
#ifndef FC_TRIANGLE_H
#define FC_TRIANGLE_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* Adds the merges, not yet sorted, each naming the lowest rows of its clusters. With `outside`, it
 * makes only those that the rows outside cannot affect, and may stop before it has made them all.
 * With a `doubt`, a close call leaves no merges. */
fc_status fc_triangle_linkage(fc_run *run, const fc_groups *groups, fc_edges *merges);

/* Offers row[j], for j in (i, end), to both i and j as a nearest neighbour. An offer is taken if it
 * is less than least[.], so if rows come in rising order, ties go to the lowest. */
FC_DECLARE_KERNEL(void, fc_offer_row,
                  (const double *row, int64_t i, int64_t end, double *least, double *nearest));

/* How many row[j], for j in (i, end), are at most limits[i] or limits[j]. */
FC_DECLARE_KERNEL(int64_t, fc_count_under_limits,
                  (const double *row, int64_t i, int64_t end, const double *limits));

#endif
