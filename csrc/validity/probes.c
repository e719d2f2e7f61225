/* The rows stream past the packed probes: n m distances under any metric, and no index to build.
 * A minimum does not depend on order, so each worker keeps its own. */
#include "validity/probes.h"

#include <math.h>

#include "spaces/closest.h"

enum { ROWS_PER_TASK = FC_CLOSEST_ROWS / 2 };

typedef struct {
    fc_run *run;
    const fc_space *space;
    const int32_t *skipped;
    fc_panel panel;
    double *least; /* by worker, then probe */
    int64_t stride;
} probe_job;

static fc_status pass_rows(void *context, int64_t first, int64_t last, int worker) {
    const probe_job *job = context;
    return fc_lower_by_place(job->run, job->space, first, last - first, &job->panel, job->skipped,
                             job->least + worker * job->stride);
}

fc_status fc_probe_distances(fc_run *run, const fc_space *space, const fc_space *probes,
                             const int32_t *skipped, double *nearest) {
    const int64_t m = probes->n_rows, n_workers = fc_workers(run);
    probe_job job = {run, space, skipped, .stride = fc_round_up(m, FC_GROUP)};
    FC_TRY(fc_panel_build(run, &job.panel, probes, NULL, 0, m));
    FC_NEW(run, job.least, n_workers * job.stride);
    for (int64_t i = 0; i < n_workers * job.stride; i++)
        job.least[i] = INFINITY;
    FC_TRY(fc_parallel_stage(run, "nearest rows", space->n_rows, ROWS_PER_TASK, pass_rows, &job));
    for (int64_t probe = 0; probe < m; probe++) {
        double least = INFINITY;
        for (int64_t worker = 0; worker < n_workers; worker++)
            least = FC_MIN(least, job.least[worker * job.stride + probe]);
        nearest[probe] = fc_finish(space, least);
    }
    fc_free(run, job.least);
    fc_panel_free(run, &job.panel);
    return FC_OK;
}
