/* Rounds the filter's centres to 16 bits. See coarse.h. */
#include "centers/coarse.h"

#include <math.h>

#include "simd/pairs.h"

/* With fewer, rounding the rows costs about as much as it saves. */
#define LEAST_CENTERS 32

fc_status fc_coarse_open(fc_run *run, fc_coarse_filter *coarse, int64_t d, int32_t k) {
    *coarse = (fc_coarse_filter){0};
    if (FC_PAIRS_ARE_FAST && d >= FC_WIDE && k >= LEAST_CENTERS) {
        int64_t slots = fc_round_up(k, FC_FILTER_GROUP);
        FC_NEW(run, coarse->pairs, slots * fc_ceil_div(d, 2));
        FC_NEW(run, coarse->units, slots);
        /* The extra 2% covers the float32 rounding of lengths and of the scaling. */
        coarse->slack = (int32_t)(1.02 * (sqrt((double)d) * FC_COARSE_LENGTH + (double)d / 4));
    }
    return FC_OK;
}

void fc_coarse_close(fc_run *run, fc_coarse_filter *coarse) {
    FC_FREE_ALL(run, coarse->pairs, coarse->units);
}

/* The shift makes truncation round to the nearest, and leaves the low 16 bits as they were. */
FC_INLINE uint32_t rounded(double value) { return (uint32_t)(int32_t)(value + 65536.5) & 0xffff; }

void fc_coarse_set(fc_coarse_filter *coarse, const fc_filter *filter, int64_t d) {
    if (!coarse->pairs || !filter->usable)
        return;
    for (int64_t first = 0; first < filter->count; first += FC_FILTER_GROUP) {
        const float *group = filter->coordinates + first * d;
        int32_t *pairs = coarse->pairs + first * fc_ceil_div(d, 2);
        float factors[FC_FILTER_GROUP];
        for (int c = 0; c < FC_FILTER_GROUP; c++) {
            double norm = first + c < filter->count ? 4 * (double)filter->norms[first + c] : 0;
            factors[c] = (float)(FC_COARSE_LENGTH / sqrt(norm + FC_COARSE_LEAST_NORM));
            coarse->units[first + c] = 1 / factors[c];
        }
        for (int64_t column = 0; column < d; column += 2, pairs += FC_FILTER_GROUP) {
            static const float zeros[FC_FILTER_GROUP] = {0};
            const float *low = group + column * FC_FILTER_GROUP;
            const float *high = column + 1 < d ? low + FC_FILTER_GROUP : zeros;
            for (int c = 0; c < FC_FILTER_GROUP; c++)
                pairs[c] = (int32_t)(rounded((double)low[c] * factors[c]) |
                                     rounded((double)high[c] * factors[c]) << 16);
        }
    }
}
