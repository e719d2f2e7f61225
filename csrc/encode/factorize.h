/* Numbers the distinct cells of columns in order of first appearance.
 * Cells are equal when their bytes are, so any fixed-width type will do. */
#ifndef FC_FACTORIZE_H
#define FC_FACTORIZE_H

#include "base/run.h"

#define FC_FEW_VALUES 255

typedef struct {
    const char *cells;
    int64_t stride, width; /* bytes */
} fc_column;

/* For cells of 1, 2, 4 or 8 bytes. Column c writes n_rows codes, and the row in which each of up to
 * FC_FEW_VALUES values first appears, to row c of the outputs. With more, n_values[c] is -1. */
fc_status fc_factorize_few(fc_run *run, const fc_column *columns, int64_t n_columns, int64_t n_rows,
                           uint8_t *codes, int32_t *first_rows, int32_t *n_values);

/* For any width and any number of values. Allocates *first_rows. */
fc_status fc_factorize(fc_run *run, const fc_column *column, int64_t n_rows, int32_t *codes,
                       int32_t **first_rows, int64_t *n_values);

#endif
