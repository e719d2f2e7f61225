/* Sorts the join's pairs into near, far and those to measure. */
#include "neighbors/within.h"

#include "spaces/pairs.h"

enum { BATCH = 256 };

typedef struct {
    fc_run *run;
    const fc_rounded *queries, *rows;
    const fc_near_handler *handler;
    double limit;
    float reach, sure_reach;
} sifting;

typedef struct {
    fc_pair pairs[BATCH];
    int32_t queries[BATCH], rows[BATCH];
    int64_t count;
} batch;

FC_INLINE void add_if(bool wanted, const sifting *s, fc_pair pair, batch *b) {
    b->pairs[b->count] = pair;
    b->queries[b->count] = fc_row_at(s->queries->rows, pair.a);
    b->rows[b->count] = fc_row_at(s->rows->rows, pair.b);
    b->count += wanted;
}

static fc_status sift_batch(const sifting *s, fc_pair *pairs, int64_t count, int worker) {
    const fc_near_handler *handler = s->handler;
    const fc_space *queries = s->queries->rows.space, *rows = s->rows->rows.space;
    batch doubtful, unlikely;
    double reduced[BATCH];
    int64_t n_near = doubtful.count = unlikely.count = 0;
    for (int64_t i = 0; i < count; i++) {
        const fc_pair pair = pairs[n_near] = pairs[i];
        const fc_rounding *a = &s->queries->roundings[pair.a], *b = &s->rows->roundings[pair.b];
        const bool sure = fc_upper_bound(a, b, pair.square, 1) <= s->sure_reach;
        const bool in_doubt = !sure & (fc_lower_bound(a, b, pair.square) <= s->reach);
        const bool seems_far = (pair.square > s->reach * s->reach) & s->rows->frame.in_bytes;
        n_near += sure;
        add_if(in_doubt & seems_far, s, pair, &unlikely);
        add_if(in_doubt & !seems_far, s, pair, &doubtful);
    }
    FC_KERNEL(s->run->isa, fc_quick_roots)(queries, unlikely.queries, rows, unlikely.rows,
                                           unlikely.count, reduced);
    for (int64_t i = 0; i < unlikely.count; i++)
        add_if(reduced[i] * s->rows->frame.scale <= s->reach, s, unlikely.pairs[i], &doubtful);
    fc_measure_pairs(s->run, queries, doubtful.queries, rows, doubtful.rows, doubtful.count,
                     reduced);
    for (int64_t i = 0; i < doubtful.count; i++) {
        const double measured = reduced[i];
        pairs[n_near] = doubtful.pairs[i];
        if (handler->wants_distances)
            reduced[n_near] = measured;
        n_near += measured <= s->limit;
    }
    return handler->take(handler->context, pairs, handler->wants_distances ? reduced : NULL, n_near,
                         worker);
}

static fc_status sift(void *context, fc_pair *pairs, int64_t count, int worker) {
    for (int64_t first = 0; first < count; first += BATCH)
        FC_TRY(sift_batch(context, pairs + first, FC_MIN(BATCH, count - first), worker));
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
    float *reach;
    FC_NEW(run, reach, s.queries->rows.count);
    for (int64_t i = 0; i < s.queries->rows.count; i++)
        reach[i] = s.reach;
    fc_side from = fc_side_of(asking, reach), among = fc_side_of(rows, NULL);
    from.groups = handler->groups;
    FC_TRY(fc_join(run, stage, &from, queries ? &among : NULL,
                   &(fc_handler){&s, sift, handler->regroup ? regroup : NULL}));
    fc_free(run, reach);
    return FC_OK;
}
