/* Sums along the lines of a tile. See near_sums.c. */
#include "validity/near_sums.h"

#include "validity/line_sums.h"

void FC_SIMD(fc_add_lines)(const double *tile, int64_t stride, int64_t n_lines, int64_t from,
                           int64_t to, double *sums) {
    for (int64_t line = 0; line < n_lines; line++)
        sums[line] += fc_line_sum(tile + line * stride + from, to - from, 0, false);
}
