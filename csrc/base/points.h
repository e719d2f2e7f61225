/* A borrowed, row-major matrix of finite float32 or float64 values, with under 2^31 rows. */
#ifndef FC_POINTS_H
#define FC_POINTS_H

#include "base/common.h"

typedef struct {
    const void *values;
    int64_t n_rows, n_columns;
    bool is_float32;
} fc_points;

FC_INLINE int64_t fc_value_size(const fc_points *points) { return points->is_float32 ? 4 : 8; }

FC_INLINE double fc_point_value(const fc_points *points, int64_t row, int64_t column) {
    int64_t at = row * points->n_columns + column;
    return points->is_float32 ? (double)((const float *)points->values)[at]
                              : ((const double *)points->values)[at];
}

/* The row as float64: in place where it is stored so, else widened into `scratch`. */
FC_INLINE const double *fc_point_row(const fc_points *points, int64_t row, double *scratch) {
    if (!points->is_float32)
        return (const double *)points->values + row * points->n_columns;
    const float *source = (const float *)points->values + row * points->n_columns;
    for (int64_t column = 0; column < points->n_columns; column++)
        scratch[column] = source[column];
    return scratch;
}

#endif
