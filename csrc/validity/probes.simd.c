/* Column minima of a tile. Both the tile and the minima are padded to whole groups. */
#include "validity/probes.h"

#include "simd/vec.h"

void FC_SIMD(fc_lower_to_columns)(const double *tile, int64_t n_lines, int64_t stride,
                                  int64_t width, double *least) {
    for (int64_t column = 0; column < width; column += VD_LANES) {
        vd low = vd_load(least + column);
        for (int64_t line = 0; line < n_lines; line++)
            low = vd_min(low, vd_load(tile + line * stride + column));
        vd_store(least + column, low);
    }
}
