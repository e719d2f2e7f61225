/* The k-d tree, for any space with FC_HAS_BOXES. Its layout is public, for other traversals.
 *
 * The rows are reordered into one panel, and a node owns a range of its places. Every leaf but the
 * last has exactly leaf_size places (the last has room for as many), so leaves start on whole
 * groups and fc_tile works on any node. Nodes are in preorder: the root is 0, a left child follows
 * its parent, and a backward loop meets children first. The tree does not depend on the thread
 * count. */
#ifndef FC_KDTREE_H
#define FC_KDTREE_H

#include "spaces/tile.h"

enum { FC_KD_MAX_DEPTH = 96 };

typedef struct {
    int32_t begin, end; /* places */
    int32_t right;      /* 0 in a leaf */
    int32_t column;
    double split; /* which child to try first; only the boxes may prune */
} fc_kd_node;

typedef struct {
    fc_panel panel; /* panel.rows[place] is the row, and fc_panel_at its coordinates */
    fc_kd_node *nodes;
    double *boxes; /* by node: the least of each column, then the greatest */
    int64_t n_nodes, leaf_size;
} fc_kdtree;

FC_INLINE double *fc_kd_low(const fc_kdtree *tree, int64_t node) {
    return tree->boxes + 2 * node * tree->panel.n_columns;
}
FC_INLINE double *fc_kd_high(const fc_kdtree *tree, int64_t node) {
    return fc_kd_low(tree, node) + tree->panel.n_columns;
}

/* Indexes `count` >= 1 rows: those listed, or the first when `rows` is NULL. leaf_size is a
 * multiple of FC_GROUP; 32 suits most uses. `space` must outlive the tree. */
fc_status fc_kdtree_build(fc_run *run, fc_kdtree *tree, const fc_space *space, const int32_t *rows,
                          int64_t count, int64_t leaf_size);
void fc_kdtree_free(fc_run *run, fc_kdtree *tree);

typedef struct {
    double reduced;
    int32_t row;
} fc_neighbor;

FC_DECLARE_KERNEL(int64_t, fc_kd_search,
                  (const fc_kdtree *tree, const double *point, int64_t k, double limit,
                   fc_neighbor *nearest));

/* The k rows nearest to a point (see fc_coordinates), nearest first, among those whose reduced
 * distance is at most `limit`. Returns how many there are. Of equally near rows, the first that the
 * search meets are kept, so copies of a row cost nothing. */
FC_INLINE int64_t fc_kd_nearest(const fc_run *run, const fc_kdtree *tree, const double *point,
                                int64_t k, double limit, fc_neighbor *nearest) {
    return FC_KERNEL(run->isa, fc_kd_search)(tree, point, k, limit, nearest);
}

#endif
