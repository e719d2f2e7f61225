/* The medians of several columns at once, one in each lane, by a search over values.
 *
 * A pass weighs the values up to a pivot and finds those on either side of it. The first pivot is
 * the old median, which is seldom more than a few ranks off, so about five passes do. Each lane
 * adds in the same order on every level, and takes a course that doesn't depend on the others. */
#include "centers/medians.h"

#include "simd/loads.h"

enum { MOST_PASSES = 18, SPREAD_ROWS = 16, ROWS_AHEAD = 16 };
/* At its median's density, a bell curve's weight would fill about this many mean deviations. */
#define DEVIATIONS 3.5

typedef struct {
    vd weight, below, above; /* up to the pivot, the greatest value up to it, and the next */
} division;

FC_INLINE void take_value(division *d, vd value, double weight, vd pivot) {
    const vd_mask is_low = vd_le(value, pivot);
    d->weight = vd_add(d->weight, vd_select(is_low, vd_set(weight), vd_zero()));
    d->below = vd_max(d->below, vd_select(is_low, value, vd_set(-INFINITY)));
    d->above = vd_min(d->above, vd_select(is_low, vd_set(INFINITY), value));
}

FC_INLINE division divide(const double *values, const double *weights, int64_t count, vd pivot) {
    division even = {vd_zero(), vd_set(-INFINITY), vd_set(INFINITY)}, odd = even;
    int64_t i = 0;
    for (; i + 1 < count; i += 2) {
        take_value(&even, vd_load(values + i * VD_LANES), weights ? weights[i] : 1, pivot);
        take_value(&odd, vd_load(values + (i + 1) * VD_LANES), weights ? weights[i + 1] : 1, pivot);
    }
    if (i < count)
        take_value(&even, vd_load(values + i * VD_LANES), weights ? weights[i] : 1, pivot);
    return (division){vd_add(even.weight, odd.weight), vd_max(even.below, odd.below),
                      vd_min(even.above, odd.above)};
}

static vd mean_deviation(const double *values, int64_t count, vd center) {
    const int64_t n = FC_MIN(count, SPREAD_ROWS), stride = count / n * VD_LANES;
    vd sum = vd_zero();
    for (int64_t i = 0; i < n; i++)
        sum = vd_add(sum, vd_abs(vd_sub(vd_load(values + i * stride), center)));
    return vd_div(sum, vd_set((double)n));
}

/* Returns the lanes that are still open. */
static unsigned search(const fc_median_rows *rows, const double *values, double *anchors,
                       double *offsets) {
    const double half = rows->total / 2, tolerance = rows->total * FC_HALF_TOLERANCE;
    const vd least = vd_set(half - tolerance), most = vd_set(half + tolerance);
    const vd lightest = vd_set(rows->lightest), infinity = vd_set(INFINITY);
    vd pivot = vd_add(vd_load(anchors), vd_load(offsets)), offset = vd_zero();
    vd pace = vd_mul(mean_deviation(values, rows->count, pivot), vd_set(DEVIATIONS));
    pace = vd_max(pace, vd_add(vd_mul(vd_abs(pivot), vd_set(0x1p-30)), vd_set(0x1p-900)));
    /* The median is among the values from `low` to `high`; the weights are those at the ends. */
    vd low = vd_set(-INFINITY), high = infinity, under = vd_zero(), through = vd_set(rows->total);
    vd_mask is_open = vd_lt(low, high);
    for (int pass = 0; pass < MOST_PASSES && vd_bits(is_open); pass++) {
        const division d = rows->weights ? divide(values, rows->weights, rows->count, pivot)
                                         : divide(values, NULL, rows->count, pivot);
        const vd_mask rises = vd_both(is_open, vd_lt(d.weight, least));
        const vd_mask falls = vd_both(is_open, vd_le(least, d.weight));
        const vd_mask is_half = vd_both(falls, vd_le(d.weight, most));
        low = vd_select(rises, d.above, low), under = vd_select(rises, d.weight, under);
        high = vd_select(falls, d.below, high), through = vd_select(falls, d.weight, through);
        offset = vd_select(is_half, vd_mul(vd_sub(d.above, d.below), vd_set(0.5)), offset);
        /* One more row, or one fewer, may be sure to tip the balance. */
        high = vd_select(vd_both(rises, vd_lt(most, vd_add(d.weight, lightest))), low, high);
        low =
            vd_select(vd_either(is_half, vd_both(falls, vd_lt(vd_sub(d.weight, lightest), least))),
                      high, low);
        is_open = vd_lt(low, high);

        const vd range = vd_sub(high, low);
        const vd share = pass >= 4 && pass % 2
                             ? vd_set(0.5)
                             : vd_div(vd_sub(vd_set(half), under), vd_sub(through, under));
        const vd between = vd_add(low, vd_mul(range, share));
        const vd from = vd_select(rises, low, high);
        pace = vd_max(pace, vd_abs(vd_sub(from, pivot)));
        const vd lacking = vd_div(vd_sub(vd_set(half), d.weight), vd_set(rows->total));
        pivot = vd_select(vd_lt(range, infinity), vd_select(vd_lt(between, high), between, low),
                          vd_add(from, vd_mul(lacking, pace)));
        pace = vd_mul(pace, vd_set(3));
    }
    vd_store(anchors, vd_add(high, vd_zero())); /* levels differ on which zero is the greater */
    vd_store(offsets, offset);
    return vd_bits(is_open);
}

FC_INLINE void gather(const fc_median_rows *rows, int64_t first, fc_storage storage) {
    const fc_members members = *rows->members;
    const int64_t count = rows->count, ahead = (first + FC_MEDIAN_STRIP) * fc_size_of(storage) - 1;
    const int32_t *positions = rows->positions;
    double *values = rows->values;
    for (int64_t i = 0; i < count; i++) {
        if (i + ROWS_AHEAD < count)
            FC_PREFETCH((const char *)fc_member(&members, positions[i + ROWS_AHEAD]) + ahead);
        const void *row = fc_member(&members, positions[i]);
        FC_UNROLL
        for (int c = 0; c < FC_MEDIAN_STRIP; c += VD_LANES)
            vd_store(values + c * count + i * VD_LANES, vd_load_cells(row, first + c, storage));
    }
}

unsigned FC_SIMD(fc_strip_medians)(const fc_median_rows *rows, int64_t first, double *anchors,
                                   double *offsets) {
#define GATHER(storage) gather(rows, first, storage)
    FC_FOR_STORAGE(rows->members->points.storage, GATHER);
    unsigned open = 0;
    for (int c = 0; c < FC_MEDIAN_STRIP; c += VD_LANES)
        open |= search(rows, rows->values + c * rows->count, anchors + c, offsets + c) << c;
    return open;
}
