/* CURE's clusters: a mean and some representatives each, merged closest pair first. */
#ifndef FC_CURE_CLUSTERS_H
#define FC_CURE_CLUSTERS_H

#include "linkage/closest_pair.h"
#include "linkage/flat_index.h"
#include "linkage/gap_table.h"

typedef struct {
    int64_t n_representatives;
    double shrink;
} fc_cure_shape;

enum { FC_CURE_WIDE = 32 /* columns, from which fc_squared_gap sums in strands */ };
enum { FC_KNOWN_GAPS = 4096 };

typedef struct fc_cure_table fc_cure_table;

typedef struct {
    int32_t low, high;
    double square;
} fc_known_gap;

/* A representative is the site of a scattered row, with the shrinking as its offset. A cluster has
 * the number of the site that anchors its mean. The struct points into itself, so it can't move. */
typedef struct {
    fc_cure_shape shape;
    fc_isa isa, dots_isa;
    fc_sites sites;
    fc_sites means; /* shares all but the offsets with `sites` */
    /* One of these three finds neighbours. With a table, sites have no offsets. */
    fc_flat_index flat;
    fc_site_index index;
    fc_cure_table *table;
    fc_pairs pairs;
    int32_t *first_site, *next_site; /* first_site is -1 for a cluster that is no more */
    int32_t *site_of_row;
    int64_t count;

    int32_t *candidates; /* scratch for a merge */
    double *gaps;
    double *columns;     /* unless they are wide: the candidates' rows, by vector, column, lane */
    double *spreads;     /* by site: its squared distance from the mean at the last merge */
    fc_known_gap *known; /* NULL, or a cache of gaps between scattered rows */
} fc_cure_clusters;

/* Starts with each chosen site (all, for NULL) alone, as row 0, 1, 2... of these clusters. Then
 * repeats the merges that `merges` already holds, which needs no search. `table` is NULL, or of all
 * the sites with room for half as many means. */
fc_status fc_cure_open(fc_run *run, fc_cure_clusters *clusters, fc_cure_shape shape,
                       const fc_sites *sites, const int32_t *chosen, int64_t count,
                       fc_gap_table *table, const fc_edges *merges);
void fc_cure_close(fc_run *run, fc_cure_clusters *clusters);

/* From a live site's row to its representative. */
FC_INLINE void fc_cure_offset(const fc_cure_clusters *c, int32_t site, double *restrict offset,
                              int64_t d) {
    const int64_t cluster = c->sites.owners[site];
    const double *row = c->sites.anchors + site * d, *anchor = c->means.anchors + cluster * d;
    const double *mean_offset = c->means.offsets + cluster * d;
    for (int64_t column = 0; column < d; column++)
        offset[column] = c->shape.shrink * ((anchor[column] - row[column]) + mean_offset[column]);
}

void fc_cure_remove_site(fc_cure_clusters *clusters, int32_t site);
/* All of a merge but for `pairs` and `count`. */
FC_DECLARE_KERNEL(fc_status, fc_cure_merge,
                  (fc_run * run, fc_cure_clusters *clusters, int32_t kept, int32_t joining));

/* Merges until at most `count` >= 1 clusters are left, and adds to `merges`. */
fc_status fc_cure_reduce(fc_run *run, fc_cure_clusters *clusters, int64_t count, fc_edges *merges);
void fc_cure_drop(fc_cure_clusters *clusters, int32_t cluster);

#endif
