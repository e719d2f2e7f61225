/* The local search of k-means on a table of squared distances, without the rows' columns. */
#ifndef FC_CENTERS_TABLE_SEARCH_H
#define FC_CENTERS_TABLE_SEARCH_H

#include "centers/pair_table.h"

typedef struct {
    const float *table;    /* from fc_fill_pair_table */
    const double *weights; /* positive, or NULL for ones */
    int64_t count;
} fc_table_rows;

/* Labels the rows with k clusters, none of them empty. The cost is in the table's units, and is 0
 * where too few rows differ. */
fc_status fc_search_table(fc_run *run, const fc_table_rows *rows, int32_t k, uint64_t random_seed,
                          int patience, bool reports, int32_t *labels, double *cost);

/* The rest is shared with table_search.simd.c. Arrays by row are filled up to whole groups. */

/* Takes `weight` times a line of the table from one cluster's sums, and adds it to another's. */
FC_DECLARE_KERNEL(void, fc_shift_line,
                  (const float *line, int64_t side, double weight, double *from, double *to));
/* Flags each row that would add less than `stays` to a cluster with these sums, error and weight.
 */
FC_DECLARE_KERNEL(void, fc_flag_tempted,
                  (const double *sums, double error, double weight, const double *stays,
                   const double *weights, int64_t side, uint16_t *flags));
/* The weighted sum of what half of each cell is below `stays`. */
FC_DECLARE_KERNEL(double, fc_gain_of_line,
                  (const float *line, const double *stays, const double *weights, int64_t side));

#endif
