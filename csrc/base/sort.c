/* Least-significant-digit radix sort, each pass split into one slice for each worker. A stable
 * sort has one outcome, so the slices may follow the thread count. */
#include "base/sort.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    SHORT = 48,
    SLICE_AT_LEAST = 1 << 15,
    SLICE_AT_MOST = 1 << 21
};

typedef struct {
    uint64_t *keys, *keys_out;
    int32_t *values, *values_out;
    int64_t *places; /* by slice, then digit */
    int64_t slice;
    int shift;
} pass;

static fc_status count_digits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pass p = *(pass *)context;
    int64_t *counts = memset(p.places + begin / p.slice * DIGITS, 0, DIGITS * sizeof *counts);
    for (int64_t i = begin; i < end; i++)
        counts[p.keys[i] >> p.shift & (DIGITS - 1)]++;
    return FC_OK;
}

static fc_status scatter(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pass p = *(pass *)context;
    int64_t *places = p.places + begin / p.slice * DIGITS;
    for (int64_t i = begin; i < end; i++) {
        int64_t to = places[p.keys[i] >> p.shift & (DIGITS - 1)]++;
        p.keys_out[to] = p.keys[i];
        p.values_out[to] = p.values[i];
    }
    return FC_OK;
}

static void insertion_sort(uint64_t *keys, int32_t *values, int64_t n) {
    for (int64_t i = 1, to; i < n; i++) {
        uint64_t key = keys[i];
        int32_t value = values[i];
        for (to = i; to > 0 && keys[to - 1] > key; to--) {
            keys[to] = keys[to - 1];
            values[to] = values[to - 1];
        }
        keys[to] = key;
        values[to] = value;
    }
}

fc_status fc_sort_by_key(fc_run *run, uint64_t *keys, int32_t *values, int64_t n) {
    if (n <= SHORT) {
        insertion_sort(keys, values, n);
        return FC_OK;
    }
    uint64_t differing = 0;
    for (int64_t i = 1; i < n; i++)
        differing |= keys[i] ^ keys[0];
    pass p = {.keys = keys, .values = values, .slice = fc_ceil_div(n, fc_workers(run))};
    p.slice = FC_MIN(FC_MAX(p.slice, SLICE_AT_LEAST), SLICE_AT_MOST);
    int64_t n_slices = fc_ceil_div(n, p.slice);
    FC_NEW(run, p.keys_out, n);
    FC_NEW(run, p.values_out, n);
    FC_NEW(run, p.places, n_slices * DIGITS);
    while (differing) {
        p.shift = fc_lowest_bit(differing);
        differing &= ~((uint64_t)(DIGITS - 1) << p.shift);
        FC_TRY(fc_parallel_for(run, n, p.slice, count_digits, &p));
        for (int64_t digit = 0, place = 0; digit < DIGITS; digit++)
            for (int64_t slice = 0; slice < n_slices; slice++) {
                int64_t count = p.places[slice * DIGITS + digit];
                p.places[slice * DIGITS + digit] = place;
                place += count;
            }
        FC_TRY(fc_parallel_for(run, n, p.slice, scatter, &p));
        p = (pass){p.keys_out, p.keys, p.values_out, p.values, p.places, p.slice, 0};
    }
    if (p.keys != keys) {
        memcpy(keys, p.keys, n * sizeof *keys);
        memcpy(values, p.values, n * sizeof *values);
    }
    FC_FREE_ALL(run, p.keys == keys ? p.keys_out : p.keys, p.keys == keys ? p.values_out : p.values,
                p.places);
    return FC_OK;
}
