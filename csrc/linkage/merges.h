/* SciPy's form of a list of merges. A merge is an edge between any one row of each of its two
 * clusters, whose length is its height. */
#ifndef FC_MERGES_H
#define FC_MERGES_H

#include "spanning/edges.h"

/* Adds, in their order, those of the edges that join two clusters which `merges` leaves apart. */
fc_status fc_add_joining_edges(fc_run *run, const fc_edges *edges, fc_edges *merges);

/* Writes count x 4 values: the two cluster numbers, the height and the rows in the new cluster. */
fc_status fc_merges_to_matrix(fc_run *run, const fc_edges *merges, double *matrix);

typedef enum { FC_SOUND_MERGES, FC_NO_SUCH_CLUSTER, FC_MERGED_TWICE, FC_BAD_HEIGHT } fc_merge_fault;

/* Finds the first of the matrix's cells that is at fault, if any. */
fc_status fc_check_merges(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows,
                          fc_merge_fault *fault, int64_t *cell);

/* Flat clusters from the first n_merges rows of a valid matrix, leaving out those that have a
 * height above `limit` at or below them. Clusters are numbered in the order of their first rows,
 * and `nodes` gets the number that each has in the matrix. */
fc_status fc_cut(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows, double limit,
                 int32_t *labels, int64_t *nodes, int32_t *n_clusters);

#endif
