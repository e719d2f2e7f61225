/* Jaccard against every indexed row at once, from one bit plane for each item.
 *
 * Unweighted rows add the query's planes into bit-sliced counters with carry-save adders (Harley
 * and Seal). Each counter starts at 2^digits minus the overlap that its row needs, so the top
 * digit is the exact answer. A query of m items costs about 2m logic operations for a vector of
 * rows. Weighted rows and series add float64 weights under the planes' masks, in item order, which
 * gives the very bits of fc_sets_overlap. */
#include "neighbors/set_index.h"
#include "simd/bits.h"

enum { MOST_DIGITS = 32, WEIGHED_VECTORS = 4, WEIGHED_ROWS = WEIGHED_VECTORS * VD_LANES };

/* Adds a and b into *digit, and returns the carry. */
FC_INLINE vb add_two(vb *digit, vb a, vb b) {
    vb carry = vb_majority(*digit, a, b);
    *digit = vb_xor3(*digit, a, b);
    return carry;
}

FC_INLINE vb add_four(vb *counter, const uint32_t *const *planes, int64_t word) {
    vb first = add_two(&counter[0], vb_load(planes[0] + word), vb_load(planes[1] + word));
    vb second = add_two(&counter[0], vb_load(planes[2] + word), vb_load(planes[3] + word));
    return add_two(&counter[1], first, second);
}

FC_INLINE int32_t *count_rows(int64_t words, const uint32_t *const *planes, int64_t n_planes,
                              const uint32_t *head_start, int digits, int32_t *out) {
    for (int64_t word = 0; word < words; word += VB_WORDS) {
        vb counter[MOST_DIGITS];
        for (int d = 0; d <= digits; d++)
            counter[d] = vb_load(head_start + d * words + word);
        for (int64_t p = 0; p < n_planes; p += 8) {
            vb first = add_four(counter, planes + p, word);
            vb carry = add_two(&counter[2], first, add_four(counter, planes + p + 4, word));
            for (int d = 3; d <= digits; d++) {
                vb next = vb_and(counter[d], carry);
                counter[d] = vb_xor(counter[d], carry);
                carry = next;
            }
        }
        uint32_t reached[VB_WORDS];
        vb_store(reached, counter[digits]);
        for (unsigned hit = vb_nonzero(counter[digits]); hit; hit &= hit - 1) {
            int w = fc_lowest_bit(hit);
            out = fc_list_bits(reached[w], (int32_t)(32 * (word + w)), out);
        }
    }
    return out;
}

int64_t FC_SIMD(set_planes_count)(const fc_set_index *index, const int32_t *items, int64_t length,
                                  const uint32_t *head_start, const uint32_t **planes,
                                  int32_t *near) {
    const int64_t words = index->planes.words;
    int64_t n = 0;
    for (int64_t i = 0; i < length && items[i] < index->sets.n_items; i++) {
        int32_t plane = index->planes.of_item[items[i]];
        planes[n] = index->planes.bits + plane * words;
        n += plane != 0;
    }
    while (n % 8)
        planes[n++] = index->planes.bits;
    /* With a constant number of digits the counters stay in registers. */
    int digits = set_counter_digits(length);
    int32_t *end = digits == 3   ? count_rows(words, planes, n, head_start, 3, near)
                   : digits == 4 ? count_rows(words, planes, n, head_start, 4, near)
                   : digits == 5 ? count_rows(words, planes, n, head_start, 5, near)
                   : digits == 6 ? count_rows(words, planes, n, head_start, 6, near)
                   : digits == 7 ? count_rows(words, planes, n, head_start, 7, near)
                   : digits == 8 ? count_rows(words, planes, n, head_start, 8, near)
                   : digits == 9 ? count_rows(words, planes, n, head_start, 9, near)
                                 : count_rows(words, planes, n, head_start, digits, near);
    return end - near;
}

FC_INLINE uint32_t bits_at(const set_planes *planes, int64_t plane, int64_t row) {
    return planes->bits[plane * planes->words + (row >> 5)] >> (row & 31);
}

FC_INLINE void add_weight(vd *sums, uint32_t bits, const double *weights, int64_t item) {
    vd weight = vd_set(weights ? weights[item] : 1);
    for (int v = 0; v < WEIGHED_VECTORS; v++)
        sums[v] = vd_add_where(sums[v], bits >> v * VD_LANES, weight);
}

FC_INLINE unsigned near_lanes(fc_set_limit limit, vd shared, vd sizes) {
    vd_mask overlapping = vd_lt(vd_zero(), shared);
    vd either = vd_select(overlapping, vd_sub(sizes, shared), vd_set(1));
    vd value = vd_set(limit.value);
    return limit.is_distance ? vd_bits(vd_le(vd_div(vd_sub(either, shared), either), value))
                             : vd_bits(vd_le(value, vd_div(shared, either)));
}

int64_t FC_SIMD(set_planes_weigh)(const fc_set_index *index, const fc_sets *queries, int64_t row,
                                  int32_t *near) {
    const set_planes planes = index->planes;
    const int32_t *items = queries->indices + queries->indptr[row];
    const double *weights = queries->weights;
    const int64_t length = set_length(queries, row), n_items = index->sets.n_items;
    const int64_t per_step = queries->items_per_step;
    const double size = set_size(queries, row);
    int32_t *out = near;
    for (int64_t first = 0; first < index->sets.n_rows; first += WEIGHED_ROWS) {
        vd shared[WEIGHED_VECTORS], ours[WEIGHED_VECTORS], theirs[WEIGHED_VECTORS];
        for (int v = 0; v < WEIGHED_VECTORS; v++) {
            shared[v] = vd_zero();
            ours[v] = vd_set(per_step ? 0 : size);
            theirs[v] = per_step ? vd_zero() : vd_load(index->sizes + first + v * VD_LANES);
        }
        for (int64_t i = 0; i < length && items[i] < n_items; i++)
            add_weight(shared, bits_at(&planes, planes.of_item[items[i]], first), weights,
                       items[i]);
        for (int64_t i = 0; per_step && i < length; i++) {
            int64_t step = items[i] / (int32_t)per_step, item = step * per_step;
            if (item >= n_items)
                break;
            add_weight(ours, bits_at(&planes, planes.first_step + step, first), weights, items[i]);
            for (; weights && item < FC_MIN((step + 1) * per_step, n_items); item++)
                add_weight(theirs, bits_at(&planes, planes.of_item[item], first), weights, item);
        }
        uint32_t reached = 0;
        for (int v = 0; v < WEIGHED_VECTORS; v++) {
            vd sizes = vd_add(ours[v], per_step && !weights ? ours[v] : theirs[v]);
            reached |= near_lanes(index->limit, shared[v], sizes) << v * VD_LANES;
        }
        if ((reached &= bits_at(&planes, 1, first)))
            out = fc_list_bits(reached, (int32_t)first, out);
    }
    return out - near;
}
