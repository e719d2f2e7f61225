/* The tile kernel of sparse points, for the table of metrics. */
#ifndef FC_SPARSE_TILE_H
#define FC_SPARSE_TILE_H

#include "spaces/tile.h"

/* The norm by which this kernel measures a sparse metric, or FC_NO_NORM if it doesn't. */
fc_norm fc_sparse_norm(const fc_metric *metric);

/* As fc_reduced_tile, for any norm but FC_POWERS. `end` is a multiple of FC_GROUP. */
FC_DECLARE_KERNEL(void, fc_sparse_tile,
                  (fc_norm norm, const fc_space *space, const int32_t *rows, int64_t first,
                   int64_t count, const fc_panel *panel, int64_t begin, int64_t end, double *out,
                   int64_t stride));

#endif
