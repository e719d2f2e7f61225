/* The coarse filter's inner loops, for *.simd.c files. They mirror those of filter_tile.h. */
#ifndef FC_CENTERS_COARSE_TILE_H
#define FC_CENTERS_COARSE_TILE_H

#include "centers/coarse.h"
#include "centers/filter_tile.h"
#include "simd/pairs.h"

/* Rounds a packed tile in place, and gives each row's unit. */
FC_INLINE void round_tile(float *tile, int64_t d, const vf *norms, vf *units) {
    for (int v = 0; v < TILE_VECTORS; v++) {
        vf length = vf_sqrt(vf_add(norms[v], vf_set(FC_COARSE_LEAST_NORM)));
        vf factor = vf_div(vf_set(FC_COARSE_LENGTH), length);
        units[v] = vf_div(vf_set(1), factor);
        float *lanes = tile + v * VF_LANES;
        for (int64_t column = 0; column < d; column += 2) {
            vf low = vf_load(lanes + column * TILE_ROWS);
            vf high = column + 1 < d ? vf_load(lanes + (column + 1) * TILE_ROWS) : vf_zero();
            vp_store(lanes + column / 2 * TILE_ROWS,
                     vp_round(vf_mul(low, factor), vf_mul(high, factor)));
        }
    }
}

/* As score_block, but lower by up to 2 slack x the row's unit x the centre's unit. */
FC_INLINE void score_block_coarsely(const fc_filter *filter, const fc_coarse_filter *coarse,
                                    const float *tile, const vf *units, int64_t d, int64_t first,
                                    vf scores[BLOCK_CENTERS][TILE_VECTORS]) {
    int64_t n_pairs = (d + 1) / 2;
    const int32_t *center =
        coarse->pairs + (first - first % FC_FILTER_GROUP) * n_pairs + first % FC_FILTER_GROUP;
    vp sums[BLOCK_CENTERS][TILE_VECTORS];
    FC_UNROLL
    for (int c = 0; c < BLOCK_CENTERS; c++)
        sums[c][0] = sums[c][1] = vp_set(-coarse->slack);
    const float *end = tile + n_pairs * TILE_ROWS;
    do {
        vp low = vp_load(tile), high = vp_load(tile + VF_LANES);
        FC_UNROLL
        for (int c = 0; c < BLOCK_CENTERS; c++) {
            vp pair = vp_set(center[c]);
            sums[c][0] = vp_dot(low, pair, sums[c][0]);
            sums[c][1] = vp_dot(high, pair, sums[c][1]);
        }
        center += FC_FILTER_GROUP;
    } while ((tile += TILE_ROWS) < end);
    FC_UNROLL
    for (int c = 0; c < BLOCK_CENTERS; c++)
        for (int v = 0; v < TILE_VECTORS; v++)
            scores[c][v] =
                vf_fma(vf_mul(vp_to_floats(sums[c][v]), vf_set(coarse->units[first + c])), units[v],
                       vf_set(filter->bias[first + c]));
}

/* The most by which each row's winning score was too low. */
FC_INLINE vf coarse_shortfall(const fc_coarse_filter *coarse, vf winners, vf units) {
    int32_t numbers[VF_LANES];
    float center_units[VF_LANES];
    memcpy(numbers, &winners, sizeof numbers);
    for (int lane = 0; lane < VF_LANES; lane++)
        center_units[lane] = coarse->units[numbers[lane]];
    return vf_mul(vf_mul(vf_load(center_units), vf_set(2 * (float)coarse->slack)), units);
}

#endif
