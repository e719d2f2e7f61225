/* A row's columns are sorted alone, and a table by column then says where their values were. Time
 * is linear. */
#include "encode/sparse_order.h"

#include <string.h>

#include "base/sort_rows.h"

fc_status fc_order_columns(fc_run *run, int64_t n_rows, int64_t n_columns, const int64_t *indptr,
                           int32_t *indices, const char *values, int64_t size, char *ordered,
                           uint8_t *are_distinct) {
    int64_t *ends; /* by column: just past its latest value */
    int32_t *scratch;
    FC_NEW_ZEROED(run, ends, n_columns);
    FC_NEW(run, scratch, n_columns);
    *are_distinct = true;
    for (int64_t row = 0; row < n_rows; row++) {
        const int64_t begin = indptr[row], end = indptr[row + 1];
        bool has_repeats = false;
        for (int64_t at = begin; at < end; at++) {
            has_repeats |= ends[indices[at]] > begin;
            ends[indices[at]] = at + 1;
        }
        if (!(*are_distinct = !has_repeats))
            break;
        FC_KERNEL(run->isa, fc_sort_rows)(indices + begin, end - begin, n_columns, scratch);
        for (int64_t at = begin; size == 4 && at < end; at++)
            memcpy(ordered + 4 * at, values + 4 * (ends[indices[at]] - 1), 4);
        for (int64_t at = begin; size == 8 && at < end; at++)
            memcpy(ordered + 8 * at, values + 8 * (ends[indices[at]] - 1), 8);
        if (begin >> 16 != end >> 16)
            FC_TRY(fc_check(run));
    }
    FC_FREE_ALL(run, ends, scratch);
    return FC_OK;
}
