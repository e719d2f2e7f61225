/* The Euclidean distances of all pairs of sparse rows, at the cost of the columns that they share.
 *
 * Each squared difference is rounded to a whole number of one small unit. Such sums are exact in
 * any order, so a pair's is that of both rows against zero, with the terms of their shared columns
 * exchanged: nothing is expanded, and nothing cancels. A sum serves only where the unit is at most
 * its last place, so it errs no more than one in column order. Other pairs go to fc_distance. */
#ifndef FC_TERM_SUMS_H
#define FC_TERM_SUMS_H

#include "spaces/products.h"

#define FC_LEAST_SUM_SHARE 0x1p-7 /* of the greatest |x|^2: every sum above this serves */

typedef struct {
    fc_products index;  /* its values are scaled so that the unit is 1 */
    double unscale;     /* of a distance */
    uint64_t *terms;    /* by posting: against zero */
    uint64_t *of_rows;  /* the sums of those */
    double n_exchanges; /* over all pairs */
} fc_term_sums;

/* The greatest |x|^2 is between 1e-200 and 1e200. */
fc_status fc_term_sums_build(fc_run *run, fc_term_sums *sums, const fc_space *space,
                             double greatest_square);
void fc_term_sums_free(fc_run *run, fc_term_sums *sums);

/* Writes the distance of rows i < j to values[starts[i] + j], for each i in [first, last). */
fc_status fc_term_sum_lines(fc_run *run, const fc_term_sums *sums, int64_t first, int64_t last,
                            double *values, const int64_t *starts);

#endif
