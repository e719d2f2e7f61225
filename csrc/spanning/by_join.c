/* Boruvka's method in many columns. The rows are rounded once, and the filtered join gives the
 * lists and answers the searches.
 *
 * A search meets all rows, so it is put off until the lists prove nothing more. */
#include "spaces/pairs.h"
#include "spanning/boruvka.h"

enum { BATCH = 32, ASKING_PER_STRIP = 16 };
#define ROUNDING 1.00001f /* of float32 lengths */

typedef struct {
    fc_prepared prepared;
    const fc_forest *forest;
    bool mirrors;
    /* By position: */
    float *reach;      /* -INFINITY unless it asks */
    float *core_reach; /* its core distance, in the frame */
    fc_exit *best;
} exit_join;

static float in_frame(const exit_join *j, double distance) {
    return fc_reach(&j->prepared.rounded.frame, fc_reduced_reach(j->forest, distance));
}

typedef struct {
    int32_t from[BATCH], to[BATCH], from_rows[BATCH], to_rows[BATCH];
    int count;
} batch;

static void measure(const exit_join *j, batch *b) {
    const fc_forest *f = j->forest;
    double reduced[BATCH];
    fc_measure_pairs(f->run, f->rows.space, b->from_rows, f->rows.space, b->to_rows, b->count,
                     reduced);
    for (int i = 0; i < b->count; i++) {
        const int32_t from = b->from[i];
        fc_exit *best = &j->best[from];
        if (fc_offer_exit(f, from, b->to[i], fc_finish(f->rows.space, reduced[i]), best))
            fc_tighten(f, from, best->length);
        const float reach = in_frame(j, FC_MIN(best->length, fc_foreseen_limit(f, from)));
        j->reach[from] = FC_MIN(j->reach[from], reach);
    }
    b->count = 0;
}

FC_INLINE void shorten_reach(const exit_join *j, int32_t from, float length) {
    j->reach[from] = FC_MIN(j->reach[from], length);
}

FC_INLINE void queue(const exit_join *j, batch *b, int32_t from, int32_t to, float lower) {
    if (lower > j->reach[from] || j->core_reach[to] > j->reach[from] * ROUNDING)
        return;
    b->from_rows[b->count] = fc_row_at(j->forest->rows, b->from[b->count] = from);
    b->to_rows[b->count] = fc_row_at(j->forest->rows, b->to[b->count] = to);
    if (++b->count == BATCH)
        measure(j, b);
}

/* The upper bounds of all the pairs go first, so that few are measured. */
static fc_status take_pairs(void *context, fc_pair *pairs, int64_t count, int worker) {
    (void)worker;
    const exit_join *j = context;
    const fc_rounding *roundings = j->prepared.rounded.roundings;
    batch b;
    b.count = 0;
    for (const fc_pair *p = pairs; p < pairs + count; p++) {
        const float core = FC_MAX(j->core_reach[p->a], j->core_reach[p->b]);
        const float upper = fc_upper_bound(&roundings[p->a], &roundings[p->b], p->square, 1);
        shorten_reach(j, p->a, FC_MAX(upper * ROUNDING, core));
        if (j->mirrors)
            shorten_reach(j, p->b, FC_MAX(upper * ROUNDING, core));
    }
    for (const fc_pair *p = pairs; p < pairs + count; p++) {
        const float lower = fc_lower_bound(&roundings[p->a], &roundings[p->b], p->square);
        queue(j, &b, p->a, p->b, lower);
        if (j->mirrors)
            queue(j, &b, p->b, p->a, lower);
    }
    measure(j, &b);
    return FC_OK;
}

/* The strips without the rows that don't ask. They keep their cells if they stay well filled. */
static fc_status thin_strips(fc_run *run, const exit_join *j, fc_strips *thin) {
    const fc_strips *all = &j->prepared.strips;
    const int64_t n = all->starts[all->count];
    int64_t count = 0;
    *thin = (fc_strips){.centers = all->centers};
    FC_NEW_ZEROED(run, thin->starts, all->count + 1);
    FC_NEW(run, thin->positions, n);
    FC_NEW(run, thin->along, n);
    FC_NEW(run, thin->cells, all->count);
    FC_NEW(run, thin->radii, all->count);
    for (int64_t s = 0; s < all->count; s++) {
        for (int64_t i = all->starts[s]; i < all->starts[s + 1]; i++) {
            thin->positions[count] = all->positions[i];
            thin->along[count] = all->cells ? all->along[i] : 0;
            count += j->reach[all->positions[i]] >= 0;
        }
        if (count == thin->starts[thin->count])
            continue;
        thin->cells[thin->count] = all->cells ? all->cells[s] : -1;
        thin->radii[thin->count] = all->cells ? all->radii[s] : 0;
        thin->starts[++thin->count] = count;
    }
    if (all->cells && count >= ASKING_PER_STRIP * thin->count)
        return FC_OK;
    fc_strips sparse = *thin;
    sparse.centers = (fc_rounded){0};
    FC_TRY(fc_strips_in_order(run, sparse.positions, count, thin));
    fc_strips_free(run, &sparse);
    return FC_OK;
}

static fc_status search_by_join(void *context, fc_forest *f) {
    exit_join *j = context;
    const fc_handler handler = {j, take_pairs, NULL};
    const fc_side all = {&j->prepared.rounded, &j->prepared.strips, j->reach, f->owners};
    int64_t n_asking = 0;
    j->forest = f;
    for (int32_t position = 0; position < f->rows.count; position++) {
        const bool asks = fc_asks(f, position);
        j->best[position] = fc_exit_to_beat(f, position, fc_foreseen_limit(f, position));
        j->reach[position] = asks ? in_frame(j, j->best[position].length) : -INFINITY;
        j->core_reach[position] = in_frame(j, f->cores[position]);
        n_asking += asks;
    }
    j->mirrors = 2 * n_asking > f->rows.count;
    if (j->mirrors) {
        FC_TRY(fc_join(f->run, NULL, &all, NULL, &handler));
    } else if (n_asking) {
        fc_strips thin;
        FC_TRY(thin_strips(f->run, j, &thin));
        FC_TRY(fc_join(f->run, NULL, &(fc_side){all.rounded, &thin, j->reach, f->owners}, &all,
                       &handler));
        thin.centers = (fc_rounded){0}; /* they were borrowed */
        fc_strips_free(f->run, &thin);
    }
    for (int32_t position = 0; position < f->rows.count; position++)
        if (j->reach[position] >= 0)
            fc_settle_search(f, position, j->best[position], fc_foreseen_limit(f, position));
    return FC_OK;
}

fc_status fc_span_by_join(fc_run *run, const fc_spanning *job, const fc_frame *frame,
                          fc_edges *edges) {
    const int64_t n = job->rows.count;
    exit_join j = {0};
    fc_forest forest = {run, job->rows, .lists = {.k = job->n_listed}};
    FC_TRY(fc_prepare(run, frame, job->rows, n, &j.prepared));
    FC_NEW(run, forest.lists.distances, n * job->n_listed);
    FC_NEW(run, forest.lists.rows, n * job->n_listed);
    FC_TRY(fc_top_k(run, &(fc_top_k_search){&j.prepared, .stage = FC_NEAREST_STAGE}, forest.lists));
    FC_TRY(fc_list_positions(&forest));
    FC_NEW(run, j.reach, n);
    FC_NEW(run, j.core_reach, n);
    FC_NEW(run, j.best, n);
    FC_TRY(fc_grow_forest(&forest, job, &(fc_searcher){&j, search_by_join, 0.5}, edges));
    FC_FREE_ALL(run, j.reach, j.core_reach, j.best);
    fc_prepared_free(run, &j.prepared);
    return FC_OK;
}
