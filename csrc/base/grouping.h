/* Laying out compressed rows. */
#ifndef FC_GROUPING_H
#define FC_GROUPING_H

#include "base/run.h"

/* indptr[row + 1] comes in as the length of the row. */
static inline void fc_lengths_to_starts(int64_t *indptr, int64_t n_rows) {
    indptr[0] = 0;
    for (int64_t row = 0; row < n_rows; row++)
        indptr[row + 1] += indptr[row];
}

/* Gathers the codes of each row in the order given. Pairs whose row is negative are skipped.
 * Without `codes`, a pair's code is its position. Fills indptr (n_rows + 1) and allocates *indices.
 */
fc_status fc_group_by_row(fc_run *run, const int32_t *rows, const int32_t *codes, int64_t n_pairs,
                          int64_t n_rows, int64_t *indptr, int32_t **indices);

#endif
