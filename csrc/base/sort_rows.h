/* Sorting one short list of distinct row numbers, without allocating. */
#ifndef FC_SORT_ROWS_H
#define FC_SORT_ROWS_H

#include "base/common.h"
#include "simd/dispatch.h"

/* The rows are below `bound`. `scratch` has room for `count`. */
FC_DECLARE_KERNEL(void, fc_sort_rows,
                  (int32_t *rows, int64_t count, int64_t bound, int32_t *scratch));

#endif
