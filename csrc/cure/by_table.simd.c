/* One pass over the lines of all of a cluster's representatives. */
#include "cure/by_table.h"

#include "simd/vec.h"

enum { VECTORS = FC_TABLE_STRIP / VF_LANES < 4 ? FC_TABLE_STRIP / VF_LANES : 4 };

void FC_SIMD(fc_least_blends)(const fc_gap_table *table, int32_t first_site,
                              const int32_t *next_site, const float *less, fc_blend blend,
                              const float *mean, float *out) {
    const float *cells = table->cells;
    const int64_t width = table->width, stride = table->stride;
    for (int64_t j = 0; j < width; j += VECTORS * VF_LANES) {
        vf of_mean[VECTORS], least[VECTORS];
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            of_mean[v] = vf_mul(vf_load(mean + j + v * VF_LANES), vf_set(blend.of_b));
            least[v] = vf_set(INFINITY);
        }
        for (int32_t site = first_site; site >= 0; site = next_site[site])
            FC_UNROLL for (int v = 0; v < VECTORS; v++) {
                const vf row = vf_load(cells + site * stride + j + v * VF_LANES);
                const vf sum = vf_fma(row, vf_set(blend.of_a), of_mean[v]);
                least[v] = vf_min(least[v], vf_sub(sum, vf_set(less[site])));
            }
        FC_UNROLL for (int v = 0; v < VECTORS; v++)
            vf_store(out + j + v * VF_LANES, vf_max(least[v], vf_zero()));
    }
}
