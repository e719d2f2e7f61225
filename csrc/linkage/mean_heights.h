/* The heights of a known tree, from the differences of its clusters' means. */
#ifndef FC_MEAN_HEIGHTS_H
#define FC_MEAN_HEIGHTS_H

#include "linkage/groups.h"
#include "spanning/edges.h"

/* Replaces the heights of all merges of single rows, which come in an order in which they can be
 * made. For Ward's method, and for average and weighted linkage by cosine. */
fc_status fc_measure_by_means(fc_run *run, const fc_groups *rows, fc_edges *merges);

/* The most that it allocates. */
double fc_bytes_of_means(const fc_space *space);

/* The mean square about the mean of two clusters, whose own means are `square` apart. */
FC_INLINE double fc_join_spreads(double heavy, double light, double square, double share) {
    return (1 - share) * (heavy + share * square) + share * light;
}

#endif
