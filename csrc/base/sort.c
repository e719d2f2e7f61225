/* Least-significant-digit radix sort, each pass split into one slice for each worker. A stable
 * sort has one outcome, so the slices may follow the thread count. */
#include "base/sort.h"

#include "base/pages.h"

enum { MOST_DIGITS = 1 << 11, SHORT = 48, SLICE_AT_LEAST = 1 << 15, SLICE_AT_MOST = 1 << 21 };

typedef struct {
    uint64_t *keys, *keys_out;
    int32_t *values, *values_out;
    int64_t *places; /* by slice, then digit */
    int64_t slice, n_digits;
    int shift;
} pass;

static fc_status count_digits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pass p = *(pass *)context;
    int64_t *counts = p.places + begin / p.slice * p.n_digits;
    memset(counts, 0, p.n_digits * sizeof *counts);
    for (int64_t i = begin; i < end; i++)
        counts[p.keys[i] >> p.shift & (p.n_digits - 1)]++;
    return FC_OK;
}

static fc_status scatter(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const pass p = *(pass *)context;
    int64_t *places = p.places + begin / p.slice * p.n_digits;
    for (int64_t i = begin; i < end; i++) {
        int64_t to = places[p.keys[i] >> p.shift & (p.n_digits - 1)]++;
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
    p.n_digits = MOST_DIGITS;
    while (p.n_digits > n) /* each pass also goes through every digit */
        p.n_digits /= 2;
    FC_NEW(run, p.keys_out, n);
    FC_NEW(run, p.values_out, n);
    FC_NEW(run, p.places, n_slices * p.n_digits);
    FC_TOUCH(run, p.keys_out, n);
    FC_TOUCH(run, p.values_out, n);
    while (differing) {
        p.shift = fc_lowest_bit(differing);
        differing &= ~((uint64_t)(p.n_digits - 1) << p.shift);
        FC_TRY(fc_parallel_for(run, n, p.slice, count_digits, &p));
        for (int64_t digit = 0, place = 0; digit < p.n_digits; digit++)
            for (int64_t slice = 0; slice < n_slices; slice++) {
                int64_t count = p.places[slice * p.n_digits + digit];
                p.places[slice * p.n_digits + digit] = place;
                place += count;
            }
        FC_TRY(fc_parallel_for(run, n, p.slice, scatter, &p));
        p = (pass){p.keys_out, p.keys, p.values_out, p.values, p.places, p.slice, p.n_digits, 0};
    }
    if (p.keys != keys) {
        memcpy(keys, p.keys, n * sizeof *keys);
        memcpy(values, p.values, n * sizeof *values);
    }
    FC_FREE_ALL(run, p.keys == keys ? p.keys_out : p.keys, p.keys == keys ? p.values_out : p.values,
                p.places);
    return FC_OK;
}
