/* k-medoids under any metric. */
#ifndef FC_CENTERS_MEDOIDS_H
#define FC_CENTERS_MEDOIDS_H

#include "spaces/closest.h"

/* Swaps each start's k medoids for other rows, in place, until no swap lowers the cost. `weights`
 * may be NULL. Floors take 4 n^2 bytes, and need dense rows and a metric that sums squares. */
fc_status fc_swap_medoids(fc_run *run, const fc_space *space, const double *weights,
                          int32_t *medoids, int32_t k, int64_t n_starts, bool with_floors,
                          bool reports, double *costs);

/* For each row of `space`, the nearest of these rows of `others` (the first of equals). */
fc_status fc_nearest_medoids(fc_run *run, const fc_space *space, const fc_space *others,
                             const int32_t *medoids, int32_t k, bool reports, int32_t *labels,
                             double *distances);

#define FC_MOST_CANDIDATES 32

/* Adds what `count` rows contribute to the swaps of `width` candidates, FC_GROUP or
 * FC_MOST_CANDIDATES. `distances` is rows x width. `changes` is (1 + k) x width: what a candidate
 * gains whichever medoid leaves, then what each medoid's leaving costs. */
FC_DECLARE_KERNEL(void, fc_add_swap_changes,
                  (const double *distances, const fc_two_nearest *rows, const double *weights,
                   int64_t count, int width, double *changes));

/* Whole groups of cells from `first`, on `width` lines of a square float64 matrix, as count x
 * width. Negative ones become 0. */
FC_DECLARE_KERNEL(void, fc_turn_lines,
                  (const fc_points *matrix, const int32_t *rows, int width, int64_t first,
                   int64_t count, double *tile));

#endif
