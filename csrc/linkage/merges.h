/* A list of merges, each naming any one row of its two clusters, and SciPy's form of it. */
#ifndef FC_MERGES_H
#define FC_MERGES_H

#include "base/run.h"

typedef struct {
    int32_t low_row, high_row;
    double height;
} fc_merge;

typedef struct {
    fc_merge *list; /* with room for n_rows */
    int64_t count, n_rows;
} fc_merges;

fc_status fc_merges_init(fc_run *run, fc_merges *merges, int64_t n_rows);

FC_INLINE fc_merge fc_merge_of(int32_t a, int32_t b, double height) {
    return (fc_merge){FC_MIN(a, b), FC_MAX(a, b), height};
}

FC_INLINE void fc_merges_add(fc_merges *merges, int32_t a, int32_t b, double height) {
    merges->list[merges->count++] = fc_merge_of(a, b, height);
}

typedef enum { FC_BY_HEIGHT = 1, FC_BY_ROWS = 2, FC_BY_HEIGHT_THEN_ROWS = 3 } fc_merge_order;

/* A stable sort of the merges from `first` on. */
fc_status fc_merges_sort(fc_run *run, fc_merges *merges, int64_t first, fc_merge_order by);

/* Writes count x 4 values: the two cluster numbers, the height and the rows in the new cluster. */
fc_status fc_merges_to_matrix(fc_run *run, const fc_merges *merges, double *matrix);

/* Flat clusters from the first n_merges rows of a valid matrix, leaving out those that have a
 * height above `limit` at or below them. Clusters are numbered in the order of their first rows. */
fc_status fc_cut(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows, double limit,
                 int32_t *labels, int32_t *n_clusters);

#endif
