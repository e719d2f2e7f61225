/* |x|^2 + |y|^2 - 2 x.y in float32, a slab of columns at a time. Rows are first moved to the origin
 * in float64, so an exact shift changes no bit, and copies of a row are 0 apart.
 * Cost: n^2 d / 2 products. */
#include "centers/pair_table.h"

enum { MOST_PARTS = 8, LEAST_PARTS = 4, SLABS_PER_PART = 4, CELLS_IN_ALL_PARTS = 1 << 21 };

typedef struct {
    fc_run *run;
    fc_slab slab;
    float *table, *squares;
    int64_t part_width;
    float *later_parts; /* a table for each part of the columns but the first */
} filling;

static fc_status pack_group(void *context, int64_t group, int64_t end, int worker) {
    (void)end, (void)worker;
    const filling *job = context;
    FC_KERNEL(job->run->isa, fc_pack_slab)(&job->slab, group);
    return FC_OK;
}

static fc_status multiply_group(void *context, int64_t group, int64_t end, int worker) {
    (void)end, (void)worker;
    const filling *job = context;
    FC_KERNEL(job->run->isa, fc_multiply_slab)(&job->slab, group, job->table);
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

static fc_status multiply_part(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    filling job = *(filling *)context;
    const int64_t side = fc_table_side(job.slab.members->count);
    if (first)
        job.table = job.later_parts + (first / job.part_width - 1) * side * side;
    FC_NEW(job.run, job.slab.values, side * FC_TABLE_SLAB);
    for (; first < end; first += FC_TABLE_SLAB) {
        job.slab.first = first, job.slab.width = FC_MIN(end - first, FC_TABLE_SLAB);
        FC_TRY(fc_parallel_for(job.run, side / FC_TABLE_GROUP, 1, pack_group, &job));
        FC_TRY(fc_parallel_for(job.run, side / FC_TABLE_GROUP, 1, multiply_group, &job));
    }
    fc_free(job.run, job.slab.values);
    return FC_OK;
}

fc_status fc_fill_pair_table(fc_run *run, const fc_members *members, const fc_centers *origin,
                             double scale, float *table, float *squares) {
    const int64_t n = members->count, d = members->points.n_columns, side = fc_table_side(n);
    filling job = {run, {members, origin, scale, 0, 0, NULL}, table, squares, d, NULL};
    /* Threads would pass a small table back and forth, so they take columns and not rows. */
    const int64_t n_parts = FC_MIN(FC_MIN(d / (SLABS_PER_PART * FC_TABLE_SLAB), MOST_PARTS),
                                   CELLS_IN_ALL_PARTS / (side * side));
    if (n_parts >= LEAST_PARTS) {
        job.part_width = fc_ceil_div(d, n_parts);
        FC_NEW_ZEROED(run, job.later_parts, (n_parts - 1) * side * side);
        FC_TRY(fc_parallel_for(run, d, job.part_width, multiply_part, &job));
        for (int64_t part = 0; part < n_parts - 1; part++)
            for (int64_t at = 0; at < side * side; at++)
                table[at] += job.later_parts[part * side * side + at];
        fc_free(run, job.later_parts);
    } else {
        FC_TRY(multiply_part(&job, 0, d, 0));
    }
    for (int64_t i = 0; i < n; i++)
        squares[i] = table[i * side + i];
    return fc_parallel_for(run, n, FC_TABLE_GROUP, finish_lines, &job);
}
