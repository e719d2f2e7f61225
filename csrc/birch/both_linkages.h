/* Ward and single linkage of the same points, side by side on a thread each. That suits points too
 * few for either to keep two threads busy. */
#ifndef FC_BIRCH_BOTH_LINKAGES_H
#define FC_BIRCH_BOTH_LINKAGES_H

#include "base/points.h"
#include "base/run.h"

/* Fills two linkage matrices, Ward's first. Only that has weights. */
fc_status fc_link_both(fc_run *run, fc_points points, const double *weights, double *matrices);

#endif
