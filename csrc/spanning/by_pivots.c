/* Boruvka's method in many columns, where one rounding can't serve all rows: tight clusters, or a
 * column with huge codes. The pivots give each group a frame of its own, and answer the searches.
 * As with the join, those are put off, and look a little beyond the component's bound. */
#include "spaces/pairs.h"
#include "spanning/boruvka.h"

typedef struct {
    const fc_forest *forest;
    fc_index index;
    int32_t *position_of; /* by row */
    int32_t *asking;      /* rows */
    fc_exit *best;        /* by position */
    /* By block: the owner of all its rows or -1, and where the blocks with that owner end. */
    int32_t *owners, *ends;
} exit_walk;

static void limit_slot(const exit_walk *w, fc_batch *batch, uint32_t slot) {
    const int32_t from = w->position_of[batch->rows[slot]];
    const double limit = fc_foreseen_limit(w->forest, from);
    const fc_exit best =
        w->best[from].length <= limit ? w->best[from] : (fc_exit){limit, INFINITY, -1};
    batch->limits[slot] = fc_reduced_to_beat(w->forest, from, best);
}

static void start_batch(void *context, fc_batch *batch) {
    FC_FOR_EACH_BIT(slot, batch->members) { limit_slot(context, batch, slot); }
}

static uint32_t outsiders(void *context, fc_batch *batch, uint32_t queries, int64_t begin,
                          int64_t end) {
    const exit_walk *w = context;
    if (w->owners[begin] < 0 || w->ends[begin] < end)
        return queries;
    FC_FOR_EACH_BIT(slot, queries) {
        const int32_t owner = w->forest->owners[w->position_of[batch->rows[slot]]];
        queries ^= (uint32_t)(owner == w->owners[begin]) << slot;
    }
    return queries;
}

static void offer_block(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                        const uint32_t *near) {
    const exit_walk *w = context;
    const fc_forest *f = w->forest;
    const fc_space *space = f->rows.space;
    int32_t asking[FC_BLOCK] = {0}, rivals[FC_BLOCK] = {0};
    double reduced[FC_BLOCK];
    const double *line = batch->reduced;
    FC_FOR_EACH_BIT(slot, queries) {
        const int32_t from = w->position_of[batch->rows[slot]];
        fc_exit *best = &w->best[from];
        int count = 0;
        FC_FOR_EACH_BIT(i, near[slot]) {
            const int32_t to = w->position_of[rivals[count] = w->index.rows[block * FC_BLOCK + i]];
            asking[count] = batch->rows[slot];
            reduced[count] = line ? line[i] : 0;
            count += (f->owners[to] != f->owners[from]) & (f->cores[to] <= best->length);
        }
        if (line)
            line += FC_BLOCK;
        else
            fc_measure_pairs(f->run, space, asking, space, rivals, count, reduced);
        for (int i = 0; i < count; i++)
            if (fc_offer_exit(f, from, w->position_of[rivals[i]], fc_finish(space, reduced[i]),
                              best))
                fc_tighten(f, from, best->length);
        limit_slot(w, batch, slot);
    }
}

static void tag_blocks(const exit_walk *w) {
    const int32_t n_blocks = (int32_t)w->index.n_blocks, *owners = w->forest->owners;
    for (int32_t block = n_blocks - 1; block >= 0; block--) {
        const int32_t *rows = w->index.rows + (int64_t)block * FC_BLOCK;
        int32_t owner = owners[w->position_of[rows[0]]];
        for (int i = 1; i < FC_BLOCK && owner >= 0; i++)
            owner = owners[w->position_of[rows[i]]] == owner ? owner : -1;
        const bool goes_on = block + 1 < n_blocks && w->owners[block + 1] == owner;
        w->owners[block] = owner;
        w->ends[block] = goes_on ? w->ends[block + 1] : block + 1;
    }
}

static fc_status search_pivots(void *context, fc_forest *f) {
    exit_walk *w = context;
    const fc_visitor visitor = {w, .start = start_batch, .wanted = outsiders, .meet = offer_block,
                                .measures = true};
    fc_rows queries = {f->rows.space, w->asking, 0};
    w->forest = f;
    for (int32_t position = 0; position < f->rows.count; position++) {
        w->best[position] = fc_exit_to_beat(f, position, fc_foreseen_limit(f, position));
        w->asking[queries.count] = fc_row_at(f->rows, position);
        queries.count += fc_asks(f, position);
    }
    if (!queries.count)
        return FC_OK;
    tag_blocks(w);
    FC_TRY(fc_search(f->run, NULL, &w->index, &queries, &visitor));
    for (int64_t i = 0; i < queries.count; i++) {
        const int32_t from = w->position_of[w->asking[i]];
        fc_settle_search(f, from, w->best[from], fc_foreseen_limit(f, from));
    }
    return FC_OK;
}

fc_status fc_span_by_pivots(fc_run *run, const fc_spanning *job, fc_edges *edges) {
    const fc_rows rows = job->rows;
    exit_walk w = {0};
    fc_forest forest = {run, rows, .lists = {.k = job->n_listed}};
    FC_TRY(fc_index_build(run, &w.index, rows, rows, INFINITY, FC_PIVOTS));
    FC_TRY(fc_list_nearest(&forest, &w.index));
    FC_NEW(run, w.position_of, rows.space->n_rows);
    FC_NEW(run, w.asking, rows.count);
    FC_NEW(run, w.best, rows.count);
    FC_NEW(run, w.owners, w.index.n_blocks);
    FC_NEW(run, w.ends, w.index.n_blocks);
    for (int32_t position = 0; position < rows.count; position++)
        w.position_of[fc_row_at(rows, position)] = position;
    FC_TRY(fc_grow_forest(&forest, job, &(fc_searcher){&w, search_pivots, 0.5}, edges));
    FC_FREE_ALL(run, w.position_of, w.asking, w.best, w.owners, w.ends);
    fc_index_free(run, &w.index);
    return FC_OK;
}
