/* HDBSCAN's condensed tree (Campello, Moulavi and Sander, 2013), and flat clusters from it.
 *
 * A level is a mutual reachability distance. As the level falls, a cluster sheds rows, until it
 * splits into two or more parts of the least size, or has none left. Edges of one length leave
 * together, so any minimum spanning tree gives the same clusters. */
#ifndef FC_CONDENSED_H
#define FC_CONDENSED_H

#include <math.h>

#include "spaces/space.h"
#include "spanning/edges.h"

/* Cluster 0 is the root, and a parent comes before its children. */
typedef struct {
    int64_t n_clusters, n_rows;
    int32_t *parents;
    double *deaths;        /* the last level at which the cluster is whole */
    double *floors;        /* the least death of the cluster and its descendants */
    double *sizes;         /* the weight that it is born with */
    double *stabilities;   /* infinite if some rows stay down to level 0 */
    int32_t *row_clusters; /* by row: the last cluster that it is in, */
    double *row_levels;    /* and the last level at which it is */
} fc_condensed;

/* A total that falls short only by the rounding of its weights, as three thirds do, is enough. */
FC_INLINE bool fc_weighs_enough(double weight, double least) {
    return weight >= least * (1 - 0x1p-40);
}

FC_INLINE double fc_birth(const fc_condensed *tree, int64_t cluster) {
    return cluster ? tree->deaths[tree->parents[cluster]] : INFINITY;
}

/* From a sorted spanning tree, in about linear time. Allocates all of `tree`. `weights` may be
 * NULL. */
fc_status fc_condense(fc_run *run, const fc_edges *edges, const double *cores,
                      const double *weights, double least_size, fc_condensed *tree);

typedef struct {
    bool takes_leaves, takes_root;
    double greatest_size;
    double epsilon; /* a split at this level or below is not made, if it is positive */
} fc_selection;

/* Marks the selected clusters. Marks below another mark mean nothing. */
fc_status fc_select_clusters(fc_run *run, const fc_condensed *tree, const fc_selection *how,
                             uint8_t *selected);

/* About how many clusters excess of mass would select with a greater least size, the root aside.
 * It is not exact, since the last few rows of a leaf still count as staying in it. */
fc_status fc_count_at_size(fc_run *run, const fc_condensed *tree, double least_size,
                           int64_t *count);

/* Labels the rows that are still in a marked cluster at the level `limit`, in the order of their
 * first rows. tops[label] is the cluster, with room for n_clusters. */
fc_status fc_label_rows(fc_run *run, const fc_condensed *tree, const uint8_t *selected,
                        double limit, int32_t *labels, int32_t *tops, int32_t *n_labels);

/* Gives each noise row the label that it reaches first along the tree's edges up to `limit`. */
fc_status fc_assign_noise(fc_run *run, const fc_space *space, const fc_edges *edges, double limit,
                          int32_t *labels);

#endif
