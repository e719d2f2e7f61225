/* Brings columns of numbers to the scale on which the mixture is Gaussian. */
#ifndef FC_MIXTURE_SCALING_H
#define FC_MIXTURE_SCALING_H

#include "base/run.h"

/* A cell x that equals `usual` becomes a gap. With a positive `knee`, x becomes log(1 + |x| / knee)
 * with its sign. Then z = (x - origin) / unit, and the part of |z| beyond `limit` is replaced by
 * the log of 1 plus that. Each step can be undone, so densities carry over by the slope. */
typedef struct {
    double usual, knee, origin, unit, limit;
} fc_scale;

typedef struct {
    const char *cells; /* NaN is a gap */
    int64_t stride;    /* in bytes */
    bool is_float32;
    fc_scale scale;
} fc_number_column;

typedef struct {
    const fc_number_column *columns;
    int64_t n_rows, n_columns;
    double *out;        /* rows by columns */
    double *log_slopes; /* NULL, or by row: the sum over its cells */
} fc_scaling;

fc_status fc_scale_numbers(fc_run *run, const fc_scaling *scaling);

FC_DECLARE_KERNEL(void, fc_scale_rows, (const fc_scaling *scaling, int64_t begin, int64_t end));

#endif
