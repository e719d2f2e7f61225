/* How well a graph seals off each branch of a tree, whatever its size. */
#ifndef FC_COMMUNITIES_BRANCHES_H
#define FC_COMMUNITIES_BRANCHES_H

#include "communities/ranks.h"

typedef struct {
    double rows, volume;
    double leaving; /* the weight of its ties to other rows */
    double within;  /* the most weight between the two sides of any of its merges */
} fc_branch;

/* `leaves` goes by row, and `merges` has SciPy's four columns. Fills `branches`, which start as
 * zeros: the leaves, and then the merges. */
fc_status fc_weigh_branches(fc_run *run, const fc_ties *graph, const int32_t *leaves,
                            const double *merges, int64_t n_leaves, fc_branch *branches);

#endif
