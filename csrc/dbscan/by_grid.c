/* DBSCAN on a grid (Gunawan, 2013; Gan and Tao, 2015). A cell that is heavy enough is all core
 * without a distance being measured, and the core rows of a cell always share a cluster, so it is
 * cells that are joined. Crowded cells that just fail to touch could still cost their product, so
 * the work is metered, and past a linear allowance the caller turns to the k-d tree. */
#include "dbscan/by_grid.h"

enum { PAIRS_PER_ROW = 2048 };

static fc_status label_cores(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_grid_job *g = context;
    const int32_t *rows = g->grid.rows, *starts = g->grid.starts;
    const int64_t last = starts[end] - 1;
    int32_t *labels = g->result->labels;
    for (int64_t cell = begin; cell < end; cell++) {
        const int32_t label = rows[starts[fc_find(g->parents, (int32_t)cell)]];
        for (int64_t place = starts[cell]; place < starts[cell + 1]; place++) {
            FC_PREFETCH(labels + rows[FC_MIN(place + 64, last)]);
            labels[rows[place]] = label | -(g->states[place] != FC_CORE);
        }
    }
    return FC_OK;
}

static fc_status mark_cores(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_dbscan_result result = *(fc_dbscan_result *)context;
    for (int64_t row = begin; row < end; row++)
        result.is_core[row] = result.labels[row] >= 0;
    return FC_OK;
}

static fc_status cluster_cells(fc_grid_job *g) {
    fc_run *run = g->run;
    const int64_t n = g->job->space->n_rows, n_cells = g->grid.n_cells;
    const int64_t grain = FC_MIN(n_cells / 16 + 1, 8192);
    FC_NEW_ZEROED(run, g->states, n + FC_GRID_PADDING);
    FC_NEW_ZEROED(run, g->has_core, n_cells);
    FC_TRY(fc_union_find_init(run, &g->parents, n_cells));
    if (g->job->masses) {
        FC_NEW(run, g->masses, n);
        for (int64_t place = 0; place < n; place++) {
            g->masses[place] = g->job->masses[g->grid.rows[place]];
            if (place % (1 << 16) == 0)
                FC_TRY(fc_check(run));
        }
    }
    FC_TRY(fc_parallel_stage(run, "finding core rows", n_cells, grain,
                             FC_KERNEL(run->isa, fc_grid_count), g));
    if (g->work_left < 0)
        return FC_OK;
    FC_TRY(fc_parallel_stage(run, "joining core rows", n_cells, grain,
                             FC_KERNEL(run->isa, fc_grid_join), g));
    FC_TRY(fc_parallel_for(run, n_cells, grain, label_cores, g));
    FC_TRY(fc_parallel_for(run, n, 1 << 16, mark_cores, g->result));
    return fc_parallel_stage(run, "finding the nearest", n_cells, grain,
                             FC_KERNEL(run->isa, fc_grid_attach), g);
}

fc_status fc_dbscan_by_grid(fc_run *run, const fc_dbscan_job *job, fc_dbscan_result *result) {
    fc_grid_job g = {.run = run, .job = job, .result = result};
    atomic_init(&g.work_left,
                (PAIRS_PER_ROW + 4 * FC_MIN(job->needed, PAIRS_PER_ROW)) * job->space->n_rows);
    FC_TRY(fc_stage(run, "indexing", 1));
    FC_TRY(fc_grid_build(run, &g.grid, job->space, job->eps));
    if (!g.grid.n_cells)
        return FC_OK;
    FC_TRY(cluster_cells(&g));
    if (g.work_left >= 0)
        result->method = FC_GRID;
    fc_grid_free(run, &g.grid);
    FC_FREE_ALL(run, g.masses, g.states, g.has_core, (void *)g.parents);
    return FC_OK;
}
