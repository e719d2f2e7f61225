/* The common columns' share of the products. A stretch of the block serves the whole batch while it
 * is in cache. */
#include "neighbors/postings.h"

#include "simd/vec.h"

enum { VECTORS = FC_MIN(FC_STRETCH / VF_LANES, 8) };

FC_INLINE float finish_stretch(const fc_products *p, int64_t stretch) {
    const fc_postings *index = p->index;
    const vf shrink = vf_set(p->shrink), minus_two = vf_set(-2);
    vf least = vf_set(INFINITY);
    for (int first = 0; first < FC_STRETCH; first += VECTORS * VF_LANES) {
        const float *cells = index->block + stretch * index->n_common * FC_STRETCH + first;
        const float *squares = index->squares + stretch * FC_STRETCH + first;
        float *dots = p->dots + stretch * FC_STRETCH + first;
        vf sums[VECTORS];
        FC_UNROLL for (int v = 0; v < VECTORS; v++) sums[v] = vf_load(dots + v * VF_LANES);
        for (int64_t i = 0; i < p->n_common; i++) {
            const float *column = cells + (int64_t)p->common[i].where * FC_STRETCH;
            const vf value = vf_set(p->common[i].value);
            FC_UNROLL for (int v = 0; v < VECTORS; v++) sums[v] =
                vf_fma(value, vf_load(column + v * VF_LANES), sums[v]);
        }
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            const vf shrunk = vf_mul(shrink, vf_load(squares + v * VF_LANES));
            vf_store(dots + v * VF_LANES, sums[v]);
            least = vf_min(least, vf_fma(minus_two, sums[v], shrunk));
        }
    }
    return vf_least(least);
}

void FC_SIMD(fc_finish_products)(fc_products *batch, int count) {
    const fc_postings *index = batch->index;
    for (int64_t stretch = 0; stretch < index->n_stretches; stretch++)
        for (const fc_products *p = batch; p < batch + count; p++)
            p->least[stretch] = p->n_common || p->touched[stretch]
                                    ? finish_stretch(p, stretch)
                                    : p->shrink * index->least_squares[stretch];
}

uint64_t FC_SIMD(fc_places_below)(const fc_products *p, int64_t stretch, float cutoff) {
    const float *squares = p->index->squares + stretch * FC_STRETCH;
    const float *dots = p->dots + stretch * FC_STRETCH;
    uint64_t bits = 0;
    for (int i = 0; i < FC_STRETCH; i += VF_LANES) {
        const vf least =
            vf_fma(vf_set(-2), vf_load(dots + i), vf_mul(vf_set(p->shrink), vf_load(squares + i)));
        bits |= (uint64_t)vf_bits(vf_le(least, vf_set(cutoff))) << i;
    }
    const int64_t n_rows = p->index->rows.count - stretch * FC_STRETCH;
    return n_rows < FC_STRETCH ? bits & (((uint64_t)1 << n_rows) - 1) : bits;
}
