/* The search for exits in a k-d tree, whose places are the forest's positions. */
#ifndef FC_SPANNING_BY_KDTREE_H
#define FC_SPANNING_BY_KDTREE_H

#include "spanning/boruvka.h"

typedef struct {
    double least_core;
    float owner; /* the tag of all its rows, or 0 */
    int32_t parent;
} fc_branch;

typedef struct {
    const fc_forest *forest;
    const fc_kdtree *tree; /* with leaves of FC_BLOCK */
    fc_branch *branches;   /* by node */
    int32_t *leaves;       /* by block: its node */
    float *tags;           /* by place: its owner, in a form that the vector layer can compare */
    double *scratch;       /* by worker: FC_BLOCK points, twice */
} fc_exit_tree;

FC_INLINE int64_t fc_exit_scratch(const fc_kdtree *tree) {
    return 2 * FC_BLOCK * tree->panel.n_columns + 512;
}

/* A task over blocks, which settles the rows that ask. */
FC_DECLARE_KERNEL(fc_status, fc_find_exits,
                  (void *exit_tree, int64_t begin, int64_t end, int worker));

#endif
