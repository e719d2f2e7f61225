/* Sums a row's item scores for a vector of clusters at a time. */
#include "rock/likelihood.h"

#include "simd/vec.h"

enum { VECTORS = 8 / VD_LANES };

void FC_SIMD(rock_likeliest_by_table)(const double *table, const double *jitter, int64_t n_items,
                                      int64_t width, const fc_sets *sets, int64_t begin,
                                      int64_t end, int32_t *labels) {
    for (int64_t row = begin; row < end; row++) {
        const int32_t *first = sets->indices + sets->indptr[row];
        const int32_t *last = sets->indices + sets->indptr[row + 1];
        while (last > first && last[-1] >= n_items)
            last--;
        double highest = -INFINITY;
        labels[row] = 0;
        for (int64_t cluster = 0; cluster < width; cluster += 8) {
            vd scores[VECTORS];
            for (int v = 0; v < VECTORS; v++)
                scores[v] = vd_load(table + n_items * width + cluster + v * VD_LANES);
            for (int v = 0; jitter && v < VECTORS; v++)
                scores[v] = vd_add(scores[v],
                                   vd_load(rock_jitter_of(jitter, row) + cluster + v * VD_LANES));
            for (const int32_t *item = first; item < last; item++)
                for (int v = 0; v < VECTORS; v++)
                    scores[v] =
                        vd_add(scores[v], vd_load(table + *item * width + cluster + v * VD_LANES));
            for (int v = 0; v < VECTORS; v++) {
                double top = vd_greatest(scores[v]);
                int lane = fc_lowest_bit(vd_bits(vd_eq(scores[v], vd_set(top))) | 256);
                labels[row] =
                    top > highest ? (int32_t)cluster + v * VD_LANES + lane % 8 : labels[row];
                highest = FC_MAX(highest, top);
            }
        }
    }
}
