/* Partitions of a graph, judged and bettered by their leak: the share of the weight that runs
 * between clusters, over the share that would if ties were drawn at random by degree. That is one
 * minus the assortativity of Newman (2003). */
#ifndef FC_COMMUNITIES_MOVES_H
#define FC_COMMUNITIES_MOVES_H

#include "communities/ranks.h"

/* Moves single rows to lower the leak, and empties no cluster. Labels are in [0, k). */
fc_status fc_settle(fc_run *run, const fc_ties *graph, int64_t k, int64_t max_sweeps,
                    int32_t *labels, double *leak);

/* Settles several partitions, given one after the other, and adds each to its table as below. */
fc_status fc_settle_each(fc_run *run, const fc_ties *graph, int64_t k, int64_t max_sweeps,
                         int64_t count, int32_t *labels, double *tables);

/* Adds the weight between each two clusters to a table of k by k. */
fc_status fc_weights_between(fc_run *run, const fc_ties *graph, int64_t k, const int32_t *labels,
                             double *table);

#endif
