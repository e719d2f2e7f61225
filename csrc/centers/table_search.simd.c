/* Each row has a lane, and a sum runs in fixed strands, so every level gives the same bits. */
#include "centers/table_search.h"

#include "simd/vec.h"

enum { GROUP = FC_TABLE_GROUP, VECTORS = GROUP / VD_LANES };

void FC_SIMD(fc_shift_line)(const float *line, int64_t side, double weight, double *from,
                            double *to) {
    for (int64_t i = 0; i < side; i += VD_LANES) {
        const vd part = vd_mul(vd_load_floats(line + i), vd_set(weight));
        if (from)
            vd_store(from + i, vd_sub(vd_load(from + i), part));
        vd_store(to + i, vd_add(vd_load(to + i), part));
    }
}

void FC_SIMD(fc_flag_tempted)(const double *sums, double error, double weight, const double *stays,
                              const double *weights, int64_t side, uint16_t *flags) {
    for (int64_t first = 0; first < side; first += GROUP) {
        unsigned bits = 0;
        FC_UNROLL for (int lane = 0; lane < GROUP; lane += VD_LANES) {
            const int64_t i = first + lane;
            const vd joint = vd_add(vd_set(weight), vd_load(weights + i));
            bits |= vd_bits(vd_lt(vd_sub(vd_load(sums + i), vd_set(error)),
                                  vd_mul(vd_load(stays + i), joint)))
                    << lane;
        }
        *flags++ |= (uint16_t)bits;
    }
}

double FC_SIMD(fc_gain_of_line)(const float *line, const double *stays, const double *weights,
                                int64_t side) {
    vd gains[VECTORS];
    FC_UNROLL for (int v = 0; v < VECTORS; v++) gains[v] = vd_zero();
    for (int64_t first = 0; first < side; first += GROUP)
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            const int64_t i = first + v * VD_LANES;
            const vd saved =
                vd_sub(vd_load(stays + i), vd_mul(vd_load_floats(line + i), vd_set(0.5)));
            gains[v] = vd_add(gains[v], vd_mul(vd_max(saved, vd_zero()), vd_load(weights + i)));
        }
    double strands[GROUP], gain = 0;
    FC_UNROLL for (int v = 0; v < VECTORS; v++) vd_store(strands + v * VD_LANES, gains[v]);
    for (int lane = 0; lane < GROUP; lane++)
        gain += strands[lane];
    return gain;
}
