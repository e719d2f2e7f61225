/* Hands the join's pairs to their queries' lists. */
#include "neighbors/top_k_lists.h"
#include "simd/vec.h"

/* Into the sorted values after least[0], without a branch that depends on them. */
FC_INLINE void insert(float *least, int64_t count, float value) {
    for (int64_t i = (count - 1) / VF_LANES * VF_LANES; i >= 0; i -= VF_LANES)
        vf_store(least + i + 1,
                 vf_min(vf_max(vf_load(least + i), vf_set(value)), vf_load(least + i + 1)));
}

typedef struct {
    int32_t query;
    fc_candidate candidate;
    float estimate;
} offer;

FC_INLINE void accept(const fc_top_lists *lists, offer o) {
    float *least = lists->estimates + o.query * lists->n_estimates;
    lists->candidates[o.query * lists->room + lists->counts[o.query]++] = o.candidate;
    if (lists->n_wanted <= 4 * VF_LANES || o.estimate < lists->reach[o.query]) {
        insert(least, lists->n_wanted, o.estimate);
        lists->reach[o.query] = FC_MIN(lists->reach[o.query], least[lists->n_wanted]);
    }
    if (lists->counts[o.query] == lists->room)
        fc_make_room(lists, o.query);
}

/* Which side wants a pair can't be predicted, so the offers are first listed without a branch. */
fc_status FC_SIMD(fc_take_candidates)(void *context, fc_pair *pairs, int64_t count, int worker) {
    (void)worker;
    enum { AT_ONCE = 32 };
    const fc_top_lists lists = *(fc_top_lists *)context;
    const fc_rounding *of_queries = lists.queries->roundings, *of_rows = lists.rows->roundings;
    for (int64_t first = 0; first < count; first += AT_ONCE) {
        offer offers[2 * AT_ONCE];
        int n = 0;
        for (const fc_pair *pair = pairs + first; pair < pairs + FC_MIN(first + AT_ONCE, count);
             pair++) {
            if (lists.skips_itself &&
                fc_row_at(lists.queries->rows, pair->a) == fc_row_at(lists.rows->rows, pair->b))
                continue;
            const fc_rounding *a = &of_queries[pair->a], *b = &of_rows[pair->b];
            const float lower = fc_lower_bound(a, b, pair->square);
            const float estimate =
                fc_upper_bound(a, b, pair->square, lists.caution) * (1 + 2 * FC_SQUARE_SHRINKING);
            offers[n] = (offer){pair->a, {lower, pair->b}, estimate};
            n += lower <= lists.reach[pair->a];
            offers[n] = (offer){pair->b, {lower, pair->a}, estimate};
            n += lists.mirrors && lower <= lists.reach[pair->b];
        }
        for (int i = 0; i < n; i++)
            accept(&lists, offers[i]);
    }
    return FC_OK;
}
