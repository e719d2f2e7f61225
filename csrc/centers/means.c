/* Means by cluster, in O(n d) time and O(n + k d) memory. See means.h. */
#include "centers/means.h"

#include <math.h>
#include <string.h>

#include "centers/sparse.h"

#define USUAL_ROWS 2048
#define LEAST_VALUES (1 << 16)
#define COMPARED_AT_ONCE 32
#define MOST_LOSS 16 /* a cell may lose this many times what it still holds */

enum { CHUNK_NEW, CHUNK_SUMMED, CHUNK_MERGED };
enum { CELL_MERGED, CELL_CHANGED, CELL_STALE };

/* Chunks grow until their cells take a few bytes a row, or only a few chunks are left. Wide rows
 * may have shorter ones, so that threads can share a few of them. */
int fc_chunk_bits(int64_t n, int64_t k, int64_t d) {
    const int64_t least = FC_MIN(FC_MAX(128 * k, LEAST_VALUES / d), USUAL_ROWS);
    const int64_t wanted =
        FC_MAX(FC_MIN(FC_MAX(128 * k, fc_round_up(k, 8) * d / 2), n / 16), least);
    int bits = 0;
    while ((int64_t)1 << bits < wanted)
        bits++;
    return bits;
}

fc_status fc_cell_sums_open(fc_run *run, fc_cell_sums *cells, const fc_members *members,
                            const int32_t *labels, int32_t k, bool labels_change) {
    int64_t d = members->points.n_columns;
    *cells =
        (fc_cell_sums){.members = members, .labels = labels, .k = k, .stride = fc_round_up(k, 8)};
    if (labels_change)
        FC_NEW(run, cells->summed_labels, members->count);
    if (fc_are_sparse(members)) { /* which have no cells */
        if (labels_change)
            memset(cells->summed_labels, -1, (size_t)members->count * sizeof *labels);
        return FC_OK;
    }
    cells->chunk_bits = fc_chunk_bits(members->count, k, d);
    cells->n_chunks = fc_ceil_div(members->count, (int64_t)1 << cells->chunk_bits);
    FC_NEW_ZEROED(run, cells->chunk_states, cells->n_chunks);
    FC_NEW(run, cells->states, cells->n_chunks * cells->stride);
    FC_NEW(run, cells->heads, cells->n_chunks * cells->stride);
    FC_NEW(run, cells->sums, cells->n_chunks * cells->stride * d);
    return FC_OK;
}

void fc_cell_sums_close(fc_run *run, fc_cell_sums *cells) {
    FC_FREE_ALL(run, cells->chunk_states, cells->states, cells->heads, cells->sums,
                cells->summed_labels);
}

static int drop_weightless(const fc_members *members, int32_t *positions, int count) {
    if (!members->weights)
        return count;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        positions[kept] = positions[i];
        kept += members->weights[positions[i]] > 0;
    }
    return kept;
}

static void follow_moves(fc_isa isa, fc_cell_sums *cells, int64_t begin, int64_t end) {
    const int32_t *now = cells->labels, *before = cells->summed_labels;
    int32_t moved[FC_SUM_BATCH];
    int count = 0;
    for (int64_t start = begin; start < end; start += COMPARED_AT_ONCE) {
        int64_t stop = FC_MIN(start + COMPARED_AT_ONCE, end);
        if (memcmp(now + start, before + start, (size_t)(stop - start) * sizeof *now))
            for (int64_t i = start; i < stop; i++) {
                moved[count] = (int32_t)i;
                count += now[i] != before[i];
            }
    }
    count = drop_weightless(cells->members, moved, count);
    if (count == 0)
        return;

    int64_t chunk = begin >> cells->chunk_bits;
    uint8_t *states = cells->states + chunk * cells->stride;
    const fc_cell_head *heads = cells->heads + chunk * cells->stride;
    for (int i = 0; i < count; i++) {
        const char *row = fc_member(cells->members, moved[i]);
        const int32_t both[] = {before[moved[i]], now[moved[i]]};
        for (int side = 0; side < 2; side++) {
            const char *first = heads[both[side]].first_row;
            if (states[both[side]] != CELL_STALE)
                states[both[side]] = first && row > first ? CELL_CHANGED : CELL_STALE;
        }
    }
    FC_KERNEL(isa, fc_take_from_cells)(cells, chunk, moved, count);
    FC_KERNEL(isa, fc_add_to_cells)(cells, chunk, moved, count);
    memcpy(cells->summed_labels + begin, now + begin, (size_t)(end - begin) * sizeof *now);
}

static bool has_lost_too_much(const fc_cell_head *head, const double *sums, int64_t d) {
    if (head->lost_weight > MOST_LOSS * head->weight)
        return true;
    for (int64_t column = 0; column < d; column++)
        if (head->lost_size <= MOST_LOSS * fabs(sums[column]))
            return false;
    return true;
}

static fc_status sum_stale_cells(fc_run *run, fc_cell_sums *cells, int64_t begin, int64_t end) {
    int64_t chunk = begin >> cells->chunk_bits, d = cells->members->points.n_columns;
    uint8_t *states = cells->states + chunk * cells->stride;
    bool any_stale = false;
    for (int64_t label = 0, cell = chunk * cells->stride; label < cells->k; label++, cell++) {
        double *sums = cells->sums + cell * d;
        if (states[label] == CELL_CHANGED && has_lost_too_much(&cells->heads[cell], sums, d))
            states[label] = CELL_STALE;
        if (states[label] == CELL_STALE) {
            any_stale = true;
            cells->heads[cell] = (fc_cell_head){0};
            memset(sums, 0, (size_t)d * sizeof *sums);
        }
    }
    const int32_t *labels = cells->labels;
    for (int64_t start = begin; any_stale && start < end; start += FC_SUM_BATCH) {
        int32_t positions[FC_SUM_BATCH];
        int count = 0;
        for (int64_t i = start, stop = FC_MIN(start + FC_SUM_BATCH, end); i < stop; i++) {
            positions[count] = (int32_t)i;
            if (labels[i] >= 0)
                count += states[labels[i]] == CELL_STALE;
        }
        count = drop_weightless(cells->members, positions, count);
        FC_KERNEL(run->isa, fc_add_to_cells)(cells, chunk, positions, count);
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}

fc_status fc_sum_chunk(fc_run *run, fc_cell_sums *cells, int64_t chunk) {
    int64_t begin = chunk << cells->chunk_bits;
    int64_t end = FC_MIN((chunk + 1) << cells->chunk_bits, cells->members->count);
    if (cells->chunk_states[chunk] == CHUNK_SUMMED)
        return FC_OK;
    if (cells->chunk_states[chunk] == CHUNK_NEW) {
        memset(cells->states + chunk * cells->stride, CELL_STALE, (size_t)cells->k);
        if (cells->summed_labels)
            memcpy(cells->summed_labels + begin, cells->labels + begin,
                   (size_t)(end - begin) * sizeof *cells->labels);
    } else {
        for (int64_t start = begin; start < end; start += FC_SUM_BATCH) {
            follow_moves(run->isa, cells, start, FC_MIN(start + FC_SUM_BATCH, end));
            FC_TRY(fc_check(run));
        }
    }
    cells->chunk_states[chunk] = CHUNK_SUMMED;
    return sum_stale_cells(run, cells, begin, end);
}

typedef struct {
    fc_run *run;
    fc_cell_sums *cells;
    fc_centers *means;
    double *weights;
} update;

static fc_status sum_chunk(void *context, int64_t chunk, int64_t end, int worker) {
    (void)end, (void)worker;
    update *job = context;
    return fc_sum_chunk(job->run, job->cells, chunk);
}

static void merge_cells(const update *job, int64_t label) {
    const fc_cell_sums *cells = job->cells;
    int64_t d = cells->members->points.n_columns;
    fc_storage storage = cells->members->points.storage;
    double *anchor = job->means->anchors + label * d, *offset = job->means->offsets + label * d;
    double total = 0;
    for (int64_t cell = label; cell < cells->n_chunks * cells->stride; cell += cells->stride) {
        const void *first = cells->heads[cell].first_row;
        const double *sums = cells->sums + cell * d;
        if (!first)
            continue;
        for (int64_t column = 0; total == 0 && column < d; column++) {
            anchor[column] = fc_cell(first, column, storage);
            offset[column] = 0;
        }
        double weight = cells->heads[cell].weight;
        for (int64_t column = 0; column < d; column++)
            offset[column] +=
                sums[column] + weight * (fc_cell(first, column, storage) - anchor[column]);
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
        for (int64_t cell = label; cell < cells->n_chunks * cells->stride; cell += cells->stride)
            if (cells->states[cell] != CELL_MERGED) {
                changed = true;
                cells->states[cell] = CELL_MERGED;
            }
        if (changed)
            merge_cells(job, label);
    }
    return FC_OK;
}

fc_status fc_update_means(fc_run *run, fc_cell_sums *cells, fc_centers *means, double *weights) {
    if (fc_are_sparse(cells->members))
        return fc_sparse_means(run, cells->members, cells->labels, cells->summed_labels, means,
                               weights);
    update job = {run, cells, means, weights};
    int64_t d = cells->members->points.n_columns;
    FC_TRY(fc_parallel_for(run, cells->n_chunks, 1, sum_chunk, &job));
    memset(cells->chunk_states, CHUNK_MERGED, (size_t)cells->n_chunks);
    int64_t grain = 65536 / (cells->n_chunks * (d + 16)) + 1;
    return fc_parallel_for(run, cells->k, grain, merge_clusters, &job);
}

fc_status fc_cluster_means(fc_run *run, const fc_members *members, const int32_t *labels,
                           fc_centers *means, double *weights) {
    fc_cell_sums cells;
    FC_TRY(fc_cell_sums_open(run, &cells, members, labels, means->count, false));
    FC_TRY(fc_update_means(run, &cells, means, weights));
    fc_cell_sums_close(run, &cells);
    return FC_OK;
}
