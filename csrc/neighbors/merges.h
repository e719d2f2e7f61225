/* The sums of squares from one sparse row to many, with the bits of fc_reduced_distance. */
#ifndef FC_MERGES_H
#define FC_MERGES_H

#include "neighbors/search.h"

enum { FC_MERGE_WAYS = 4 };

/* One worker's room for the rows that it is merging, as coordinates. */
typedef struct {
    uint32_t *columns;
    double *values;
} fc_merger;

/* The most values that one of the rows stores. */
int64_t fc_most_stored(fc_rows rows);

/* One for each worker, for queries and rows that store no more than this. */
fc_status fc_new_mergers(fc_run *run, int64_t of_query, int64_t of_row, fc_merger **mergers);
void fc_free_mergers(fc_run *run, fc_merger *mergers);

FC_DECLARE_KERNEL(void, fc_merge_squares,
                  (fc_merger merger, const fc_space *own, int32_t query, const fc_space *space,
                   const int32_t *rows, int64_t count, double *reduced));

#endif
