/* The neighbour search where each query's neighbours come as a list: from the set join, the
 * postings of sparse points, or a line of a sparse matrix. Each query is a batch of its own. */
#include <string.h>

#include "neighbors/methods.h"
#include "neighbors/postings.h"

typedef struct fc_lists {
    int64_t count;
    fc_sets sets; /* a copy of the indexed rows, by place */
    fc_postings postings;
    int32_t *places; /* by column of the matrix; -1 if it is not indexed */
} fc_lists;

static fc_status copy_sets(fc_run *run, fc_rows rows, fc_sets *copy) {
    const fc_sets *sets = &rows.space->sets;
    int64_t *indptr;
    int32_t *indices;
    FC_NEW(run, indptr, rows.count + 1);
    indptr[0] = 0;
    for (int64_t i = 0; i < rows.count; i++)
        indptr[i + 1] =
            indptr[i] + sets->indptr[fc_row_at(rows, i) + 1] - sets->indptr[fc_row_at(rows, i)];
    FC_NEW(run, indices, indptr[rows.count]);
    for (int64_t i = 0; i < rows.count; i++)
        if (indptr[i + 1] > indptr[i])
            memcpy(indices + indptr[i], sets->indices + sets->indptr[fc_row_at(rows, i)],
                   (indptr[i + 1] - indptr[i]) * sizeof *indices);
    *copy = *sets;
    copy->n_rows = rows.count;
    copy->indptr = indptr;
    copy->indices = indices;
    return FC_OK;
}

static int32_t line_of(const fc_space *space, int32_t row) {
    return space->ids ? space->ids[row] : row;
}

fc_status fc_lists_build(fc_run *run, fc_index *index, fc_rows rows, fc_join_method of_sets) {
    FC_TRY(fc_place_in_order(run, index, rows));
    FC_NEW_ZEROED(run, index->lists, 1);
    fc_lists *lists = index->lists;
    lists->count = rows.count;
    if (fc_can(rows.space, FC_HAS_POSTINGS))
        return fc_postings_build(run, (fc_rows){rows.space, index->rows, rows.count},
                                 &lists->postings);
    if (fc_can(rows.space, FC_HAS_SET_JOIN)) {
        FC_TRY(copy_sets(run, rows, &lists->sets));
        return fc_set_index_build(run, &lists->sets, (fc_set_limit){FC_MIN(index->radius, 1), true},
                                  of_sets, &index->sets);
    }
    FC_NEW(run, lists->places, rows.space->n_lines);
    memset(lists->places, -1, rows.space->n_lines * sizeof *lists->places);
    for (int32_t place = 0; place < rows.count; place++)
        lists->places[line_of(rows.space, index->rows[place])] = place;
    return FC_OK;
}

void fc_lists_free(fc_run *run, fc_lists *lists) {
    fc_postings_free(run, &lists->postings);
    FC_FREE_ALL(run, (void *)lists->sets.indptr, (void *)lists->sets.indices, lists->places, lists);
}

typedef struct {
    fc_run *run;
    const fc_index *index;
    const fc_rows *queries;
    const fc_visitor *visitor;
} listing;

/* `query` is a place when the index searches itself, and else a row. Returns its slot. */
static int start_query(const listing *l, fc_walk *walk, int64_t query, int worker) {
    const int slot = l->queries ? 0 : (int)(query % FC_BLOCK);
    walk->run = l->run;
    walk->index = l->index;
    walk->visitor = l->visitor;
    walk->queries = l->queries ? l->queries->space : l->index->space;
    walk->work = 0;
    walk->batch.reduced = NULL;
    walk->batch.block = l->queries ? -1 : query / FC_BLOCK;
    walk->batch.members = (uint32_t)1 << slot;
    walk->batch.worker = worker;
    walk->batch.rows[slot] = l->queries ? (int32_t)query : l->index->rows[query];
    fc_start_batch(walk);
    return slot;
}

static fc_status show(fc_walk *walk, int slot, int64_t block, uint32_t bits) {
    uint32_t near[FC_BLOCK];
    near[slot] = bits;
    return fc_meet(walk, fc_wanted(walk, UINT32_MAX, block, block + 1), block, near);
}

static fc_status visit_places(void *context, int64_t query, const int32_t *places, int64_t count,
                              int worker) {
    fc_walk walk;
    const int slot = start_query(context, &walk, query, worker);
    for (int64_t i = 0; i < count && walk.batch.active;) {
        const int32_t block = places[i] / FC_BLOCK;
        uint32_t bits = 0;
        for (; i < count && places[i] / FC_BLOCK == block; i++)
            bits |= (uint32_t)1 << places[i] % FC_BLOCK;
        FC_TRY(show(&walk, slot, block, bits));
    }
    return fc_finish_batch(&walk);
}

static fc_status visit_products(void *context, int64_t position, const fc_products *products,
                                int worker) {
    const listing *l = context;
    int64_t count;
    FC_TRY(fc_places_within(l->run, products, l->queries ? l->queries->space : l->index->space,
                            l->index->limit, &count));
    return visit_places(context, l->queries ? products->row : position, products->places, count,
                        worker);
}

static fc_status show_column(fc_walk *walk, int slot, int32_t column) {
    const int32_t place = walk->index->lists->places[column];
    return place < 0 ? FC_OK : show(walk, slot, place / FC_BLOCK, (uint32_t)1 << place % FC_BLOCK);
}

static fc_status visit_lines(void *context, int64_t begin, int64_t end, int worker) {
    const listing *l = context;
    for (int64_t i = begin; i < end; i++) {
        fc_walk walk;
        const int slot = start_query(l, &walk, l->queries ? fc_row_at(*l->queries, i) : i, worker);
        const fc_graph *graph = &walk.queries->graph;
        const int32_t line = line_of(walk.queries, walk.batch.rows[slot]);
        const int32_t itself = graph->indptr == l->index->space->graph.indptr ? line : -1;
        if (itself >= 0)
            FC_TRY(show_column(&walk, slot, itself));
        for (int64_t at = graph->indptr[line]; at < graph->indptr[line + 1] && walk.batch.active;
             at++)
            if (graph->data[at] <= walk.batch.limits[slot] && graph->indices[at] != itself)
                FC_TRY(show_column(&walk, slot, graph->indices[at]));
        FC_TRY(fc_finish_batch(&walk));
    }
    return FC_OK;
}

fc_status fc_search_lists(fc_run *run, const char *stage, const fc_index *index,
                          const fc_rows *queries, const fc_visitor *visitor) {
    const fc_lists *lists = index->lists;
    const int64_t count = queries ? queries->count : lists->count;
    listing l = {run, index, queries, visitor};
    if (fc_can(index->space, FC_HAS_POSTINGS))
        return fc_postings_join(run, stage, &lists->postings,
                                queries ? *queries : lists->postings.rows, visit_products, &l);
    if (!fc_can(index->space, FC_HAS_SET_JOIN))
        return fc_parallel_stage(run, stage, count, 256, visit_lines, &l);
    return fc_set_join(run, stage, index->sets, queries ? &queries->space->sets : &lists->sets,
                       queries ? queries->rows : NULL, count, visit_places, &l);
}
