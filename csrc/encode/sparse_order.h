/* Puts the columns of sparse rows in rising order. */
#ifndef FC_SPARSE_ORDER_H
#define FC_SPARSE_ORDER_H

#include "base/run.h"

/* The values take `size` bytes each, which is 4 or 8. *are_distinct is false, and the output
 * unfinished, if a row stores a column twice. It needs 8 bytes for each column. */
fc_status fc_order_columns(fc_run *run, int64_t n_rows, int64_t n_columns, const int64_t *indptr,
                           int32_t *indices, const char *values, int64_t size, char *ordered,
                           uint8_t *are_distinct);

#endif
