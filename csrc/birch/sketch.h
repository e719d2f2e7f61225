/* A few columns that keep the distances of wide rows to within some percent. */
#ifndef FC_BIRCH_SKETCH_H
#define FC_BIRCH_SKETCH_H

#include "base/points.h"
#include "base/run.h"

enum { FC_SKETCH_COLUMNS = 128 };

/* Writes FC_SKETCH_COLUMNS values for each row, none larger than `most`. */
fc_status fc_sketch(fc_run *run, const fc_points *points, const double *origin, double most,
                    double *out);

#endif
