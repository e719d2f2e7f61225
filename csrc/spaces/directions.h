/* What cosine and the great-circle metrics need of their rows. */
#ifndef FC_DIRECTIONS_H
#define FC_DIRECTIONS_H

#include "base/points.h"
#include "base/run.h"
#include "base/sparse.h"

fc_status fc_row_lengths(fc_run *run, const fc_points *points, double *lengths);
/* With the bits of the dense rows' lengths. */
fc_status fc_sparse_lengths(fc_run *run, const fc_sparse *rows, double *lengths);
/* Three coordinates from each latitude and longitude, which are at most a turn from 0. */
fc_status fc_unit_vectors(fc_run *run, const fc_points *angles, bool in_degrees, double *vectors);

#endif
