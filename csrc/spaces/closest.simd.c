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
