/* Hands the join's pairs to their queries' lists. */
#include "neighbors/top_k_lists.h"
#include "simd/vec.h"

/* Into the sorted values after least[0], without a branch that depends on them. */
FC_INLINE void insert(float *least, int64_t count, float value) {
    for (int64_t i = (count - 1) / VF_LANES * VF_LANES; i >= 0; i -= VF_LANES)
        vf_store(least + i + 1,
                 vf_min(vf_max(vf_load(least + i), vf_set(value)), vf_load(least + i + 1)));
}

FC_INLINE void offer(const fc_top_lists *lists, int32_t query, fc_candidate candidate,
                     float estimate) {
    if (candidate.lower > lists->reach[query])
        return;
    float *least = lists->estimates + query * lists->n_estimates;
    lists->candidates[query * lists->room + lists->counts[query]++] = candidate;
    if (estimate < lists->reach[query]) {
        insert(least, lists->n_wanted, estimate);
        lists->reach[query] = FC_MIN(lists->reach[query], least[lists->n_wanted]);
    }
    if (lists->counts[query] == lists->room)
        fc_make_room(lists, query);
}

fc_status FC_SIMD(fc_take_candidates)(void *context, fc_pair *pairs, int64_t count, int worker) {
    (void)worker;
    const fc_top_lists lists = *(fc_top_lists *)context;
    for (const fc_pair *pair = pairs; pair < pairs + count; pair++) {
        if (lists.skips_itself &&
            fc_row_at(lists.queries->rows, pair->a) == fc_row_at(lists.rows->rows, pair->b))
            continue;
        const fc_rounding *a = &lists.queries->roundings[pair->a],
                          *b = &lists.rows->roundings[pair->b];
        const float lower = fc_lower_bound(a, b, pair->square);
        const float estimate =
            fc_upper_bound(a, b, pair->square, lists.caution) * (1 + FC_SQUARE_SHRINKING * 2);
        offer(&lists, pair->a, (fc_candidate){lower, pair->b}, estimate);
        if (lists.mirrors)
            offer(&lists, pair->b, (fc_candidate){lower, pair->a}, estimate);
    }
    return FC_OK;
}
