/* The loops over labels behind the measures against known classes. Each takes linear time. */
#ifndef FC_AGREEMENT_H
#define FC_AGREEMENT_H

#include "base/run.h"

typedef struct {
    const void *values;
    int64_t count;
    bool is_wide;            /* int64, and else int32 */
    int64_t least, greatest; /* a guess, and under 2^30 apart */
} fc_integers;

/* Numbers the values from `low` on in rising order, and gives the lower ones -1. is_used has a
 * place for each from there to the greatest. If the guess was wrong, is_within is 0 and the rest
 * void. */
fc_status fc_number_integers(fc_run *run, fc_integers integers, int64_t low, int32_t *codes,
                             uint8_t *is_used, int *is_within);

/* Adds each row to counts[(class + 1) * width + cluster + 1]. */
fc_status fc_count_cells(fc_run *run, const int32_t *classes, const int32_t *clusters, int64_t n,
                         int64_t width, int32_t *counts);
/* The same without codes, in a table of both whole ranges. If a value lies outside its range,
 * *is_within ends false and the table is of no use. */
fc_status fc_count_pairs(fc_run *run, fc_integers first, fc_integers second, int32_t *counts,
                         int *is_within);

typedef struct {
    const int64_t *sizes, *repeats; /* each positive size once, and how many groups have it */
    int64_t count;
} fc_group_sizes;

/* The mean mutual information in bits over all shufflings of n rows. Writes one part of it for each
 * size of class. */
fc_status fc_expected_bits(fc_run *run, fc_group_sizes classes, fc_group_sizes clusters, int64_t n,
                           double *parts);

#endif
