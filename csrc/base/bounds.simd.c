/* Short rows are taken several at a time, as one line that fills whole vectors. */
#include "base/bounds.h"

#include "simd/vec.h"

enum { LINE_AT_LEAST = 256, CHECK_EVERY = 1 << 20 };

#define RAISE(high, value) ((((value) > (high)) | ((value) != (value))) ? (value) : (high))

#define DEFINE_BOUNDS(name, real)                                                            \
    static fc_status name(fc_run *run, const fc_points *points, double *low, double *high) { \
        const real *values = points->values;                                                 \
        const int64_t d = points->n_columns, cells = points->n_rows * d;                     \
        const int64_t line = d < LINE_AT_LEAST ? d * fc_round_up(LINE_AT_LEAST / d, 16) : d; \
        real *restrict lows, *restrict highs;                                                \
        FC_NEW(run, lows, line);                                                             \
        FC_NEW(run, highs, line);                                                            \
        for (int64_t i = 0; i < line; i++)                                                   \
            lows[i] = highs[i] = values[i % d];                                              \
        for (int64_t first = 0; first < cells; first += line) {                              \
            for (int64_t i = 0, length = FC_MIN(line, cells - first); i < length; i++) {     \
                real value = values[first + i];                                              \
                lows[i] = FC_MIN(value, lows[i]);                                            \
                highs[i] = RAISE(highs[i], value);                                           \
            }                                                                                \
            if (first % CHECK_EVERY < line)                                                  \
                FC_TRY(fc_check(run));                                                       \
        }                                                                                    \
        for (int64_t i = 0; i < line; i++) {                                                 \
            low[i % d] = i < d ? lows[i] : FC_MIN(lows[i], low[i % d]);                      \
            high[i % d] = i < d ? highs[i] : RAISE(high[i % d], highs[i]);                   \
        }                                                                                    \
        FC_FREE_ALL(run, lows, highs);                                                       \
        return FC_OK;                                                                        \
    }
DEFINE_BOUNDS(bounds_of_floats, float)
DEFINE_BOUNDS(bounds_of_doubles, double)

fc_status FC_SIMD(fc_column_bounds)(fc_run *run, const fc_points *points, double *low,
                                    double *high) {
    return (points->is_float32 ? bounds_of_floats : bounds_of_doubles)(run, points, low, high);
}
