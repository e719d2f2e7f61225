/* Centres in float32, for bounding errors at a fraction of their cost.
 *
 * Rows and centres are moved to `origin` and multiplied by `scale`. In those units, let |x| be a
 * row's own error against the origin, and
 *     score = bias - 2 x.c + (1 - error) |x|,   or for Manhattan ones bias + |x - c| - error |x|.
 * The error of record lies in [score, score + 2 error (|x| + |c|) + 2 floor], for any row with |x|
 * below FC_FILTER_LARGEST_NORM. */
#ifndef FC_CENTERS_FILTER_H
#define FC_CENTERS_FILTER_H

#include "base/run.h"
#include "centers/model.h"

#define FC_FILTER_GROUP 8      /* centres are interleaved in groups of this many */
#define FC_FILTER_TILE_ROWS 32 /* the most rows that any level holds in a tile */
#define FC_WIDEST_VECTOR 16
#define FC_FILTER_LARGEST_NORM 1e35f

typedef struct {
    bool usable, manhattan;
    int32_t count;
    double scale; /* a power of two, which is kept for as long as it serves */
    float error, floor;
    float largest_norm;   /* |c| */
    int64_t padded;       /* the columns, in whole vectors */
    double *origin;       /* zero-padded */
    float *narrow_origin; /* the same values, for float32 rows */
    float *lines;         /* c, by centre, zero-padded */
    float *norms;         /* |c| */
    float *coordinates;   /* -2 c, or c if Manhattan: by group, then column, then centre */
    float *bias;          /* infinite for the padding of the last group */
    float *tiles;         /* scratch for each worker */
    int64_t tile_size;
} fc_filter;

fc_status fc_filter_open(fc_run *run, fc_filter *filter, int64_t n_columns, int32_t capacity);
FC_DECLARE_KERNEL(void, fc_filter_set,
                  (fc_filter * filter, const fc_centers *centers, const fc_points *points));
void fc_filter_close(fc_run *run, fc_filter *filter);

#endif
