/* Centres in float32, for bounding squared distances with one multiply-add a column.
 *
 * Rows and centres are moved to `origin` and multiplied by `scale`. In those units, with
 *     score = bias - 2 x.c + (1 - error) |x|^2,
 * the squared distance of record lies in [score, score + 2 error (|x|^2 + |c|^2) + 2 floor],
 * for any row with |x|^2 below FC_FILTER_LARGEST_NORM. */
#ifndef FC_CENTERS_FILTER_H
#define FC_CENTERS_FILTER_H

#include "base/run.h"
#include "centers/model.h"

#define FC_FILTER_GROUP 8      /* centres are interleaved in groups of this many */
#define FC_FILTER_TILE_ROWS 32 /* the most rows that any level holds in a tile */
#define FC_FILTER_LARGEST_NORM 1e35f

typedef struct {
    bool usable;
    int32_t count;
    double scale;
    float error, floor;
    float largest_norm;   /* of the centres, squared */
    double *origin;       /* zero-padded to whole vectors */
    float *narrow_origin; /* the same values, for float32 rows */
    float *coordinates;   /* -2 c, by group, then column, then centre */
    float *bias;          /* infinite for the padding of the last group */
    float *tiles;         /* scratch for each worker */
    int64_t tile_size;
} fc_filter;

fc_status fc_filter_open(fc_run *run, fc_filter *filter, int64_t n_columns, int32_t capacity);
void fc_filter_set(fc_filter *filter, const fc_centers *centers, const fc_points *points);
void fc_filter_close(fc_run *run, fc_filter *filter);

#endif
