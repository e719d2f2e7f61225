/* Partitions for EM to start from. */
#ifndef FC_MIXTURE_PARTITIONS_H
#define FC_MIXTURE_PARTITIONS_H

#include "base/points.h"
#include "base/run.h"

typedef struct {
    fc_points points;
    const double *weights; /* or NULL */
    int32_t k;
    int n_trials; /* as for fc_choose_seeds */
    int64_t n_steps, count;
    const uint64_t *random_seeds; /* by partition */
    int32_t *labels;              /* by partition, then row: under k, and some may have no rows */
} fc_partitions;

fc_status fc_draw_partitions(fc_run *run, const fc_partitions *wanted);

#endif
