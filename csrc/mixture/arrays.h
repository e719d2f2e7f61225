/* What NumPy would do with bits that depend on the processor: exp, log, log-gamma and products of
 * matrices. */
#ifndef FC_MIXTURE_ARRAYS_H
#define FC_MIXTURE_ARRAYS_H

#include "base/run.h"

typedef enum { FC_EXP, FC_LOG, FC_LOG_GAMMA } fc_function;

/* In place. Arguments are first brought into the function's range: for log, 0 counts as 1e-300. */
fc_status fc_apply(fc_run *run, fc_function function, double *values, int64_t count);

typedef struct {
    const double *left; /* rows by depth, with these strides */
    int64_t row_stride, depth_stride;
    const double *right; /* depth by width, which is a multiple of 8 */
    int64_t n_rows, depth, width;
    double *out; /* rows by width */
} fc_product;

/* Each cell is added up in the order of depth. */
fc_status fc_multiply(fc_run *run, const fc_product *product);

FC_DECLARE_KERNEL(void, fc_apply_span, (fc_function function, double *values, int64_t count));
FC_DECLARE_KERNEL(void, fc_multiply_rows, (const fc_product *product, int64_t begin, int64_t end));

#endif
