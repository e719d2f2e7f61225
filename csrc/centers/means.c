/* Means and errors by cluster, in O(n d) time and O(n + k d) memory. See means.h. */
#include "centers/means.h"

#include <math.h>
#include <string.h>

#define LEAST_CHUNK_BITS 11
#define ERROR_ROWS 4

/* Chunks grow until a cluster has some dozens of rows in each, or only a few chunks are left. */
static int chunk_bits_for(int64_t n, int64_t k, int64_t d) {
    int64_t wanted = FC_MIN(k * FC_MAX(d / 2, 128), n / 16);
    int bits = LEAST_CHUNK_BITS;
    while ((int64_t)1 << bits < wanted)
        bits++;
    return bits;
}

fc_status fc_cell_sums_open(fc_run *run, fc_cell_sums *cells, const fc_members *members,
                            const int32_t *labels, int32_t k) {
    int64_t d = members->points.n_columns;
    *cells = (fc_cell_sums){.members = members, .labels = labels, .k = k};
    cells->chunk_bits = chunk_bits_for(members->count, k, d);
    cells->n_chunks = fc_ceil_div(members->count, (int64_t)1 << cells->chunk_bits);
    FC_NEW(run, cells->states, cells->n_chunks * k);
    FC_NEW(run, cells->first_rows, cells->n_chunks * k);
    FC_NEW(run, cells->sums, cells->n_chunks * k * (d + 1));
    for (int64_t cell = 0; cell < cells->n_chunks * k; cell++)
        atomic_init(&cells->states[cell], FC_CELL_STALE);
    return FC_OK;
}

void fc_cell_sums_close(fc_run *run, fc_cell_sums *cells) {
    fc_free(run, (void *)cells->states);
    fc_free(run, (void *)cells->first_rows);
    fc_free(run, cells->sums);
}

typedef struct {
    fc_run *run;
    fc_cell_sums *cells;
    fc_centers *means;
    double *weights;
} update;

FC_INLINE int state_of(fc_cell_sums *cells, int64_t cell) {
    return atomic_load_explicit(&cells->states[cell], memory_order_relaxed);
}

FC_INLINE void set_state(fc_cell_sums *cells, int64_t cell, unsigned char state) {
    atomic_store_explicit(&cells->states[cell], state, memory_order_relaxed);
}

static int list_stale_rows(const fc_cell_sums *cells, int64_t begin, int64_t end,
                           int32_t *positions) {
    atomic_uchar *states = cells->states + (begin >> cells->chunk_bits) * cells->k;
    const int32_t *labels = cells->labels;
    const double *weights = cells->members->weights;
    int count = 0;
    for (int64_t i = begin; i < end; i++) {
        positions[count] = (int32_t)i;
        if (labels[i] >= 0)
            count +=
                atomic_load_explicit(&states[labels[i]], memory_order_relaxed) == FC_CELL_STALE;
    }
    if (!weights)
        return count;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        positions[kept] = positions[i];
        kept += weights[positions[i]] > 0;
    }
    return kept;
}

fc_status fc_sum_chunk(fc_run *run, fc_cell_sums *cells, int64_t chunk) {
    int64_t width = cells->members->points.n_columns + 1, k = cells->k;
    bool any_stale = false;
    for (int64_t cell = chunk * k; cell < (chunk + 1) * k; cell++)
        if (state_of(cells, cell) == FC_CELL_STALE) {
            any_stale = true;
            cells->first_rows[cell] = NULL;
            memset(cells->sums + cell * width, 0, (size_t)width * sizeof(double));
        }
    if (!any_stale)
        return FC_OK;

    int64_t end = FC_MIN((chunk + 1) << cells->chunk_bits, cells->members->count);
    for (int64_t start = chunk << cells->chunk_bits; start < end; start += FC_SUM_BATCH) {
        int32_t positions[FC_SUM_BATCH];
        int count = list_stale_rows(cells, start, FC_MIN(start + FC_SUM_BATCH, end), positions);
        FC_KERNEL(run->isa, fc_add_to_cells)(cells, chunk, positions, count);
        FC_TRY(fc_check(run));
    }
    for (int64_t cell = chunk * k; cell < (chunk + 1) * k; cell++)
        if (state_of(cells, cell) == FC_CELL_STALE)
            set_state(cells, cell, FC_CELL_SUMMED);
    return FC_OK;
}

static fc_status sum_chunk(void *context, int64_t chunk, int64_t end, int worker) {
    (void)end, (void)worker;
    update *job = context;
    return fc_sum_chunk(job->run, job->cells, chunk);
}

static void merge_cells(const update *job, int64_t label) {
    const fc_cell_sums *cells = job->cells;
    int64_t d = cells->members->points.n_columns;
    bool is_float32 = cells->members->points.is_float32;
    double *anchor = job->means->anchors + label * d, *offset = job->means->offsets + label * d;
    double total = 0;
    for (int64_t cell = label; cell < cells->n_chunks * cells->k; cell += cells->k) {
        const void *first = cells->first_rows[cell];
        const double *sums = cells->sums + cell * (d + 1);
        if (!first)
            continue;
        for (int64_t column = 0; total == 0 && column < d; column++) {
            anchor[column] = fc_cell(first, column, is_float32);
            offset[column] = 0;
        }
        double weight = sums[d];
        for (int64_t column = 0; column < d; column++)
            offset[column] +=
                sums[column] + weight * (fc_cell(first, column, is_float32) - anchor[column]);
        total += weight;
    }
    for (int64_t column = 0; total > 0 && column < d; column++)
        offset[column] /= total;
    job->weights[label] = total;
}

static fc_status merge_clusters(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    update *job = context;
    fc_cell_sums *cells = job->cells;
    for (int64_t label = begin; label < end; label++) {
        bool changed = false;
        for (int64_t cell = label; cell < cells->n_chunks * cells->k; cell += cells->k)
            if (state_of(cells, cell) != FC_CELL_MERGED) {
                changed = true;
                set_state(cells, cell, FC_CELL_MERGED);
            }
        if (changed)
            merge_cells(job, label);
    }
    return FC_OK;
}

fc_status fc_update_means(fc_run *run, fc_cell_sums *cells, fc_centers *means, double *weights) {
    update job = {run, cells, means, weights};
    int64_t d = cells->members->points.n_columns;
    FC_TRY(fc_parallel_for(run, cells->n_chunks, 1, sum_chunk, &job));
    int64_t grain = 65536 / (cells->n_chunks * (d + 16)) + 1;
    return fc_parallel_for(run, cells->k, grain, merge_clusters, &job);
}

fc_status fc_cluster_means(fc_run *run, const fc_members *members, const int32_t *labels,
                           fc_centers *means, double *weights) {
    fc_cell_sums cells;
    FC_TRY(fc_cell_sums_open(run, &cells, members, labels, means->count));
    FC_TRY(fc_update_means(run, &cells, means, weights));
    fc_cell_sums_close(run, &cells);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_members *members;
    const int32_t *labels;
    const fc_centers *centers;
    int chunk_bits;
    double *row_errors, *cell_errors;
} measuring;

/* Several rows at once, since each sum has to wait for its previous column. */
FC_INLINE void measure_rows(const measuring *job, int64_t begin, int64_t end, bool is_float32,
                            bool manhattan) {
    const fc_members *members = job->members;
    int64_t d = members->points.n_columns;
    double *cell_errors = job->cell_errors + (begin >> job->chunk_bits) * job->centers->count;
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
                    (fc_cell(rows[r], column, is_float32) - job->centers->anchors[at[r] + column]) -
                    job->centers->offsets[at[r] + column];
                sums[r] += manhattan ? fabs(apart) : apart * apart;
            }
        }
        for (int64_t i = start; i < FC_MIN(start + ERROR_ROWS, end); i++) {
            int32_t label = job->labels[i];
            if (job->row_errors)
                job->row_errors[i] = label < 0 ? 0 : sums[i - start];
            if (label >= 0)
                cell_errors[label] += fc_member_weight(members, i) * sums[i - start];
        }
    }
}

static fc_status measure_chunk(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const measuring *job = context;
    bool is_float32 = job->members->points.is_float32;
    for (int64_t start = begin; start < end; start += FC_SUM_BATCH) {
        int64_t stop = FC_MIN(start + FC_SUM_BATCH, end);
        if (job->centers->manhattan)
            measure_rows(job, start, stop, is_float32, true);
        else if (is_float32)
            measure_rows(job, start, stop, true, false);
        else
            measure_rows(job, start, stop, false, false);
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_center_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                           const fc_centers *centers, double *row_errors, double *cluster_errors) {
    int64_t n = members->count, k = centers->count;
    measuring job = {run, members, labels, centers, chunk_bits_for(n, k, 1), row_errors, NULL};
    int64_t grain = (int64_t)1 << job.chunk_bits, n_cells = fc_ceil_div(n, grain) * k;
    FC_NEW_ZEROED(run, job.cell_errors, n_cells);
    FC_TRY(fc_parallel_for(run, n, grain, measure_chunk, &job));
    for (int64_t label = 0; cluster_errors && label < k; label++) {
        cluster_errors[label] = 0;
        for (int64_t cell = label; cell < n_cells; cell += k)
            cluster_errors[label] += job.cell_errors[cell];
    }
    fc_free(run, job.cell_errors);
    return FC_OK;
}
