/* The error of record of a sparse row (see sparse.h), in O(stored values) time after one pass over
 * the centres. Sums are kept as two doubles by Knuth's exact addition. */
#include "centers/sparse.h"

#include <math.h>

enum { CELLS_PER_TASK = 1 << 15, ROWS_PER_TASK = 256 };
#define CANCELLED 0x1p-50 /* an error this far below the squared length is summed directly */

typedef struct {
    const fc_members *members;
    const int32_t *labels;
    const fc_centers *centers;
    int64_t d;
    fc_center_size *sizes;
    double *out;
    fc_isa isa;
} measuring;

static fc_status size_some(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const measuring *job = context;
    for (int64_t label = begin, at = begin * job->d; label < end; label++, at += job->d)
        job->sizes[label] = FC_KERNEL(job->isa, fc_size_of_center)(
            job->centers->anchors + at, job->centers->offsets + at, job->d);
    return FC_OK;
}

fc_status fc_size_centers(fc_run *run, const fc_centers *centers, int64_t d,
                          fc_center_size *sizes) {
    return fc_parallel_for(
        run, centers->count, CELLS_PER_TASK / d + 1, size_some,
        &(measuring){.centers = centers, .d = d, .sizes = sizes, .isa = run->isa});
}

static double squares_elsewhere(const fc_sparse *rows, int64_t row, const double *anchor,
                                const double *offset) {
    double total = 0;
    for (int64_t column = 0, at = rows->indptr[row]; column < rows->n_columns; column++)
        if (at < rows->indptr[row + 1] && rows->indices[at] == column)
            at++;
        else
            total += (anchor[column] + offset[column]) * (anchor[column] + offset[column]);
    return total;
}

double fc_sparse_error(const fc_members *members, int64_t position, const fc_centers *centers,
                       int64_t label, const fc_center_size *sizes) {
    const fc_sparse rows = members->sparse;
    const int64_t row = fc_member_row(members, position);
    const double *anchor = centers->anchors + label * rows.n_columns;
    const double *offset = centers->offsets + label * rows.n_columns;
    fc_center_size rest = sizes[label];
    double error = 0;
    FC_FOR_EACH_STORED(at, &rows, row) {
        const int32_t column = rows.indices[at];
        const double apart = (fc_stored_value(&rows, at) - anchor[column]) - offset[column];
        const double value = anchor[column] + offset[column];
        error += apart * apart;
        fc_add_exactly(&rest.high, &rest.low, -(value * value));
        rest.n_nonzero -= value != 0;
    }
    if (!rest.n_nonzero)
        return error;
    const double whole = error + FC_MAX(rest.high + rest.low, 0);
    return whole > CANCELLED * sizes[label].high
               ? whole
               : error + squares_elsewhere(&rows, row, anchor, offset);
}

static fc_status measure_own(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const measuring job = *(measuring *)context;
    for (int64_t i = begin; i < end; i++)
        job.out[i] = job.labels[i] < 0
                         ? 0
                         : fc_sparse_error(job.members, i, job.centers, job.labels[i], job.sizes);
    return FC_OK;
}

static fc_status measure_all(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const measuring job = *(measuring *)context;
    for (int64_t label = 0, k = job.centers->count; label < k; label++)
        for (int64_t i = begin; i < end; i++)
            job.out[i * k + label] = fc_sparse_error(job.members, i, job.centers, label, job.sizes);
    return FC_OK;
}

static fc_status measure(fc_run *run, measuring job, int64_t grain, fc_task task) {
    FC_NEW(run, job.sizes, job.centers->count);
    FC_TRY(fc_size_centers(run, job.centers, job.members->points.n_columns, job.sizes));
    FC_TRY(fc_parallel_for(run, job.members->count, grain, task, &job));
    fc_free(run, job.sizes);
    return FC_OK;
}

fc_status fc_sparse_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                           const fc_centers *centers, double *errors) {
    return measure(run, (measuring){members, labels, centers, .out = errors}, ROWS_PER_TASK,
                   measure_own);
}

fc_status fc_sparse_error_matrix(fc_run *run, const fc_members *members, const fc_centers *centers,
                                 double *out) {
    return measure(run, (measuring){members, .centers = centers, .out = out},
                   16 * ROWS_PER_TASK / centers->count + 1, measure_all);
}
