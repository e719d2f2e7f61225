/* The state that by_grid.c shares with its kernels. */
#ifndef FC_BY_GRID_H
#define FC_BY_GRID_H

#include "base/union_find.h"
#include "dbscan/steps.h"
#include "neighbors/grid.h"

typedef struct {
    fc_run *run;
    const fc_dbscan_job *job;
    fc_grid grid;
    int64_t *masses;           /* by place, or NULL */
    uint8_t *states;           /* by place */
    uint8_t *has_core;         /* by cell */
    fc_parent *parents;        /* by cell */
    _Atomic int64_t work_left; /* in pairs; the grid is given up when it falls below 0 */
    fc_dbscan_result *result;
} fc_grid_job;

/* Tasks over cells. */
FC_DECLARE_KERNEL(fc_status, fc_grid_count, (void *job, int64_t begin, int64_t end, int worker));
FC_DECLARE_KERNEL(fc_status, fc_grid_join, (void *job, int64_t begin, int64_t end, int worker));
FC_DECLARE_KERNEL(fc_status, fc_grid_attach, (void *job, int64_t begin, int64_t end, int worker));

#endif
