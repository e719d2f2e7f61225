/* Shares out the work of arrays.simd.c. */
#include "mixture/arrays.h"

enum { VALUES_PER_CHUNK = 1 << 14, ROWS_PER_CHUNK = 32 };

typedef struct {
    fc_isa isa;
    fc_function function;
    double *values;
    const fc_product *product;
} array_job;

static fc_status apply_span(void *context, int64_t begin, int64_t end, int worker) {
    const array_job *job = context;
    (void)worker;
    FC_KERNEL(job->isa, fc_apply_span)(job->function, job->values + begin, end - begin);
    return FC_OK;
}

fc_status fc_apply(fc_run *run, fc_function function, double *values, int64_t count) {
    array_job job = {.isa = run->isa, .function = function, .values = values};
    return fc_parallel_for(run, count, VALUES_PER_CHUNK, apply_span, &job);
}

static fc_status multiply_rows(void *context, int64_t begin, int64_t end, int worker) {
    const array_job *job = context;
    (void)worker;
    FC_KERNEL(job->isa, fc_multiply_rows)(job->product, begin, end);
    return FC_OK;
}

fc_status fc_multiply(fc_run *run, const fc_product *product) {
    array_job job = {.isa = run->isa, .product = product};
    return fc_parallel_for(run, product->n_rows, ROWS_PER_CHUNK, multiply_rows, &job);
}
