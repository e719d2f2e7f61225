/* Borrowed points in compressed sparse rows. Columns rise strictly within a row, and zeros may be
 * stored. Values are finite. */
#ifndef FC_SPARSE_H
#define FC_SPARSE_H

#include "base/common.h"

typedef struct {
    int64_t n_rows, n_columns;
    const int64_t *indptr;
    const int32_t *indices;
    const float *narrow; /* the values are in one of these, and the other is NULL */
    const double *wide;
} fc_sparse;

FC_INLINE double fc_stored_value(const fc_sparse *rows, int64_t at) {
    return rows->narrow ? (double)rows->narrow[at] : rows->wide[at];
}

#define FC_FOR_EACH_STORED(at, rows, row)                                                       \
    for (int64_t at = (rows)->indptr[row], at##_end = (rows)->indptr[(row) + 1]; at < at##_end; \
         at++)

/* In the listed rows, or with NULL in the first `count`. */
FC_INLINE int64_t fc_count_stored(const fc_sparse *rows, const int32_t *listed, int64_t count) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = listed ? listed[i] : i;
        total += rows->indptr[row + 1] - rows->indptr[row];
    }
    return total;
}

/* Where the row stores this column, or the first one past it. */
FC_INLINE int64_t fc_find_column(const fc_sparse *rows, int64_t row, int32_t column) {
    int64_t low = rows->indptr[row];
    for (int64_t high = rows->indptr[row + 1]; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        *(rows->indices[middle] < column ? &low : &high) =
            middle + (rows->indices[middle] < column);
    }
    return low;
}

FC_INLINE bool fc_stores(const fc_sparse *rows, int64_t row, int32_t column) {
    const int64_t at = fc_find_column(rows, row, column);
    return at < rows->indptr[row + 1] && rows->indices[at] == column;
}

/* The start of the row, from which the processor follows by itself. */
FC_INLINE void fc_prefetch_stored(const fc_sparse *rows, int64_t row) {
    for (int64_t at = rows->indptr[row]; at < FC_MIN(rows->indptr[row + 1], rows->indptr[row] + 96);
         at += 16) {
        FC_PREFETCH(rows->indices + at);
        FC_PREFETCH(rows->narrow ? (const void *)(rows->narrow + at) : rows->wide + at);
    }
}

#endif
