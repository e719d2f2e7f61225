/* A row's columns are sorted alone, and a table by column then says where their values were. Time
 * is linear. */
#include "encode/sparse_order.h"

#include <string.h>

#include "base/sort_rows.h"

typedef struct {
    fc_run *run;
    int64_t n_columns, size;
    const int64_t *indptr;
    int32_t *indices;
    const char *values;
    char *ordered;
    /* By worker, whose rows rise, and by column: */
    int64_t *ends; /* just past its latest value */
    int32_t *scratch;
    atomic_bool *has_repeats;
} job;

static fc_status order_rows(void *context, int64_t first, int64_t last, int worker) {
    const job j = *(job *)context;
    int64_t *ends = j.ends + worker * j.n_columns;
    for (int64_t row = first; row < last && !atomic_load(j.has_repeats); row++) {
        const int64_t begin = j.indptr[row], end = j.indptr[row + 1];
        bool has_repeats = false;
        for (int64_t at = begin; at < end; at++) {
            has_repeats |= ends[j.indices[at]] > begin;
            ends[j.indices[at]] = at + 1;
        }
        if (has_repeats) {
            atomic_store(j.has_repeats, true);
            break;
        }
        FC_KERNEL(j.run->isa, fc_sort_rows)(j.indices + begin, end - begin, j.n_columns,
                                            j.scratch + worker * j.n_columns);
        for (int64_t at = begin; j.size == 4 && at < end; at++)
            memcpy(j.ordered + 4 * at, j.values + 4 * (ends[j.indices[at]] - 1), 4);
        for (int64_t at = begin; j.size == 8 && at < end; at++)
            memcpy(j.ordered + 8 * at, j.values + 8 * (ends[j.indices[at]] - 1), 8);
        if (begin >> 16 != end >> 16)
            FC_TRY(fc_check(j.run));
    }
    return FC_OK;
}

fc_status fc_order_columns(fc_run *run, int64_t n_rows, int64_t n_columns, const int64_t *indptr,
                           int32_t *indices, const char *values, int64_t size, char *ordered,
                           uint8_t *are_distinct) {
    enum { TASK_VALUES = 1 << 15 };
    const int64_t n_stored = indptr[n_rows];
    /* Each thread has a table, and together they should be no larger than the matrix. */
    const int64_t n_tables = fc_workers(run) * n_columns <= n_stored ? fc_workers(run) : 1;
    const int64_t grain = n_tables > 1 ? 1 + n_rows * TASK_VALUES / n_stored : n_rows;
    atomic_bool has_repeats = false;
    job j = {run, n_columns, size, indptr, indices, values, ordered, .has_repeats = &has_repeats};
    FC_NEW_ZEROED(run, j.ends, n_tables * n_columns);
    FC_NEW(run, j.scratch, n_tables * n_columns);
    FC_TRY(fc_parallel_for(run, n_rows, grain, order_rows, &j));
    *are_distinct = !atomic_load(&has_repeats);
    FC_FREE_ALL(run, j.ends, j.scratch);
    return FC_OK;
}
