/* The passes over a line of the table of gaps, and over the rows that it leaves in doubt. */
#include "linkage/gap_table.h"

#include "simd/vec.h"

double FC_SIMD(fc_wide_gap)(const double *a, const double *a_offset, const double *b,
                            const double *b_offset, int64_t d) {
    return fc_squared_gap(a, a_offset, b, b_offset, d);
}

void FC_SIMD(fc_blend_lines)(const float *a, const float *b, fc_blend blend, int64_t width,
                             float *out) {
    for (int64_t j = 0; j < width; j += VF_LANES) {
        const vf sum =
            vf_fma(vf_load(a + j), vf_set(blend.of_a), vf_mul(vf_load(b + j), vf_set(blend.of_b)));
        vf_store(out + j, vf_max(vf_sub(sum, vf_set(blend.less)), vf_zero()));
    }
}

float FC_SIMD(fc_score_line)(const fc_gap_table *table, const float *line, float own,
                             const float *lightness, float *scores) {
    const float *barred = table->barred;
    vf least[2] = {vf_set(INFINITY), vf_set(INFINITY)};
    for (int64_t first = 0, count = table->n_sites; first < count; first += 2 * VF_LANES)
        FC_UNROLL for (int v = 0; v < 2; v++) {
            const int64_t j = first + v * VF_LANES;
            vf score = vf_load(line + j);
            if (lightness)
                score = vf_div(score, vf_add(vf_set(own), vf_load(lightness + j)));
            score = vf_add(score, vf_load(barred + j));
            vf_store(scores + j, score);
            least[v] = vf_min(least[v], score);
        }
    return vf_least(vf_min(least[0], least[1]));
}

int64_t FC_SIMD(fc_list_scores)(const float *scores, int64_t count, float limit, int32_t *listed) {
    int64_t n_listed = 0;
    for (int64_t j = 0; j < count; j += 2 * VF_LANES) {
        const vf low = vf_load(scores + j), high = vf_load(scores + j + VF_LANES);
        if (!vf_bits(vf_le(vf_min(low, high), vf_set(limit))))
            continue;
        unsigned lanes = vf_bits(vf_le(low, vf_set(limit)));
        for (lanes |= vf_bits(vf_le(high, vf_set(limit))) << VF_LANES; lanes; lanes &= lanes - 1)
            listed[n_listed++] = (int32_t)(j + fc_lowest_bit(lanes));
    }
    return n_listed;
}
