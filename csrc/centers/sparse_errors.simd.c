/* A centre's squared length in twice the precision, summed in fixed strands on every level. */
#include "centers/sparse.h"
#include "simd/vec.h"

enum { STRANDS = 8, VECTORS = STRANDS / VD_LANES };

fc_center_size FC_SIMD(fc_size_of_center)(const double *anchor, const double *offset, int64_t d) {
    vd highs[VECTORS], lows[VECTORS];
    fc_center_size size = {0};
    int64_t column = 0;
    FC_UNROLL for (int v = 0; v < VECTORS; v++) highs[v] = lows[v] = vd_zero();
    for (; column + STRANDS <= d; column += STRANDS)
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            const int64_t at = column + v * VD_LANES;
            const vd value = vd_add(vd_load(anchor + at), vd_load(offset + at));
            const vd term = vd_mul(value, value), sum = vd_add(highs[v], term);
            const vd lost = vd_sub(vd_min(highs[v], term), vd_sub(sum, vd_max(highs[v], term)));
            lows[v] = vd_add(lows[v], lost);
            highs[v] = sum;
            size.n_nonzero += fc_count_bits(vd_bits(vd_lt(vd_zero(), vd_abs(value))));
        }
    for (; column < d; column++) {
        const double value = anchor[column] + offset[column];
        fc_add_exactly(&size.high, &size.low, value * value);
        size.n_nonzero += value != 0;
    }
    double high[STRANDS], low[STRANDS];
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        vd_store(high + v * VD_LANES, highs[v]);
        vd_store(low + v * VD_LANES, lows[v]);
    }
    for (int s = 0; s < STRANDS; s++) {
        fc_add_exactly(&size.high, &size.low, high[s]);
        size.low += low[s];
    }
    return size;
}
