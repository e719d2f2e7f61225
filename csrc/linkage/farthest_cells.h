/* The farthest pair of rows between two clusters, from the first bounds of a table of gaps. */
#ifndef FC_FARTHEST_CELLS_H
#define FC_FARTHEST_CELLS_H

#include "linkage/gap_table.h"
#include "linkage/groups.h"

typedef struct {
    const fc_groups *rows;
    const fc_sites *sites;
    const fc_gap_table *table;
    float *bounds;        /* of rows i > j, at i (i - 1) / 2 + j */
    int32_t *next, *last; /* by row, or -1; and by cluster. A cluster is known by its first row */
    int32_t *listed;
} fc_farthest_cells;

typedef struct {
    int32_t rows[2]; /* as far apart, by the distance of record, as any */
    double square;   /* theirs, up to the rows' doubt */
    int64_t n_read, n_measured;
} fc_farthest_pair;

/* Before any line of the table is changed. */
fc_status fc_farthest_cells_open(fc_run *run, fc_farthest_cells *cells, const fc_groups *rows,
                                 const fc_sites *sites, const fc_gap_table *table);
void fc_farthest_cells_close(fc_run *run, fc_farthest_cells *cells);
void fc_farthest_cells_merge(fc_farthest_cells *cells, int32_t kept, int32_t joining);

/* `bound` is that of one of their pairs. The result is void if it has measured more than
 * `most_measured`, or if the run has failed. */
fc_farthest_pair fc_find_farthest(fc_run *run, const fc_farthest_cells *cells, int32_t a, int32_t b,
                                  float bound, int64_t most_measured);

#endif
