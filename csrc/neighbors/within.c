/* Sorts the join's pairs into near, far and those to measure. */
#include "neighbors/within.h"

#include "neighbors/doubts.h"

typedef struct {
    fc_run *run;
    const fc_rounded *queries, *rows;
    const fc_near_handler *handler;
    double limit;
    float reach, sure_reach;
    float *reach_by_query;
} sifting;

static fc_status sift_batch(const sifting *s, fc_pair *pairs, int64_t count, int worker) {
    const fc_near_handler *handler = s->handler;
    fc_doubts doubts;
    double reduced[FC_MOST_DOUBTS];
    int64_t n_near = 0;
    fc_start_doubts(&doubts, s->queries, s->rows);
    for (int64_t i = 0; i < count; i++) {
        const fc_pair pair = pairs[n_near] = pairs[i];
        const fc_rounding *a = &s->queries->roundings[pair.a], *b = &s->rows->roundings[pair.b];
        const bool sure = fc_upper_bound(a, b, pair.square, 1) <= s->sure_reach;
        const bool in_doubt = !sure & (fc_lower_bound(a, b, pair.square) <= s->reach);
        n_near += sure;
        fc_doubt_if(in_doubt, pair.square > s->reach * s->reach, pair, &doubts);
    }
    const int64_t n_measured = fc_measure_doubts(s->run, &doubts, s->reach_by_query, reduced);
    for (int64_t i = 0; i < n_measured; i++) {
        const double measured = reduced[i];
        pairs[n_near] = doubts.likely.pairs[i];
        if (handler->wants_distances)
            reduced[n_near] = measured;
        n_near += measured <= s->limit;
    }
    return handler->take(handler->context, pairs, handler->wants_distances ? reduced : NULL, n_near,
                         worker);
}

static fc_status sift(void *context, fc_pair *pairs, int64_t count, int worker) {
    for (int64_t first = 0; first < count; first += FC_MOST_DOUBTS)
        FC_TRY(sift_batch(context, pairs + first, FC_MIN(FC_MOST_DOUBTS, count - first), worker));
    return FC_OK;
}

static void regroup(void *context, const int32_t *positions, int64_t count) {
    const fc_near_handler *handler = ((sifting *)context)->handler;
    handler->regroup(handler->context, positions, count);
}

fc_status fc_join_within(fc_run *run, const char *stage, const fc_prepared *rows,
                         const fc_prepared *queries, double limit, const fc_near_handler *handler) {
    const fc_prepared *asking = queries ? queries : rows;
    const fc_frame *frame = &rows->rounded.frame;
    sifting s = {.run = run,
                 .queries = &asking->rounded,
                 .rows = &rows->rounded,
                 .handler = handler,
                 .limit = limit,
                 .reach = fc_reach(frame, limit),
                 .sure_reach = handler->wants_distances ? -1 : fc_sure_reach(frame, limit)};
    FC_NEW(run, s.reach_by_query, s.queries->rows.count);
    for (int64_t i = 0; i < s.queries->rows.count; i++)
        s.reach_by_query[i] = s.reach;
    fc_side from = fc_side_of(asking, s.reach_by_query), among = fc_side_of(rows, NULL);
    from.groups = handler->groups;
    FC_TRY(fc_join(run, stage, &from, queries ? &among : NULL,
                   &(fc_handler){&s, sift, handler->regroup ? regroup : NULL}));
    fc_free(run, s.reach_by_query);
    return FC_OK;
}
