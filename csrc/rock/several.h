/* Graphs and mergings for several thetas. Few rows are too little work to share among threads, so
 * each theta gets one thread, and all may hold their memory at once. A single one gets them all. */
#ifndef FC_ROCK_SEVERAL_H
#define FC_ROCK_SEVERAL_H

#include "rock/rock.h"
#include "spaces/sets.h"

fc_status fc_rock_graphs(fc_run *run, const fc_sets *sets, const double *thetas, int64_t count,
                         fc_graph *graphs);

/* The arguments of fc_rock_merge. */
typedef struct {
    fc_graph graph;
    fc_rock_options options;
    double *merges;
    int64_t n_merges;
} fc_rock_merging;

fc_status fc_rock_merge_each(fc_run *run, fc_rock_merging *mergings, int64_t count);

#endif
