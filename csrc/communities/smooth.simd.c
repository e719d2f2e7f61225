/* The kernels of smooth.c. A lane holds a column, and sums across columns are taken in one fixed
 * order, so that every level gives the same bits. */
#include "communities/smooth.h"

#include "simd/vec.h"

enum {
    PARTS = FC_PLACE / VF_LANES,
    TOGETHER = PARTS <= 2 ? 4
    : PARTS <= 4          ? 2
                          : 1, /* sums that share their loads */
    BATCH = 16,
    AHEAD = 24
};
#define EACH_PART for (int p = 0; p < PARTS; p++)

/* Of BATCH places, whose square roots and divisions then go side by side. */
FC_INLINE void inverse_lengths(float places[BATCH][FC_PLACE], float *inverses) {
    float quarters[BATCH][4];
    for (int i = 0; i < BATCH; i++) {
        float eighths[8];
        const float *x = places[i];
        for (int c = 0; c < 8; c++)
            eighths[c] = (x[c] * x[c] + x[c + 16] * x[c + 16]) +
                         (x[c + 8] * x[c + 8] + x[c + 24] * x[c + 24]);
        for (int c = 0; c < 4; c++)
            quarters[i][c] = eighths[c] + eighths[c + 4];
    }
    for (int i = 0; i < BATCH; i++)
        inverses[i] = (quarters[i][0] + quarters[i][1]) + (quarters[i][2] + quarters[i][3]);
    for (int i = 0; i < BATCH; i += VF_LANES) {
        const vf square = vf_add(vf_load(inverses + i), vf_set(1e-30f));
        vf_store(inverses + i, vf_div(vf_set(1), vf_sqrt(square)));
    }
}

FC_INLINE void centred_mean(const fc_smoothing *step, int64_t row, float *out) {
    const fc_ties *graph = step->graph;
    const int64_t end = graph->indptr[row + 1], last = graph->indptr[graph->n_rows] - 1;
    const bool is_large = graph->n_rows > 2000; /* places are then often in another core's cache */
    vf sum[PARTS];
    const vf own = vf_set(0.125f * (float)graph->degrees[row]);
    EACH_PART sum[p] = vf_mul(own, vf_load(step->old + row * FC_PLACE + p * VF_LANES));
    for (int64_t at = graph->indptr[row]; at < end; at++) {
        if (is_large) {
            const float *soon =
                step->old + (int64_t)graph->others[FC_MIN(at + AHEAD, last)] * FC_PLACE;
            FC_PREFETCH(soon);
            FC_PREFETCH(soon + 16);
        }
        const float *place = step->old + (int64_t)graph->others[at] * FC_PLACE;
        const vf weight = vf_set(graph->weights[at]);
        EACH_PART sum[p] = vf_add(sum[p], vf_mul(weight, vf_load(place + p * VF_LANES)));
    }
    const vf share = vf_set(1 / (1.125f * (float)graph->degrees[row]));
    EACH_PART vf_store(out + p * VF_LANES,
                       vf_sub(vf_mul(sum[p], share), vf_load(step->mean + p * VF_LANES)));
}

void FC_SIMD(fc_smooth_rows)(const fc_smoothing *step, int64_t begin, int64_t end, float *sum) {
    _Alignas(64) float batch[BATCH][FC_PLACE] = {{0}}, inverses[BATCH];
    vf total[PARTS];
    EACH_PART total[p] = vf_zero();
    for (int64_t first = begin; first < end; first += BATCH) {
        const int64_t count = FC_MIN(BATCH, end - first);
        for (int64_t i = 0; i < count; i++)
            centred_mean(step, first + i, batch[i]);
        inverse_lengths(batch, inverses);
        for (int64_t i = 0; i < count; i++)
            EACH_PART {
                float *part = batch[i] + p * VF_LANES;
                const vf push = vf_load(step->push + (first + i) * FC_PLACE + p * VF_LANES);
                vf_store(part, vf_sub(vf_mul(vf_load(part), vf_set(inverses[i])), push));
            }
        inverse_lengths(batch, inverses);
        for (int64_t i = 0; i < count; i++) {
            const vf degree = vf_set((float)step->graph->degrees[first + i]);
            EACH_PART {
                const vf part = vf_mul(vf_load(batch[i] + p * VF_LANES), vf_set(inverses[i]));
                vf_store(step->fresh + (first + i) * FC_PLACE + p * VF_LANES, part);
                total[p] = vf_add(total[p], vf_mul(degree, part));
            }
        }
    }
    EACH_PART vf_store(sum + p * VF_LANES, total[p]);
}

/* out[t] = the sum over j of factors[t * apart + j * next] times line j, for t below `count`. */
FC_INLINE void combine(const float *factors, int64_t apart, int64_t next, const float *lines,
                       int64_t n_lines, int64_t pitch, int count, float *out, int64_t out_pitch) {
    vf sums[TOGETHER][PARTS];
    for (int t = 0; t < count; t++)
        EACH_PART sums[t][p] = vf_zero();
    for (int64_t j = 0; j < n_lines; j++)
        for (int t = 0; t < count; t++) {
            const vf factor = vf_set(factors[t * apart + j * next]);
            EACH_PART sums[t][p] =
                vf_add(sums[t][p], vf_mul(factor, vf_load(lines + j * pitch + p * VF_LANES)));
        }
    for (int t = 0; t < count; t++)
        EACH_PART vf_store(out + t * out_pitch + p * VF_LANES, sums[t][p]);
}

void FC_SIMD(fc_place_moments)(const float *places, int64_t count, float *moments) {
    for (int c = 0; c < FC_PLACE; c += TOGETHER)
        combine(places + c, 1, FC_PLACE, places, count, FC_PLACE, TOGETHER, moments + c * FC_PLACE,
                FC_PLACE);
}

void FC_SIMD(fc_places_times)(const float *places, int64_t count, const float *matrix,
                              int64_t width, float *products) {
    for (int64_t c = 0; c < width; c += FC_PLACE) {
        int64_t i = 0;
        for (; i + TOGETHER <= count; i += TOGETHER)
            combine(places + i * FC_PLACE, FC_PLACE, 1, matrix + c, FC_PLACE, width, TOGETHER,
                    products + i * width + c, width);
        for (; i < count; i++)
            combine(places + i * FC_PLACE, FC_PLACE, 1, matrix + c, FC_PLACE, width, 1,
                    products + i * width + c, width);
    }
}
