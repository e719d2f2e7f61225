/* Shares out the work of scaling.simd.c. */
#include "mixture/scaling.h"

enum { CELLS_PER_CHUNK = 1 << 15 };

typedef struct {
    fc_isa isa;
    const fc_scaling *scaling;
} scaling_job;

static fc_status scale_rows(void *context, int64_t begin, int64_t end, int worker) {
    const scaling_job *job = context;
    (void)worker;
    FC_KERNEL(job->isa, fc_scale_rows)(job->scaling, begin, end);
    return FC_OK;
}

fc_status fc_scale_numbers(fc_run *run, const fc_scaling *scaling) {
    scaling_job job = {run->isa, scaling};
    const int64_t grain = fc_round_up(CELLS_PER_CHUNK / (scaling->n_columns + 1) + 1, 64);
    return fc_parallel_for(run, scaling->n_rows, grain, scale_rows, &job);
}
