/* The all-points core distance of DBCV (Moulavi and others, 2014): the power mean, with exponent
 * -dimensions, of a row's distances to all the others. A distance of 0 adds nothing to the sum. */
#ifndef FC_ALL_POINTS_H
#define FC_ALL_POINTS_H

#include "spaces/tile.h"

/* Quadratic time and linear memory. The order of the rows changes no bit. */
fc_status fc_all_points_cores(fc_run *run, const fc_space *space, int64_t dimensions,
                              double *cores);

/* One row's, from its distances to `count` >= 2 rows, itself among them. Zeros fill the line up to
 * a multiple of FC_POWER_BLOCK. */
enum { FC_POWER_BLOCK = 32 };
FC_DECLARE_KERNEL(double, fc_all_points_core,
                  (const double *line, int64_t count, int64_t dimensions));

#endif
