/* The least and greatest value of each column, in one pass. These points need not be finite. */
#ifndef FC_BOUNDS_H
#define FC_BOUNDS_H

#include "base/points.h"
#include "base/run.h"

/* There is at least one row. A NaN in a column becomes its `high`. */
fc_status fc_points_bounds(fc_run *run, const fc_points *points, double *low, double *high);

/* The same on one thread. */
FC_DECLARE_KERNEL(fc_status, fc_column_bounds,
                  (fc_run * run, const fc_points *points, double *low, double *high));

#define FC_RAISE(high, value) ((((value) > (high)) | ((value) != (value))) ? (value) : (high))

#endif
