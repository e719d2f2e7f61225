/* Minima along the lines and columns of a tile, which is padded to whole groups. */
#include "spaces/closest.h"

#include "simd/vec.h"

int FC_SIMD(fc_lower_least)(const double *line, int width, double *least) {
    vd lowest = vd_load(line);
    for (int j = VD_LANES; j < width; j += VD_LANES)
        lowest = vd_min(lowest, vd_load(line + j));
    if (vd_least(lowest) >= *least)
        return -1;
    *least = vd_least(lowest);
    uint64_t places = 0;
    for (int j = 0; j < width; j += VD_LANES)
        places |= (uint64_t)vd_bits(vd_eq(vd_load(line + j), vd_set(*least))) << j;
    return fc_lowest_bit(places);
}

void FC_SIMD(fc_lower_to_columns)(const double *tile, int64_t n_lines, int64_t stride,
                                  int64_t width, double *least) {
    for (int64_t column = 0; column < width; column += VD_LANES) {
        vd low = vd_load(least + column);
        for (int64_t line = 0; line < n_lines; line++)
            low = vd_min(low, vd_load(tile + line * stride + column));
        vd_store(least + column, low);
    }
}
