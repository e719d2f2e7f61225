/* The filter's centres in the order of one column. Where they are many and the columns few, a row
 * need only meet those that are near it in that column. */
#ifndef FC_CENTERS_SWEEP_H
#define FC_CENTERS_SWEEP_H

#include "centers/filter.h"

#define FC_SWEEP_COLUMNS 3
#define FC_SWEEP_STEP 32 /* centres at a time */

typedef struct {
    fc_run *run;
    int columns[FC_SWEEP_COLUMNS]; /* the sorted one first */
    int64_t stride;
    float *coordinates; /* by column and place, between two steps of infinities; NULL if unused */
    int32_t *labels;    /* by place */
    uint64_t *keys;
} fc_sweep;

fc_status fc_sweep_open(fc_run *run, fc_sweep *sweep, int64_t d, int32_t k);
/* A failure stays in the run. */
void fc_sweep_set(fc_sweep *sweep, const fc_filter *filter, int64_t d);
void fc_sweep_close(fc_run *run, fc_sweep *sweep);

/* As fc_nearest_batch, but a label is only a guess where its lead is 0. */
FC_DECLARE_KERNEL(void, fc_sweep_rows,
                  (const fc_sweep *sweep, const fc_filter *filter, const fc_members *members,
                   const int32_t *positions, int count, int32_t *labels, double *leads));

#endif
