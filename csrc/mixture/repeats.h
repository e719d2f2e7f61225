/* Finds columns that another determines. Counted twice, they would fake clusters. */
#ifndef FC_MIXTURE_REPEATS_H
#define FC_MIXTURE_REPEATS_H

#include "base/run.h"

typedef struct {
    const double *cells;  /* by column, then row; NaN is a gap */
    const int64_t *order; /* likewise: the rows by rising cell, with the gaps last */
    const uint8_t *is_number;
    int32_t n_columns, n_rows;
} fc_column_table;

/* For each column, the one that determines it, or -1. */
fc_status fc_find_repeats(fc_run *run, const fc_column_table *table, int32_t *sources);

#endif
