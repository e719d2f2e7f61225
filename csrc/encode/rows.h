/* Builds the compressed rows of fc_sets from coded columns and coded baskets.
 * Each function fills the caller's indptr (n_rows + 1) and allocates *indices. */
#ifndef FC_ENCODE_ROWS_H
#define FC_ENCODE_ROWS_H

#include "base/run.h"

typedef struct {
    const char *codes;    /* uint8, or else int32 in which -1 is no item */
    int64_t stride;       /* bytes */
    const int32_t *items; /* by code; -1 is no item */
    bool is_wide;
    bool has_gaps; /* false promises that every row has an item here */
} fc_coded_column;

/* A row lists its items in the order of the columns. */
fc_status fc_rows_of_columns(fc_run *run, const fc_coded_column *columns, int64_t n_columns,
                             int64_t n_rows, int64_t *indptr, int32_t **indices);

/* Code c stands for items[starts[c] .. starts[c + 1]), or without `starts` for items[c], or without
 * `items` for c itself. Negative codes and items stand for nothing. */
typedef struct {
    const int64_t *starts;
    const int32_t *items;
} fc_item_map;

/* Row r holds codes[offsets[r] .. offsets[r + 1]), in any order and with repeats. */
fc_status fc_rows_of_baskets(fc_run *run, const int64_t *offsets, const int32_t *codes,
                             int64_t n_rows, fc_item_map map, int64_t *indptr, int32_t **indices);

#endif
