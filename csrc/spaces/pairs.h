/* The distances of scattered pairs, with the bits of fc_reduced_distance. */
#ifndef FC_SPACE_PAIRS_H
#define FC_SPACE_PAIRS_H

#include "spaces/space.h"

/* reduced[i] for row rows_a[i] of `a` and row rows_b[i] of `b`. Eight or more at a time pay. */
void fc_measure_pairs(const fc_run *run, const fc_space *a, const int32_t *rows_a,
                      const fc_space *b, const int32_t *rows_b, int64_t count, double *reduced);

/* Lower bounds on the roots of sums of squares, off by about a millionth and several times as fast
 * as the sums themselves. Where the values are extreme, they are 0. */
FC_DECLARE_KERNEL(void, fc_quick_roots,
                  (const fc_space *a, const int32_t *rows_a, const fc_space *b,
                   const int32_t *rows_b, int64_t count, double *roots));

FC_DECLARE_KERNEL(void, fc_square_pairs,
                  (const fc_space *a, const int32_t *rows_a, const fc_space *b,
                   const int32_t *rows_b, int64_t count, double *reduced));

#endif
