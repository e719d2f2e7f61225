/* The common and heavy columns' share of the products. A stretch of the block serves the whole
 * batch while it is in cache. */
#include "neighbors/postings.h"

#include "simd/vec.h"

enum { VECTORS = FC_MIN(FC_STRETCH / VF_LANES, 8) };

/* Half the squared gaps in the heavy columns. They fall short by more than rounding can add. */
FC_INLINE void measure_heavy(const fc_products *p, int64_t stretch, float *halves) {
    const fc_postings *index = p->index;
    const double *cells = index->heavy_block + stretch * index->heavy.count * FC_STRETCH;
    const double scale = index->scale;
    double sums[FC_STRETCH] = {0};
    for (int column = 0; column < index->heavy.count; column++, cells += FC_STRETCH)
        FC_KEEP_LOOP for (int i = 0; i < FC_STRETCH; i++) {
            const double gap = (cells[i] - p->heavy[column]) * scale;
            sums[i] += gap * gap;
        }
    FC_KEEP_LOOP for (int i = 0; i < FC_STRETCH; i++) halves[i] =
        (float)(sums[i] * (0.5 - 0x1p-21));
}

FC_INLINE float finish_stretch(const fc_products *p, int64_t stretch, const float *halves) {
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
            if (halves)
                sums[v] = vf_sub(sums[v], vf_load(halves + first + v * VF_LANES));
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
            if (index->heavy.count && p->square < INFINITY) {
                float halves[FC_STRETCH];
                measure_heavy(p, stretch, halves);
                p->least[stretch] = finish_stretch(p, stretch, halves);
            } else if (p->n_met < 0) {
                p->least[stretch] = finish_stretch(p, stretch, NULL);
            }
}

/* At least `low`, and less than `high`. Neither is negative. */
FC_INLINE float between(float low, float high) {
    uint32_t bits[2];
    low = FC_MAX(low, high * 0x1p-2f); /* or a lone 0 would take many rounds to leave behind */
    memcpy(bits, (float[]){low, high}, sizeof bits);
    return fc_float_of_bits(bits[0] + (bits[1] - bits[0]) / 2);
}

/* The least value that k are no greater than. */
static float kth_by_counting(float *values, int count, int k) {
    enum { WIDTH = 16 };
    float least = INFINITY;
    for (int first = 0; first < count; first += WIDTH) {
        int32_t ranks[WIDTH] = {0};
        float ranked[WIDTH];
        const float *own = values + first;
        for (int other = 0; other < count; other++)
            FC_KEEP_LOOP for (int i = 0; i < WIDTH; i++) ranks[i] += values[other] <= own[i];
        FC_KEEP_LOOP for (int i = 0; i < WIDTH; i++) ranked[i] = (float)ranks[i];
        for (int i = 0; i < WIDTH; i += VF_LANES) {
            const vf_mask is_late = vf_both(vf_le(vf_set((float)k), vf_load(ranked + i)),
                                            vf_lt(vf_iota(), vf_set((float)(count - first - i))));
            const float found = vf_least(vf_select(is_late, vf_load(own + i), vf_set(INFINITY)));
            least = FC_MIN(least, found);
        }
    }
    return least;
}

/* Bisection on the values' bits, with both ends moved in to values that occur. */
static float kth_by_bisection(float *values, int64_t count, int64_t k) {
    enum { EXACT_COUNTS = 1 << 24 };
    const vf one = vf_set(1), above_all = vf_set(INFINITY);
    vf least = above_all, greatest = vf_zero();
    for (int64_t i = count; i % VF_LANES; i++)
        values[i] = values[0];
    for (int64_t i = 0; i < count; i += VF_LANES) {
        least = vf_min(least, vf_load(values + i));
        greatest = vf_max(greatest, vf_load(values + i));
    }
    for (int64_t i = count; i % VF_LANES; i++)
        values[i] = INFINITY;
    float low = vf_least(least), high = vf_greatest(greatest);
    while (low < high && k < EXACT_COUNTS) {
        const vf cut = vf_set(between(low, high));
        vf counts = vf_zero();
        least = above_all, greatest = vf_zero();
        for (int64_t i = 0; i < count; i += VF_LANES) {
            const vf value = vf_load(values + i);
            const vf_mask is_below = vf_le(value, cut);
            counts = vf_add(counts, vf_select(is_below, one, vf_zero()));
            least = vf_min(least, vf_select(is_below, above_all, value));
            greatest = vf_max(greatest, vf_select(is_below, value, vf_zero()));
        }
        const float n_below = vf_sum(counts), under = vf_greatest(greatest), over = vf_least(least);
        high = n_below >= (float)k ? under : n_below + 1 == (float)k ? over : high;
        low = n_below > (float)k ? low : n_below == (float)k ? under : over;
    }
    return high;
}

float FC_SIMD(fc_kth_least)(float *values, int64_t count, int64_t k) {
    return count <= FC_STRETCH ? kth_by_counting(values, (int)count, (int)k)
                               : kth_by_bisection(values, count, k);
}

/* The k-th among the least of each of about 2k groups. */
float FC_SIMD(fc_above_kth)(float *values, int64_t count, int64_t k) {
    const int64_t n_groups = 2 * k <= FC_STRETCH / 2 ? FC_STRETCH / 2 : FC_STRETCH;
    float minima[FC_STRETCH];
    if (2 * k > n_groups || count <= n_groups)
        return FC_SIMD(fc_kth_least)(values, count, k);
    for (int64_t group = 0; group < n_groups; group += VF_LANES) {
        vf least = vf_load(values + group);
        for (int64_t i = group + n_groups; i + VF_LANES <= count; i += n_groups)
            least = vf_min(least, vf_load(values + i));
        vf_store(minima + group, least);
    }
    return kth_by_counting(minima, (int)n_groups, (int)k);
}

int64_t FC_SIMD(fc_keep_at_most)(int32_t *places, float *values, int64_t count, float cutoff) {
    int64_t kept = 0;
    for (int64_t first = 0; first < count; first += FC_STRETCH) {
        const int64_t n = FC_MIN(count - first, FC_STRETCH);
        uint64_t bits = 0;
        for (int i = 0; i < n; i += VF_LANES)
            bits |= (uint64_t)vf_bits(vf_le(vf_load(values + first + i), vf_set(cutoff))) << i;
        for (bits &= UINT64_MAX >> (64 - n); bits; bits &= bits - 1) {
            values[kept] = values[first + fc_lowest_bit(bits)];
            places[kept++] = places[first + fc_lowest_bit(bits)];
        }
    }
    return kept;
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
