/* The passes over whole rows of the condensed matrix. */
#include "linkage/triangle.h"

#include "simd/vec.h"

void FC_SIMD(fc_join_rows)(double *out, const double *heavy, const double *light, int64_t count,
                           double share) {
    int64_t j = 0;
    for (; j + VD_LANES <= count; j += VD_LANES) {
        vd a = vd_load(heavy + j), b = vd_load(light + j);
        vd_store(out + j,
                 share < 0 ? vd_max(a, b) : vd_add(a, vd_mul(vd_set(share), vd_sub(b, a))));
    }
    for (; j < count; j++)
        out[j] = fc_join_distances(heavy[j], light[j], share);
}

FC_INLINE void offer(const double *row, int64_t i, int64_t j, double *least, double *nearest) {
    if (row[j] < least[j])
        least[j] = row[j], nearest[j] = (double)i;
    if (row[j] < least[i])
        least[i] = row[j], nearest[i] = (double)j;
}

void FC_SIMD(fc_offer_row)(const double *row, int64_t i, int64_t end, double *least,
                           double *nearest) {
    int64_t j = i + 1;
    vd best = vd_set(least[i]);
    for (; j + VD_LANES <= end; j += VD_LANES) {
        vd distances = vd_load(row + j), known = vd_load(least + j);
        if (!vd_bits(vd_lt(distances, vd_max(known, best))))
            continue;
        vd_mask closer = vd_lt(distances, known);
        vd_store(least + j, vd_min(distances, known));
        vd_store(nearest + j, vd_select(closer, vd_set((double)i), vd_load(nearest + j)));
        if (vd_bits(vd_lt(distances, best))) {
            best = vd_set(least[i] = vd_least(distances));
            nearest[i] = (double)(j + fc_lowest_bit(vd_bits(vd_eq(distances, best))));
        }
    }
    for (; j < end; j++)
        offer(row, i, j, least, nearest);
}

int64_t FC_SIMD(fc_count_under_limits)(const double *row, int64_t i, int64_t end,
                                       const double *limits) {
    const vd own = vd_set(limits[i]);
    int64_t j = i + 1, count = 0;
    for (; j + VD_LANES <= end; j += VD_LANES) {
        unsigned within = vd_bits(vd_le(vd_load(row + j), vd_max(own, vd_load(limits + j))));
        for (; within; within &= within - 1)
            count++;
    }
    for (; j < end; j++)
        count += row[j] <= FC_MAX(limits[i], limits[j]);
    return count;
}
