/* Rounding errors mostly cancel, so a pair's true distance is far closer to the rounded one than
 * the bound allows. A query's reach is therefore its k-th least estimate, with only a little
 * caution, and it keeps every row whose lower bound is within that. These are measured at the end.
 * If the k-th of them is within the reach, nothing was missed. The few other queries search again,
 * by bounds alone.
 */
#include "neighbors/doubts.h"
#include "neighbors/ranking.h"
#include "neighbors/top_k_lists.h"

enum { LANES = 16 };

FC_INLINE fc_ranking list_of(const fc_top_lists *lists, int64_t query) {
    return fc_ranking_of(lists->ranked, query, lists->n_wanted);
}

static void measure(const fc_top_lists *lists, fc_doubts *doubts) {
    double reduced[FC_MOST_DOUBTS];
    const int64_t count = fc_measure_doubts(lists->run, doubts, lists->reach, reduced);
    for (int64_t i = 0; i < count; i++)
        fc_rank(list_of(lists, doubts->likely.pairs[i].a),
                fc_finish(lists->rows->rows.space, reduced[i]), doubts->likely.rows[i]);
}

static int32_t drop_far(const fc_top_lists *lists, int32_t query) {
    fc_candidate *candidates = lists->candidates + query * lists->room;
    const float reach = lists->reach[query];
    int32_t kept = 0;
    for (int32_t i = 0, count = fc_tally_of(lists, query)->count; i < count; i++) {
        candidates[kept] = candidates[i];
        kept += candidates[i].lower <= reach;
    }
    return fc_tally_of(lists, query)->count = kept;
}

static void queue_candidates(const fc_top_lists *lists, int32_t query, fc_doubts *doubts) {
    const fc_candidate *candidates = lists->candidates + query * lists->room;
    const int32_t count = drop_far(lists, query);
    const fc_rounding *own = &lists->queries->roundings[query];
    const float reach = lists->reach[query];
    /* About what lies between a lower bound and the truth, if the other row is like this one. */
    const float margin = 2 * own->error * FC_MIN(own->length / reach, 1);
    for (int32_t i = 0; i < count; i++) {
        const fc_pair pair = {.a = query, .b = candidates[i].position};
        fc_doubt_if(true, candidates[i].lower + margin > reach, pair, doubts);
        if (doubts->likely.count + doubts->unlikely.count == FC_MOST_DOUBTS)
            measure(lists, doubts);
    }
    fc_tally_of(lists, query)->count = 0;
}

static void measure_candidates(const fc_top_lists *lists, const int32_t *queries, int64_t count) {
    fc_doubts doubts;
    fc_start_doubts(&doubts, lists->queries, lists->rows);
    for (int64_t i = 0; i < count; i++)
        queue_candidates(lists, queries[i], &doubts);
    measure(lists, &doubts);
}

static float measured_reach(const fc_top_lists *lists, int32_t query) {
    const double farthest = *list_of(lists, query).distances;
    return fc_reach(&lists->rows->frame, fc_about_reduced(lists->rows->rows.space, farthest));
}

void fc_make_room(const fc_top_lists *lists, int32_t query) {
    if (8 * drop_far(lists, query) < 7 * lists->room)
        return;
    measure_candidates(lists, &query, 1);
    lists->reach[query] = FC_MIN(lists->reach[query], measured_reach(lists, query));
}

typedef struct {
    fc_top_lists lists;
    const double *limits;
    const int32_t *positions;
} settling;

static float first_reach(const settling *s, int32_t query) {
    return s->limits ? fc_reach(&s->lists.rows->frame, s->limits[query]) : INFINITY;
}

static fc_status clear_lists(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const settling *s = context;
    const fc_top_lists *lists = &s->lists;
    for (int64_t i = begin; i < end; i++) {
        const int32_t query = s->positions[i];
        float *estimates = fc_tally_of(lists, query)->estimates;
        for (int64_t j = 0; j < lists->n_estimates; j++)
            estimates[j] = j ? INFINITY : -INFINITY;
        fc_clear_ranking(list_of(lists, query));
        fc_tally_of(lists, query)->count = 0;
    }
    return FC_OK;
}

/* Leaves a count of 1 where the list isn't proven, with the reach that will do for a second try. */
static fc_status settle_lists(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const settling *s = context;
    const fc_top_lists *lists = &s->lists;
    measure_candidates(lists, s->positions + begin, end - begin);
    for (int64_t i = begin; i < end; i++) {
        const int32_t query = s->positions[i];
        const float needed = FC_MIN(measured_reach(lists, query), first_reach(s, query));
        fc_tally_of(lists, query)->count = needed > lists->reach[query];
        lists->reach[query] = needed;
        fc_sort_ranking(list_of(lists, query));
    }
    return FC_OK;
}

static fc_status search_once(settling *s, const char *stage, const fc_side *queries,
                             const fc_side *rows) {
    fc_run *run = s->lists.run;
    const int64_t count = queries->strips->starts[queries->strips->count];
    const int64_t work = s->lists.room * s->lists.rows->frame.n_columns;
    const fc_handler handler = {&s->lists, FC_KERNEL(run->isa, fc_take_candidates), NULL};
    s->positions = queries->strips->positions;
    s->lists.mirrors = !rows;
    FC_TRY(fc_parallel_for(run, count, 1 + 16384 / s->lists.room, clear_lists, s));
    FC_TRY(fc_join(run, stage, queries, rows, &handler));
    return fc_parallel_for(run, count, 1 + (1 << 21) / work, settle_lists, s);
}

static fc_status search_again(settling *s, fc_side queries, const fc_side *rows) {
    fc_run *run = s->lists.run;
    int32_t *open;
    int64_t n_open = 0;
    FC_NEW(run, open, s->lists.queries->rows.count);
    for (int32_t query = 0; query < s->lists.queries->rows.count; query++)
        if (fc_tally_of(&s->lists, query)->count)
            open[n_open++] = query;
    fc_strips strips;
    FC_TRY(fc_strips_in_order(run, open, n_open, &strips));
    fc_free(run, open);
    queries.strips = &strips;
    s->lists.caution = 1;
    if (n_open)
        FC_TRY(search_once(s, NULL, &queries, rows));
    fc_strips_free(run, &strips);
    return FC_OK;
}

fc_status fc_top_k(fc_run *run, const fc_top_k_search *search, fc_ranked ranked) {
    const fc_prepared *asking = search->queries ? search->queries : search->rows;
    const fc_rows queries = asking->rounded.rows;
    const int64_t d = asking->rounded.frame.n_columns;
    const bool has_itself =
        queries.space == search->rows->rounded.rows.space && !search->row_groups;
    if (has_itself)
        fc_put_queries_first(ranked, queries);
    const int64_t k = ranked.k - has_itself;
    if (!k)
        return FC_OK;
    settling s = {{.run = run,
                   .queries = &asking->rounded,
                   .rows = &search->rows->rounded,
                   .skips_itself = has_itself && search->queries,
                   .caution = FC_MIN(1.5f / sqrtf((float)d), 1),
                   .ranked = ranked,
                   .n_wanted = k,
                   .n_estimates = 1 + fc_round_up(k, LANES),
                   .room = 2 * k + 16 + (asking->rounded.frame.in_bytes ? FC_MIN(d / 5, 160) : 0)},
                  search->limits,
                  NULL};
    fc_top_lists *lists = &s.lists;
    FC_NEW(run, lists->reach, queries.count);
    lists->tally_size = fc_round_up(sizeof(fc_tally) + lists->n_estimates * sizeof(float), 64);
    FC_NEW(run, lists->tallies, queries.count * lists->tally_size);
    FC_NEW(run, lists->candidates, queries.count * lists->room);
    for (int32_t query = 0; query < queries.count; query++)
        lists->reach[query] = first_reach(&s, query);
    fc_side from = fc_side_of(asking, lists->reach), among = fc_side_of(search->rows, NULL);
    from.groups = search->queries ? search->query_groups : search->row_groups;
    among.groups = search->row_groups;
    FC_TRY(search_once(&s, search->stage, &from, search->queries ? &among : NULL));
    lists->skips_itself = has_itself;
    FC_TRY(search_again(&s, from, &among));
    FC_FREE_ALL(run, lists->reach, lists->tallies, lists->candidates);
    return FC_OK;
}
