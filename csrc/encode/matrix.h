/* One pass over a user's matrix of distances, for what its checks need to know. */
#ifndef FC_ENCODE_MATRIX_H
#define FC_ENCODE_MATRIX_H

#include "base/points.h"
#include "base/run.h"
#include "simd/dispatch.h"

typedef struct {
    double low, high; /* of 0 and the cells; with `mirrored`, those from the diagonal up */
    double gap;       /* the greatest between a cell and its mirror */
    bool has_nan;
} fc_survey;

/* The cells may be NaN or infinite. A `mirrored` matrix is square. */
fc_status fc_survey_matrix(fc_run *run, const fc_points *matrix, bool mirrored, fc_survey *found);

/* Takes in `count` cells from `first` on. */
FC_DECLARE_KERNEL(void, fc_survey_cells,
                  (const fc_points *matrix, int64_t first, int64_t count, fc_survey *found));

/* Takes in the tile of `height` rows and `width` columns whose corner is the cell `first`. `mirror`
 * is `width` rows of the same type, which hold the mirror of each column. */
FC_DECLARE_KERNEL(void, fc_survey_tile,
                  (const fc_points *matrix, int64_t first, int64_t height, int64_t width,
                   const fc_points *mirror, fc_survey *found));

#endif
