/* The closest pair among clusters of sites, kept up to date through merges. A cluster is known by
 * the number that its sites have as their owner, which is itself the number of a site. */
#ifndef FC_CLOSEST_PAIR_H
#define FC_CLOSEST_PAIR_H

#include "linkage/flat_index.h"
#include "linkage/tournament.h"
#include "spanning/site_index.h"

typedef struct {
    double cost;       /* to `nearest`; a lower bound once that has changed */
    int32_t nearest;   /* -1 before the first search */
    uint32_t searched; /* the clock at the search */
} fc_nearest_cluster;

/* Finds the nearest site of another cluster than the query's `site`. */
typedef fc_status fc_cluster_search(fc_run *run, void *context, fc_site_query *query, int worker);

typedef struct {
    const fc_sites *sites;
    /* The first of these three that is not NULL finds neighbours. */
    fc_flat_index *flat;
    fc_site_index *index;
    fc_cluster_search *search;
    void *context;
    /* A cluster's sites, as a list that ends with -1. NULL where each cluster is its one site. */
    const int32_t *first_site, *next_site;
    fc_nearest_cluster *neighbors;
    uint32_t *changed, clock, n_searches;
    fc_tournament heap;      /* of ranks by row, so that ties follow the input's order */
    int32_t newest;          /* the last merge's cluster until it has searched, or -1 */
    int32_t *ranks, *ranked; /* by cluster and by rank; NULL until the heap is started */
} fc_pairs;

fc_status fc_pairs_init(fc_run *run, fc_pairs *pairs, fc_site_index *index);
fc_status fc_pairs_init_with(fc_run *run, fc_pairs *pairs, const fc_sites *sites,
                             fc_cluster_search *search, void *context);
void fc_pairs_free(fc_run *run, fc_pairs *pairs);

FC_INLINE bool fc_is_current(const fc_pairs *pairs, int32_t cluster) {
    fc_nearest_cluster neighbor = pairs->neighbors[cluster];
    return neighbor.nearest >= 0 && pairs->changed[neighbor.nearest] <= neighbor.searched;
}

/* Searches in parallel for each wanted cluster (all, for NULL) whose neighbour is out of date, and
 * replaces a guess at the number of searches with their count. Each cluster must be its one site,
 * and the heap not yet started. */
fc_status fc_pairs_refresh(fc_run *run, fc_pairs *pairs, atomic_bool *wanted, int64_t *n_searches);

/* Starts the heap, with every cluster that owns a site. Sites' rows are below n_rows. */
fc_status fc_pairs_start_heap(fc_run *run, fc_pairs *pairs, int64_t n_rows);

/* The closest pair, of at least two clusters. `kept` is the one that outweighs the other. */
fc_status fc_pairs_closest(fc_run *run, fc_pairs *pairs, int32_t *kept, int32_t *joining,
                           double *cost);

/* Call these once the index has taken in the change. */
void fc_pairs_remove(fc_pairs *pairs, int32_t cluster);
void fc_pairs_merged(fc_pairs *pairs, int32_t kept, int32_t joining);

#endif
