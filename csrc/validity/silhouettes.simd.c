/* Each scored row has a lane, so every level gives the same bits. */
#include "validity/silhouettes.h"

#include "simd/vec.h"

void FC_SIMD(fc_finish_lines)(double *lines, int64_t count, double rest) {
    for (double *at = lines; at < lines + count * FC_SCORED_ROWS; at += VD_LANES) {
        const vd square = vd_load(at), whole = vd_add(square, vd_set(rest));
        vd_store(at, vd_sqrt(vd_select(vd_lt(vd_zero(), square), whole, square)));
    }
}

void FC_SIMD(fc_add_by_label)(const double *lines, const int32_t *labels, int64_t count,
                              double *sums) {
    for (int64_t i = 0; i < count; i++, lines += FC_SCORED_ROWS) {
        double *own = sums + (int64_t)labels[i] * FC_SCORED_ROWS;
        for (int v = 0; v < FC_SCORED_ROWS; v += VD_LANES)
            vd_store(own + v, vd_add(vd_load(own + v), vd_load(lines + v)));
    }
}
