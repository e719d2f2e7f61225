/* Each builder sizes the rows, then fills them in parallel. O(cells), plus sorting within baskets.
 */
#include "encode/rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/grouping.h"

enum { BLOCK_ROWS = 256, CELLS_PER_CHUNK = 1 << 18, SHORT_ROW = 48 };

static int64_t rows_per_chunk(int64_t n_rows, int64_t n_cells) {
    return 1 + CELLS_PER_CHUNK / (1 + n_cells / FC_MAX(n_rows, 1));
}

typedef struct {
    const fc_coded_column *columns;
    int64_t n_columns, n_full; /* n_full columns have no gaps */
    int64_t *indptr;
    int32_t *indices;
} table_job;

FC_INLINE int32_t item_in(fc_coded_column column, int64_t row) {
    const char *cell = column.codes + row * column.stride;
    if (!column.is_wide)
        return column.items[*(const uint8_t *)cell];
    int32_t code = *(const int32_t *)cell;
    return code < 0 ? -1 : column.items[code];
}

static fc_status count_cells(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const table_job *job = context;
    int64_t *lengths = job->indptr + 1;
    for (int64_t row = begin; row < end; row++)
        lengths[row] = job->n_full;
    for (int64_t c = 0; c < job->n_columns; c++) {
        const fc_coded_column column = job->columns[c];
        for (int64_t row = begin; column.has_gaps && row < end; row++)
            lengths[row] += item_in(column, row) >= 0;
    }
    return FC_OK;
}

static void fill_full_block(const table_job *job, int64_t begin, int64_t end) {
    const int64_t n_columns = job->n_columns;
    for (int64_t c = 0; c < n_columns; c++) {
        const fc_coded_column column = job->columns[c];
        int32_t *out = job->indices + c;
        for (int64_t row = begin; row < end; row++)
            out[row * n_columns] = item_in(column, row);
    }
}

static void fill_ragged_block(const table_job *job, int64_t begin, int64_t end) {
    int32_t *next[BLOCK_ROWS], discarded;
    for (int64_t row = begin; row < end; row++)
        next[row - begin] = job->indices + job->indptr[row];
    for (int64_t c = 0; c < job->n_columns; c++) {
        const fc_coded_column column = job->columns[c];
        for (int64_t row = begin; row < end; row++) {
            int32_t item = item_in(column, row);
            int32_t *targets[2] = {&discarded, next[row - begin]}; /* gaps defeat prediction */
            *targets[item >= 0] = item;
            next[row - begin] += item >= 0;
        }
    }
}

static fc_status fill_cells(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const table_job *job = context;
    for (; begin < end; begin += BLOCK_ROWS) {
        if (job->n_full == job->n_columns)
            fill_full_block(job, begin, FC_MIN(begin + BLOCK_ROWS, end));
        else
            fill_ragged_block(job, begin, FC_MIN(begin + BLOCK_ROWS, end));
    }
    return FC_OK;
}

fc_status fc_rows_of_columns(fc_run *run, const fc_coded_column *columns, int64_t n_columns,
                             int64_t n_rows, int64_t *indptr, int32_t **indices) {
    table_job job = {columns, n_columns, 0, indptr, NULL};
    for (int64_t c = 0; c < n_columns; c++)
        job.n_full += !columns[c].has_gaps;
    int64_t grain = fc_round_up(rows_per_chunk(1, n_columns), 64);
    FC_TRY(fc_parallel_for(run, n_rows, grain, count_cells, &job));
    fc_lengths_to_starts(indptr, n_rows);
    FC_NEW(run, job.indices, indptr[n_rows]);
    *indices = job.indices;
    return fc_parallel_for(run, n_rows, grain, fill_cells, &job);
}

typedef struct {
    const int64_t *offsets;
    const int32_t *codes;
    fc_item_map map;
    const int64_t *room; /* where each row may start, before repeats are dropped */
    int64_t *lengths;
    int32_t *indices;
} basket_job;

static int compare_items(const void *a, const void *b) {
    int32_t x = *(const int32_t *)a, y = *(const int32_t *)b;
    return (x > y) - (x < y);
}

/* Returns how many are left. */
static int64_t sort_distinct(int32_t *items, int64_t count) {
    bool rising = true;
    for (int64_t i = 1; i < count; i++)
        rising &= items[i - 1] < items[i];
    if (rising)
        return count;
    if (count > SHORT_ROW) {
        qsort(items, (size_t)count, sizeof *items, compare_items);
    } else { /* insertion by minimum and maximum, which has no branch to mispredict */
        for (int64_t i = 1; i < count; i++) {
            int32_t carried = items[i];
            for (int64_t j = 0; j < i; j++) {
                int32_t here = items[j];
                items[j] = FC_MIN(here, carried);
                carried = FC_MAX(here, carried);
            }
            items[i] = carried;
        }
    }
    int64_t kept = 1;
    for (int64_t i = 1; i < count; i++) {
        items[kept] = items[i];
        kept += items[i] != items[kept - 1];
    }
    return kept;
}

static fc_status count_expanded(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const basket_job *job = context;
    for (int64_t row = begin; row < end; row++) {
        job->lengths[row] = 0;
        for (int64_t at = job->offsets[row]; at < job->offsets[row + 1]; at++) {
            int32_t code = job->codes[at];
            if (code >= 0)
                job->lengths[row] += job->map.starts[code + 1] - job->map.starts[code];
        }
    }
    return FC_OK;
}

static fc_status fill_baskets(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const basket_job *job = context;
    const fc_item_map map = job->map;
    for (int64_t row = begin; row < end; row++) {
        int32_t *out = job->indices + job->room[row];
        int64_t count = 0;
        for (int64_t at = job->offsets[row], stop = job->offsets[row + 1]; at < stop; at++) {
            int32_t code = job->codes[at];
            if (code < 0)
                continue;
            if (!map.starts) {
                out[count] = map.items ? map.items[code] : code;
                count += out[count] >= 0;
                continue;
            }
            for (int64_t i = map.starts[code]; i < map.starts[code + 1]; i++) {
                out[count] = map.items[i];
                count += out[count] >= 0;
            }
        }
        job->lengths[row] = sort_distinct(out, count);
    }
    return FC_OK;
}

fc_status fc_rows_of_baskets(fc_run *run, const int64_t *offsets, const int32_t *codes,
                             int64_t n_rows, fc_item_map map, int64_t *indptr, int32_t **indices) {
    basket_job job = {offsets, codes, map, offsets, NULL, NULL};
    int64_t *room = NULL, grain = rows_per_chunk(n_rows, offsets[n_rows]);
    if (map.starts) {
        FC_NEW(run, room, n_rows + 1);
        job.lengths = room + 1;
        FC_TRY(fc_parallel_for(run, n_rows, grain, count_expanded, &job));
        fc_lengths_to_starts(room, n_rows);
        job.room = room;
    }
    FC_NEW(run, job.indices, job.room[n_rows]);
    job.lengths = indptr + 1;
    grain = rows_per_chunk(n_rows, job.room[n_rows]);
    FC_TRY(fc_parallel_for(run, n_rows, grain, fill_baskets, &job));
    fc_lengths_to_starts(indptr, n_rows);
    for (int64_t row = 0; row < n_rows; row++) {
        if (indptr[row] != job.room[row])
            memmove(job.indices + indptr[row], job.indices + job.room[row],
                    (size_t)(indptr[row + 1] - indptr[row]) * sizeof *job.indices);
        if (row % 65536 == 0)
            FC_TRY(fc_check(run));
    }
    fc_free(run, room);
    *indices = job.indices;
    return FC_OK;
}
