/* Short rows are taken several at a time, as one line that fills whole vectors. */
#include "base/bounds.h"

#include "simd/vec.h"

enum { LINE_AT_LEAST = 256, CHECK_EVERY = 1 << 20 };

#define DEFINE_BOUNDS(name, real, storage)                                                   \
    static fc_status name(fc_run *run, const fc_points *points, double *low, double *high) { \
        const int64_t d = points->n_columns, cells = points->n_rows * d;                     \
        const int64_t rows = d < LINE_AT_LEAST ? fc_round_up(LINE_AT_LEAST / d, 16) : 1;     \
        const int64_t line = d * FC_MIN(rows, points->n_rows);                               \
        const void *values = points->values;                                                 \
        real *restrict lows, *restrict highs;                                                \
        FC_NEW(run, lows, line);                                                             \
        FC_NEW(run, highs, line);                                                            \
        for (int64_t i = 0; i < line; i++)                                                   \
            lows[i] = highs[i] = (real)fc_cell(points->values, i % d, storage);              \
        for (int64_t first = 0; first < cells; first += line) {                              \
            for (int64_t i = 0, length = FC_MIN(line, cells - first); i < length; i++) {     \
                real value = (real)fc_cell(values, first + i, storage);                      \
                lows[i] = FC_MIN(value, lows[i]);                                            \
                highs[i] = FC_RAISE(highs[i], value);                                        \
            }                                                                                \
            if (first % CHECK_EVERY < line)                                                  \
                FC_TRY(fc_check(run));                                                       \
        }                                                                                    \
        for (int64_t i = 0; i < line; i++) {                                                 \
            low[i % d] = i < d ? lows[i] : FC_MIN(lows[i], low[i % d]);                      \
            high[i % d] = i < d ? highs[i] : FC_RAISE(high[i % d], highs[i]);                \
        }                                                                                    \
        FC_FREE_ALL(run, lows, highs);                                                       \
        return FC_OK;                                                                        \
    }
DEFINE_BOUNDS(of_float64, double, FC_FLOAT64)
DEFINE_BOUNDS(of_float32, float, FC_FLOAT32)
DEFINE_BOUNDS(of_float16, float, FC_FLOAT16)
DEFINE_BOUNDS(of_bfloat16, float, FC_BFLOAT16)
DEFINE_BOUNDS(of_int8, float, FC_INT8)
DEFINE_BOUNDS(of_uint8, float, FC_UINT8)

fc_status FC_SIMD(fc_column_bounds)(fc_run *run, const fc_points *points, double *low,
                                    double *high) {
    static fc_status (*const by_storage[])(fc_run *, const fc_points *, double *, double *) = {
        [FC_FLOAT64] = of_float64,   [FC_FLOAT32] = of_float32, [FC_FLOAT16] = of_float16,
        [FC_BFLOAT16] = of_bfloat16, [FC_INT8] = of_int8,       [FC_UINT8] = of_uint8};
    return by_storage[points->storage](run, points, low, high);
}
