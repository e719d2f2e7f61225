/* Hands the join's pairs to their queries' lists. */
#include "neighbors/top_k_lists.h"
#include "simd/vec.h"

/* Into the sorted values after least[0], without a branch that depends on them. */
FC_INLINE void insert(float *least, int64_t count, float value) {
    for (int64_t i = (count - 1) / VF_LANES * VF_LANES; i >= 0; i -= VF_LANES)
        vf_store(least + i + 1,
                 vf_min(vf_max(vf_load(least + i), vf_set(value)), vf_load(least + i + 1)));
}

enum { AT_ONCE = 32 };

/* Bit 2i of a mask offers pair i to its query, and the next bit to its row. */
typedef struct {
    float lowers[AT_ONCE], estimates[AT_ONCE];
    uint64_t wanted, closer;
} offers;

FC_INLINE void weigh(const fc_top_lists *lists, const fc_pair *pairs, int count, offers *o) {
    const fc_rounding *of_queries = lists->queries->roundings, *of_rows = lists->rows->roundings;
    uint64_t wanted = 0, closer = 0;
    for (int i = count - 1; i >= 0; i--) {
        const fc_pair pair = pairs[i];
        const fc_rounding *a = &of_queries[pair.a], *b = &of_rows[pair.b];
        const float lower = o->lowers[i] = fc_lower_bound(a, b, pair.square);
        const float estimate = o->estimates[i] =
            fc_upper_bound(a, b, pair.square, lists->caution) * (1 + 2 * FC_SQUARE_SHRINKING);
        const float of_a = lists->reach[pair.a],
                    of_b = lists->mirrors ? lists->reach[pair.b] : -INFINITY;
        const bool is_itself = lists->skips_itself && fc_row_at(lists->queries->rows, pair.a) ==
                                                          fc_row_at(lists->rows->rows, pair.b);
        wanted = wanted << 2 |
                 (is_itself ? 0 : (lower <= of_a) + 2 * (lists->mirrors & (lower <= of_b)));
        closer = closer << 2 | ((estimate < of_a) + 2 * (estimate < of_b));
    }
    o->wanted = wanted;
    o->closer = closer & wanted;
}

/* Which side wants a pair can't be predicted, so that is first worked out without a branch. */
fc_status FC_SIMD(fc_take_candidates)(void *context, fc_pair *pairs, int64_t count, int worker) {
    (void)worker;
    const fc_top_lists lists = *(fc_top_lists *)context;
    for (; count > 0; count -= AT_ONCE, pairs += AT_ONCE) {
        offers o;
        weigh(&lists, pairs, (int)FC_MIN(count, AT_ONCE), &o);
        for (; o.closer; o.closer &= o.closer - 1) {
            const unsigned bit = fc_lowest_bit(o.closer);
            const int32_t ends[2] = {pairs[bit / 2].a, pairs[bit / 2].b}, query = ends[bit % 2];
            float *least = fc_tally_of(&lists, query)->estimates;
            insert(least, lists.n_wanted, o.estimates[bit / 2]);
            lists.reach[query] = FC_MIN(lists.reach[query], least[lists.n_wanted]);
        }
        for (; o.wanted; o.wanted &= o.wanted - 1) {
            const unsigned bit = fc_lowest_bit(o.wanted);
            const int32_t ends[2] = {pairs[bit / 2].a, pairs[bit / 2].b}, query = ends[bit % 2];
            const int32_t held = fc_tally_of(&lists, query)->count++;
            lists.candidates[query * lists.room + held] =
                (fc_candidate){o.lowers[bit / 2], ends[!(bit % 2)]};
            if (held + 1 == lists.room)
                fc_make_room(context, query);
        }
    }
    return FC_OK;
}
