/* |x|^2 + |y|^2 - 2 x.y in float32, a slab of columns at a time. Rows are first moved to the origin
 * in float64, so an exact shift changes no bit, and copies of a row are 0 apart.
 * Cost: n^2 d / 2 products. */
#include "centers/pair_table.h"

typedef struct {
    fc_isa isa;
    fc_slab slab;
    float *table, *squares;
} filling;

static fc_status pack_group(void *context, int64_t group, int64_t end, int worker) {
    (void)end, (void)worker;
    const filling *job = context;
    FC_KERNEL(job->isa, fc_pack_slab)(&job->slab, group);
    return FC_OK;
}

static fc_status multiply_group(void *context, int64_t group, int64_t end, int worker) {
    (void)end, (void)worker;
    const filling *job = context;
    FC_KERNEL(job->isa, fc_multiply_slab)(&job->slab, group, job->table);
    return FC_OK;
}

static fc_status finish_lines(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const filling job = *(filling *)context;
    const int64_t n = job.slab.members->count, side = fc_table_side(n);
    for (int64_t i = begin; i < end; i++)
        for (int64_t j = begin; j < n; j++) {
            const float square = (job.squares[i] + job.squares[j]) - 2 * job.table[i * side + j];
            job.table[i * side + j] = square > 0 ? square : 0;
        }
    for (int64_t j = end; j < n; j++)
        for (int64_t i = begin; i < end; i++)
            job.table[j * side + i] = job.table[i * side + j];
    return FC_OK;
}

fc_status fc_fill_pair_table(fc_run *run, const fc_members *members, const fc_centers *origin,
                             double scale, float *table, float *squares) {
    const int64_t n = members->count, d = members->points.n_columns, side = fc_table_side(n);
    filling job = {run->isa, {members, origin, scale, 0, 0, NULL}, table, squares};
    FC_NEW(run, job.slab.values, side * FC_TABLE_SLAB);
    for (; job.slab.first < d; job.slab.first += FC_TABLE_SLAB) {
        job.slab.width = FC_MIN(d - job.slab.first, FC_TABLE_SLAB);
        FC_TRY(fc_parallel_for(run, side / FC_TABLE_GROUP, 1, pack_group, &job));
        FC_TRY(fc_parallel_for(run, side / FC_TABLE_GROUP, 1, multiply_group, &job));
    }
    fc_free(run, job.slab.values);
    for (int64_t i = 0; i < n; i++)
        squares[i] = table[i * side + i];
    return fc_parallel_for(run, n, FC_TABLE_GROUP, finish_lines, &job);
}
