/* ROCK (Guha, Rastogi and Shim, 1999) on a neighbour graph: symmetric, with no row in its own
 * list. Nothing here knows the similarity that made the graph. */
#ifndef FC_ROCK_H
#define FC_ROCK_H

#include "base/graph.h"
#include "base/run.h"

/* How a component's links are held. The choice never changes a result. */
typedef enum { FC_LINKS_AUTO, FC_LINKS_TABLE, FC_LINKS_LISTS } fc_link_method;

typedef struct {
    double f;               /* above 0 */
    const uint8_t *merging; /* by row; the others count only as common neighbours */
    /* With weed_after >= 0, clusters under weed_below rows are dropped after that many merges. */
    int64_t weed_after;
    int32_t weed_below;
    fc_link_method method;
} fc_rock_options;

/* Merges the best pair until no links are left. `merges` has room for n_rows rows of SciPy's
 * linkage layout, with the goodness in the third column. */
fc_status fc_rock_merge(fc_run *run, const fc_graph *graph, const fc_rock_options *options,
                        double *merges, int64_t *n_merges);

/* The pairs that have common neighbours, allocated from the run. `counts` goes with the indices. */
fc_status fc_rock_links(fc_run *run, const fc_graph *graph, fc_link_method method, fc_graph *links,
                        int32_t **counts);

/* Numbers the connected components by their first rows. */
fc_status fc_rock_components(fc_run *run, const fc_graph *graph, int32_t *component_of);

/* The links between pairs of rows in each of k clusters. Labels are in [-1, k). */
fc_status fc_rock_links_inside(fc_run *run, const fc_graph *graph, const int32_t *labels, int32_t k,
                               double *inside);

#endif
