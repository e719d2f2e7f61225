/* The distances of scattered pairs, with the bits of fc_reduced_distance. */
#ifndef FC_SPACE_PAIRS_H
#define FC_SPACE_PAIRS_H

#include "spaces/space.h"

/* reduced[i] for row rows_a[i] of `a` and row rows_b[i] of `b`. Eight or more at a time pay. */
void fc_measure_pairs(const fc_run *run, const fc_space *a, const int32_t *rows_a,
                      const fc_space *b, const int32_t *rows_b, int64_t count, double *reduced);

/* A lower bound on the root of a sum of squares, off by about a millionth and four times as fast as
 * the sum itself. It is 0 for rows of float64, or of two types. */
FC_DECLARE_KERNEL(double, fc_quick_root,
                  (const fc_space *a, int32_t row_a, const fc_space *b, int32_t row_b));

FC_DECLARE_KERNEL(void, fc_square_pairs,
                  (const fc_space *a, const int32_t *rows_a, const fc_space *b,
                   const int32_t *rows_b, int64_t count, double *reduced));

#endif
