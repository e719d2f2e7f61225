/* A borrowed, row-major matrix of finite values, with under 2^31 rows. */
#ifndef FC_POINTS_H
#define FC_POINTS_H

#include "base/common.h"
#include "simd/storage.h"

typedef struct {
    const void *values;
    int64_t n_rows, n_columns;
    fc_storage storage;
} fc_points;

FC_INLINE int64_t fc_value_size(const fc_points *points) { return fc_size_of(points->storage); }

FC_INLINE double fc_point_value(const fc_points *points, int64_t row, int64_t column) {
    return fc_cell(points->values, row * points->n_columns + column, points->storage);
}

void fc_widen_packed(const fc_points *points, int64_t start, int64_t count, double *out);

/* `count` cells from the `start`-th: in place where they are float64, else widened into `scratch`.
 */
FC_INLINE const double *fc_point_cells(const fc_points *points, int64_t start, int64_t count,
                                       double *scratch) {
    if (points->storage == FC_FLOAT64)
        return (const double *)points->values + start;
    if (points->storage == FC_FLOAT32)
        for (int64_t i = 0; i < count; i++)
            scratch[i] = ((const float *)points->values)[start + i];
    else
        fc_widen_packed(points, start, count, scratch);
    return scratch;
}

FC_INLINE const double *fc_point_row(const fc_points *points, int64_t row, double *scratch) {
    return fc_point_cells(points, row * points->n_columns, points->n_columns, scratch);
}

#endif
