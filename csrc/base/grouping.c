/* A stable counting sort, in O(pairs + rows). */
#include "base/grouping.h"

#include <string.h>

enum { PAIRS_PER_CHECK = 1 << 18 };

fc_status fc_group_by_row(fc_run *run, const int32_t *rows, const int32_t *codes, int64_t n_pairs,
                          int64_t n_rows, int64_t *indptr, int32_t **indices) {
    memset(indptr, 0, (size_t)(n_rows + 1) * sizeof *indptr);
    for (int64_t pair = 0; pair < n_pairs; pair++) {
        if (rows[pair] >= 0)
            indptr[rows[pair] + 1]++;
        if (pair % PAIRS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    fc_lengths_to_starts(indptr, n_rows);
    FC_NEW(run, *indices, indptr[n_rows]);
    for (int64_t pair = 0; pair < n_pairs; pair++) {
        if (rows[pair] >= 0)
            (*indices)[indptr[rows[pair]]++] = codes ? codes[pair] : (int32_t)pair;
        if (pair % PAIRS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    /* Each start has moved to the next row's. */
    memmove(indptr + 1, indptr, (size_t)n_rows * sizeof *indptr);
    indptr[0] = 0;
    return FC_OK;
}
