/* The paper's labelling rule: the cluster with the highest N / (|L| + 1)^f, where N is the row's
 * neighbours among the cluster's labelling rows L. Ties go to the first cluster, and a row with no
 * neighbour gets -1. */
#ifndef FC_ROCK_VOTE_H
#define FC_ROCK_VOTE_H

#include "neighbors/set_join.h"

/* The labelling rows, cluster after cluster. */
typedef struct {
    const int32_t *cluster_of; /* by labelling row; never falls */
    const double *expected;    /* by cluster: (|L| + 1)^f */
} fc_voters;

/* `near` lists each row's neighbours among the labelling rows. */
fc_status fc_rock_vote_graph(fc_run *run, const fc_voters *voters, const fc_graph *near,
                             int32_t *labels);

/* Sets labels[row] for the listed rows (NULL: the first n_rows), storing no neighbours. */
fc_status fc_rock_vote_sets(fc_run *run, const fc_voters *voters, const fc_set_index *index,
                            const fc_sets *sets, const int32_t *rows, int64_t n_rows,
                            int32_t *labels);

#endif
