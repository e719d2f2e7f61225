/* Numbering clusters by size: one count, one sort of the clusters, one rewrite. */
#include "base/labels.h"

#include "base/sort.h"

enum { ROWS_PER_CHUNK = 1 << 17 };

typedef struct {
    int32_t *labels;
    const int32_t *renamed; /* by old label + 1 */
} renaming;

static fc_status rename_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const renaming job = *(renaming *)context;
    for (int64_t i = begin; i < end; i++)
        job.labels[i] = job.renamed[job.labels[i] + 1];
    return FC_OK;
}

fc_status fc_number_by_size(fc_run *run, int32_t *labels, int64_t n, int32_t k, int32_t *order,
                            int64_t *sizes) {
    uint64_t *absent; /* n minus the size, so that rising keys are falling sizes */
    int32_t *renamed;
    FC_NEW_ZEROED(run, absent, (int64_t)k + 1);
    FC_NEW(run, renamed, (int64_t)k + 1);
    for (int64_t begin = 0; begin < n; begin += ROWS_PER_CHUNK) {
        for (int64_t i = begin; i < FC_MIN(n, begin + ROWS_PER_CHUNK); i++)
            absent[labels[i] + 1]++;
        FC_TRY(fc_check(run));
    }
    for (int32_t c = 0; c < k; c++) {
        absent[c + 1] = n - absent[c + 1];
        order[c] = c;
    }
    FC_TRY(fc_sort_by_key(run, absent + 1, order, k));
    renamed[0] = -1;
    for (int32_t c = 0; c < k; c++) {
        renamed[order[c] + 1] = c;
        sizes[c] = n - absent[c + 1];
    }
    FC_TRY(fc_parallel_for(run, n, ROWS_PER_CHUNK, rename_rows, &(renaming){labels, renamed}));
    FC_FREE_ALL(run, absent, renamed);
    return FC_OK;
}
