/* Counting labels, and the expected mutual information of Vinh, Epps and Bailey (2010). */
#include "validity/agreement.h"

#include <math.h>

enum { CHUNK = 1 << 12, CHECK_EVERY = 1 << 18 };

/* Returns whether the values lie in their range. */
FC_INLINE bool subtract(fc_integers integers, bool is_wide, int64_t begin, int64_t count,
                        int64_t low, int32_t *restrict out) {
    uint64_t signs = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t value = (uint64_t)(is_wide ? ((const int64_t *)integers.values)[begin + i]
                                                  : ((const int32_t *)integers.values)[begin + i]);
        signs |= (value - (uint64_t)integers.least) | ((uint64_t)integers.greatest - value);
        out[i] = (int32_t)(value - (uint64_t)low);
    }
    return !(signs >> 63);
}

fc_status fc_number_integers(fc_run *run, fc_integers integers, int64_t low, int32_t *codes,
                             uint8_t *is_used, int *is_within) {
    int32_t *numbers; /* by code + 1: at first whether it is used */
    const int64_t span = integers.greatest + 1 - low;
    int64_t n_seen = 0;
    *is_within = true;
    FC_NEW_ZEROED(run, numbers, span + 1);
    for (int64_t begin = 0; begin < integers.count; begin += CHUNK) {
        const int64_t count = FC_MIN(CHUNK, integers.count - begin);
        int32_t *restrict out = codes + begin;
        *is_within = integers.is_wide ? subtract(integers, true, begin, count, low, out)
                                      : subtract(integers, false, begin, count, low, out);
        if (!*is_within)
            break;
        for (int64_t i = 0; i < count; i++)
            out[i] |= out[i] >> 31;
        /* Most labellings use every number in their range, and show that in their first rows. */
        for (int64_t i = 0; n_seen < span && i < count; i++)
            numbers[out[i] + 1] = 1;
        while (n_seen < span && numbers[n_seen + 1])
            n_seen++;
        FC_TRY(fc_check(run));
    }
    int32_t n_used = 0;
    numbers[0] = -1;
    for (int64_t code = 0; code < span; code++) {
        is_used[code] = (uint8_t)numbers[code + 1];
        numbers[code + 1] = n_used;
        n_used += is_used[code];
    }
    for (int64_t begin = 0; *is_within && n_used < span && begin < integers.count;
         begin += CHECK_EVERY) {
        for (int64_t i = begin; i < FC_MIN(begin + CHECK_EVERY, integers.count); i++)
            codes[i] = numbers[codes[i] + 1];
        FC_TRY(fc_check(run));
    }
    fc_free(run, numbers);
    return FC_OK;
}

fc_status fc_count_cells(fc_run *run, const int32_t *classes, const int32_t *clusters, int64_t n,
                         int64_t width, int32_t *counts) {
    counts += width + 1;
    for (int64_t begin = 0; begin < n; begin += CHECK_EVERY) {
        for (int64_t i = begin, end = FC_MIN(begin + CHECK_EVERY, n); i < end; i++)
            counts[classes[i] * width + clusters[i]]++;
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}

fc_status fc_count_pairs(fc_run *run, fc_integers first, fc_integers second, int32_t *counts,
                         int *is_within) {
    const int32_t width = (int32_t)(second.greatest + 1 - second.least);
    const fc_integers both[] = {first, second};
    int32_t codes[2][CHUNK / 4];
    for (int64_t begin = 0; begin < first.count; begin += CHUNK / 4) {
        const int64_t count = FC_MIN(CHUNK / 4, first.count - begin);
        for (int side = 0; side < 2; side++) {
            const fc_integers own = both[side];
            *is_within = own.is_wide ? subtract(own, true, begin, count, own.least, codes[side])
                                     : subtract(own, false, begin, count, own.least, codes[side]);
            if (!*is_within)
                return FC_OK;
        }
        for (int64_t i = 0; i < count; i++)
            counts[codes[0][i] * width + codes[1][i]]++;
        if (begin % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

/* The mean of c log2(c n / (a b)) over the hypergeometric count c of a cell. Each chance follows
 * from its neighbour's, outwards from the mode until they vanish, so no factorial is needed. */
static double expected_in_cell(double a, double b, double n) {
    const double mode = floor((a + 1) * (b + 1) / (n + 2)), mean = a * b / n, rest = n - a - b;
    double total = 0, sum = 0, chance = 1;
    for (double c = mode; chance > 0x1p-70; c++) {
        total += chance;
        sum += c > 0 ? chance * c * log2(c / mean) : 0;
        chance *= (a - c) * (b - c) / ((c + 1) * (rest + c + 1));
    }
    chance = 1;
    for (double c = mode; (chance *= c * (rest + c) / ((a - c + 1) * (b - c + 1))) > 0x1p-70;) {
        total += chance;
        sum += --c > 0 ? chance * c * log2(c / mean) : 0;
    }
    return sum / total;
}

typedef struct {
    fc_group_sizes classes, clusters;
    double n, *parts;
} expecting;

static fc_status expect_classes(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const expecting *e = context;
    for (int64_t i = begin; i < end; i++) {
        double sum = 0;
        for (int64_t j = 0; j < e->clusters.count; j++)
            sum +=
                (double)e->clusters.repeats[j] *
                expected_in_cell((double)e->classes.sizes[i], (double)e->clusters.sizes[j], e->n);
        e->parts[i] = sum * (double)e->classes.repeats[i] / e->n;
    }
    return FC_OK;
}

fc_status fc_expected_bits(fc_run *run, fc_group_sizes classes, fc_group_sizes clusters, int64_t n,
                           double *parts) {
    return fc_parallel_for(run, classes.count, 1 + 256 / (clusters.count + 1), expect_classes,
                           &(expecting){classes, clusters, (double)n, parts});
}
