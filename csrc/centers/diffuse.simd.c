/* Each cluster has a lane and nothing is fused, so every level gives the same bits. */
#include "centers/diffuse.h"

#include "simd/vec.h"

enum { MOST_VECTORS = 4 };

FC_INLINE void multiply_block(int n_vectors, const float *sums, int64_t stride,
                              const int32_t *columns, const float *values, int64_t count,
                              float *products) {
    vf even[MOST_VECTORS], odd[MOST_VECTORS];
    for (int v = 0; v < n_vectors; v++)
        even[v] = odd[v] = vf_zero();
    for (int64_t at = 0; at < count; at += 2) {
        const bool is_pair = at + 1 < count;
        const float *a = sums + columns[at] * stride, *b = sums + columns[at + is_pair] * stride;
        const vf x = vf_set(values[at]), y = vf_set(is_pair ? values[at + 1] : 0);
        for (int v = 0; v < n_vectors; v++) {
            even[v] = vf_add(even[v], vf_mul(x, vf_load(a + v * VF_LANES)));
            odd[v] = vf_add(odd[v], vf_mul(y, vf_load(b + v * VF_LANES)));
        }
    }
    for (int v = 0; v < n_vectors; v++)
        vf_store(products + v * VF_LANES, vf_add(even[v], odd[v]));
}

void FC_SIMD(fc_multiply_by_sums)(const fc_cluster_sums *clusters, const int32_t *columns,
                                  const float *values, int64_t count, float *products) {
    const int64_t stride = clusters->stride;
    for (int64_t first = 0; first < stride; first += MOST_VECTORS * VF_LANES)
        switch (FC_MIN((stride - first) / VF_LANES, MOST_VECTORS)) {
#define CASE(n)                                                                   \
    case n:                                                                       \
        multiply_block(n, clusters->sums + first, stride, columns, values, count, \
                       products + first);                                         \
        break;
            CASE(1) CASE(2) CASE(3) CASE(4)
        }
}

int32_t FC_SIMD(fc_best_to_join)(const fc_cluster_sums *clusters, const float *products,
                                 float weight, float square, int32_t own, float *scratch) {
    vf best = vf_set(-INFINITY);
    for (int64_t first = 0; first < clusters->stride; first += VF_LANES) {
        const vf product = vf_load(products + first);
        const vf rise = vf_sub(vf_add(vf_add(product, product), vf_set(weight * square)),
                               vf_load(clusters->shares + first));
        const vf gain = vf_div(rise, vf_add(vf_load(clusters->weights + first), vf_set(weight)));
        const vf_mask is_own = vf_eq(vf_iota(), vf_set((float)(own - first)));
        const vf allowed = vf_select(is_own, vf_set(-INFINITY), gain);
        vf_store(scratch + first, allowed);
        best = vf_max(best, allowed);
    }
    best = vf_set(vf_greatest(best));
    for (int32_t first = 0; first < clusters->stride; first += VF_LANES) {
        const unsigned lanes = vf_bits(vf_eq(vf_load(scratch + first), best));
        if (lanes)
            return first + fc_lowest_bit(lanes);
    }
    return !own;
}
