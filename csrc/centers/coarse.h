/* The filter's centres again as 16-bit integers, for a first look at twice the speed.
 *
 * A row or centre is scaled to length FC_COARSE_LENGTH and rounded, which moves it by at most
 * sqrt(d) / 2. So their integer dot product is off by at most `slack`, and cannot overflow. */
#ifndef FC_CENTERS_COARSE_H
#define FC_CENTERS_COARSE_H

#include "centers/filter.h"

#define FC_COARSE_LENGTH 32000.0f
#define FC_COARSE_LEAST_NORM 0x1p-80f /* added to squared lengths, so that none underflows */

typedef struct {
    int32_t *pairs; /* of columns of -2 c, laid out as the filter's; NULL where they don't pay */
    float *units;   /* by centre: what 1 stands for */
    int32_t slack;
} fc_coarse_filter;

fc_status fc_coarse_open(fc_run *run, fc_coarse_filter *coarse, int64_t d, int32_t k);
void fc_coarse_set(fc_coarse_filter *coarse, const fc_filter *filter, int64_t d);
void fc_coarse_close(fc_run *run, fc_coarse_filter *coarse);

#endif
