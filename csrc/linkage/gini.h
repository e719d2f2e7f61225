/* The Gini index of a changing collection of positive sizes. */
#ifndef FC_GINI_H
#define FC_GINI_H

#include "base/run.h"

typedef struct {
    double count, sum, gaps; /* gaps: the sum over pairs of their difference */
    uint64_t bits;           /* a leaf's size, or a branch's one deciding bit */
    int64_t children[2];     /* 0 in a leaf */
} fc_gini_node;

/* Starts zeroed. Node 0 is not used. */
typedef struct {
    fc_gini_node *nodes;
    int64_t root, n_nodes, capacity;
} fc_gini;

/* Adds `count` of this size, or takes them away if that is negative. */
fc_status fc_gini_add(fc_run *run, fc_gini *gini, double size, double count);

/* Of at least one. */
double fc_least_size(const fc_gini *gini);

/* From 0 for equal sizes towards 1, of at least two. */
FC_INLINE double fc_gini_index(const fc_gini *gini) {
    const fc_gini_node *all = &gini->nodes[gini->root];
    return all->gaps / ((all->count - 1) * all->sum);
}

#endif
