/* The tree of spanning/tree.h from a whole dense matrix, which is read only along its lines. */
#ifndef FC_MATRIX_TREE_H
#define FC_MATRIX_TREE_H

#include "spaces/space.h"
#include "spanning/edges.h"

/* The space is a square or condensed matrix of finite distances, without `ids`. */
fc_status fc_matrix_tree(fc_run *run, const fc_space *space, fc_edges *edges);

/* By row: its component, and its nearest row in another so far. */
typedef struct {
    const double *components;
    double *least;
    int32_t *nearest;
} fc_outward;

/* Offers the cell at start + j, for j in (i, n), to both i and j. An offer is taken if it is less,
 * so if lines come in rising order, ties go to the lowest row. */
FC_DECLARE_KERNEL(void, fc_offer_line,
                  (const fc_points *matrix, int64_t start, int64_t i, int64_t n, fc_outward rows));

#endif
