/* Errors of labelled rows, one by one or added up by cluster in a fixed order. O(n d) time. */
#include "centers/errors.h"

#include <math.h>

#include "centers/means.h"
#include "centers/sparse.h"

#define ERROR_ROWS 4
#define VALUES_PER_TASK (1 << 16)

typedef struct {
    fc_run *run;
    const fc_members *members;
    const int32_t *labels;
    const fc_centers *centers;
    int chunk_bits;
    double *errors; /* by row, or by chunk and cluster */
} measuring;

/* Several rows at once, since each sum has to wait for its previous column. */
FC_INLINE void measure_rows(const measuring *job, int64_t begin, int64_t end, fc_storage storage,
                            bool manhattan) {
    const fc_members *members = job->members;
    int64_t d = members->points.n_columns;

    for (int64_t start = begin; start < end; start += ERROR_ROWS) {
        const void *rows[ERROR_ROWS];
        int64_t at[ERROR_ROWS];
        double sums[ERROR_ROWS] = {0};
        FC_UNROLL
        for (int r = 0; r < ERROR_ROWS; r++) {
            int64_t i = FC_MIN(start + r, end - 1);
            rows[r] = fc_member(members, i);
            at[r] = FC_MAX(job->labels[i], 0) * d;
        }
        for (int64_t column = 0; column < d; column++) {
            FC_UNROLL
            for (int r = 0; r < ERROR_ROWS; r++) {
                double apart =
                    (fc_cell(rows[r], column, storage) - job->centers->anchors[at[r] + column]) -
                    job->centers->offsets[at[r] + column];
                sums[r] += manhattan ? fabs(apart) : apart * apart;
            }
        }
        for (int64_t i = start; i < FC_MIN(start + ERROR_ROWS, end); i++)
            job->errors[i] = job->labels[i] < 0 ? 0 : sums[i - start];
    }
}

static fc_status measure_batch(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const measuring *job = context;
    fc_storage storage = job->members->points.storage;
    if (job->members->points.n_columns >= FC_WIDE)
        FC_KERNEL(job->run->isa, fc_wide_errors)(job->members, job->labels, job->centers, begin,
                                                 end, job->errors);
    else if (job->centers->manhattan)
        measure_rows(job, begin, end, storage, true);
    else
#define MEASURE(storage) measure_rows(job, begin, end, storage, false)
        FC_FOR_STORAGE(storage, MEASURE);
    return FC_OK;
}

fc_status fc_row_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                        const fc_centers *centers, double *errors) {
    if (fc_are_sparse(members))
        return fc_sparse_errors(run, members, labels, centers, errors);
    measuring job = {run, members, labels, centers, 0, errors};
    const int64_t grain = FC_MIN(VALUES_PER_TASK / members->points.n_columns + 1, FC_SUM_BATCH);
    return fc_parallel_for(run, members->count, grain, measure_batch, &job);
}

/* Whole cache lines, so that threads on neighbouring chunks don't fight over one. */
static int64_t line_length(const fc_centers *centers) { return fc_round_up(centers->count, 8); }

static fc_status sum_chunk(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const measuring *job = context;
    double *sums = job->errors + (begin >> job->chunk_bits) * line_length(job->centers);
    for (int64_t start = begin; start < end; start += FC_SUM_BATCH) {
        FC_KERNEL(job->run->isa, fc_add_errors)(job->members, job->labels, job->centers, start,
                                                FC_MIN(start + FC_SUM_BATCH, end), sums);
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static fc_status sum_row_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                                const fc_centers *centers, double *errors) {
    double *by_row;
    FC_NEW(run, by_row, members->count);
    FC_TRY(fc_row_errors(run, members, labels, centers, by_row));
    memset(errors, 0, (size_t)centers->count * sizeof *errors);
    for (int64_t i = 0; i < members->count; i++)
        if (labels[i] >= 0)
            errors[labels[i]] += fc_member_weight(members, i) * by_row[i];
    fc_free(run, by_row);
    return FC_OK;
}

fc_status fc_cluster_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                            const fc_centers *centers, double *errors) {
    if (fc_are_sparse(members))
        return sum_row_errors(run, members, labels, centers, errors);
    int64_t n = members->count, k = centers->count, line = line_length(centers);
    measuring job = {run, members, labels, centers, fc_chunk_bits(n, k, 1), NULL};
    job.chunk_bits = FC_MIN(job.chunk_bits, fc_chunk_bits(n, k, members->points.n_columns));
    int64_t grain = (int64_t)1 << job.chunk_bits, n_cells = fc_ceil_div(n, grain) * line;
    FC_NEW_ZEROED(run, job.errors, n_cells);
    FC_TRY(fc_parallel_for(run, n, grain, sum_chunk, &job));
    for (int64_t label = 0; label < k; label++) {
        errors[label] = 0;
        for (int64_t cell = label; cell < n_cells; cell += line)
            errors[label] += job.errors[cell];
    }
    fc_free(run, job.errors);
    return FC_OK;
}
