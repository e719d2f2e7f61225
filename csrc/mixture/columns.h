/* Decides, from a sample, how a column of numbers enters the mixture. */
#ifndef FC_MIXTURE_COLUMNS_H
#define FC_MIXTURE_COLUMNS_H

#include "mixture/scaling.h"

/* A column's distinct values, rising, and the weight of the rows that have each. */
typedef struct {
    double *values, *masses;
    int64_t count;
} fc_tally;

typedef enum {
    FC_READ_PLAIN,  /* only centred and divided by its spread */
    FC_READ_NUMBER, /* without logs */
    FC_READ_LOG,
    FC_READ_EITHER,
    FC_READ_ANY /* and a usual value may be set apart */
} fc_reading;

/* Turns rising cells, with NaNs at the end, into their tally in place. */
void fc_merge_ties(fc_tally *tally);

/* `rounding` gets the variance of the column's rounding on that scale. `is_wide` says that the
 * column is one of very many. */
fc_status fc_choose_scale(fc_run *run, const fc_tally *tally, fc_reading reading, bool is_wide,
                          fc_scale *scale, double *rounding);

/* For each run of `count` steps along n rising values: whether it spans far more than some run on
 * either side. */
fc_status fc_find_valleys(fc_run *run, const double *rising, int64_t n, int64_t count,
                          uint8_t *is_low);

#endif
