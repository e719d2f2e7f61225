/* Sums a row's item scores for a vector of clusters at a time. */
#include "items/likelihood.h"

#include "simd/vec.h"

enum { VECTORS = 8 / VD_LANES };

void FC_SIMD(fc_likeliest_by_table)(const fc_item_model *model, const double *table,
                                    const double *handicaps, int64_t width, const fc_sets *sets,
                                    int64_t begin, int64_t end, int32_t *labels) {
    const int64_t n_items = model->gains.n_rows;
    for (int64_t row = begin; row < end; row++) {
        const int32_t *first = sets->indices + sets->indptr[row];
        const int32_t *last = sets->indices + sets->indptr[row + 1];
        while (last > first && last[-1] >= n_items)
            last--;
        const int32_t own = model->own ? model->own[row] : -1;
        const double *jitter =
            model->jitter ? fc_jitter_of(model->jitter, sets->n_rows, row) : NULL;
        double highest = -INFINITY, handicap = 0;
        for (const int32_t *item = first; own >= 0 && item < last; item++)
            handicap += handicaps[*item * width + own];
        labels[row] = 0;
        for (int64_t cluster = 0; cluster < width; cluster += 8) {
            vd scores[VECTORS];
            for (int v = 0; v < VECTORS; v++)
                scores[v] = vd_load(table + n_items * width + cluster + v * VD_LANES);
            for (int v = 0; jitter && v < VECTORS; v++)
                scores[v] = vd_add(scores[v], vd_load(jitter + cluster + v * VD_LANES));
            for (int v = 0; own >= 0 && v < VECTORS; v++) {
                vd_mask is_own = vd_eq(vd_iota(), vd_set((double)(own - cluster - v * VD_LANES)));
                scores[v] = vd_add(scores[v], vd_select(is_own, vd_set(handicap), vd_zero()));
            }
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
