#include "base/points.h"

FC_INLINE void widen(const void *values, fc_storage storage, int64_t start, int64_t count,
                     double *restrict out) {
    for (int64_t i = 0; i < count; i++)
        out[i] = fc_narrow_cell(values, start + i, storage);
}

/* A constant type in each loop lets the compiler vectorise it. */
void fc_widen_packed(const fc_points *points, int64_t start, int64_t count, double *out) {
#define WIDEN(storage) widen(points->values, storage, start, count, out)
    points->storage == FC_UINT8     ? WIDEN(FC_UINT8)
    : points->storage == FC_INT8    ? WIDEN(FC_INT8)
    : points->storage == FC_FLOAT16 ? WIDEN(FC_FLOAT16)
                                    : WIDEN(FC_BFLOAT16);
}
