/* The radius graph from one filtered join, which measures each edge once. Edges are noted down as
 * they are counted. Only if that would crowd the budget does a second join find them again. */
#include <string.h>

#include "neighbors/edges.h"
#include "neighbors/pair_log.h"
#include "neighbors/within.h"

enum { MOST_LOG_BYTES = 1 << 28 };

typedef struct {
    fc_edge_lists *lists;
    bool mirrors;
    fc_pair_log log;
    int64_t *ends;  /* by row, as its list fills */
    double *by_row; /* for each worker: a list's distances, while it is sorted */
} listing;

static fc_status count_pairs(void *context, const fc_pair *pairs, const double *reduced,
                             int64_t count, int worker) {
    listing *l = context;
    int64_t *lengths = l->lists->graph->indptr + 1;
    for (int64_t i = 0; i < count; i++) {
        lengths[pairs[i].a]++;
        if (l->mirrors)
            lengths[pairs[i].b]++;
        FC_TRY(fc_log_pair(l->lists->run, &l->log, worker, pairs[i], reduced ? reduced + i : NULL));
    }
    return fc_count_edges(l->lists, l->mirrors ? 2 * count : count);
}

FC_INLINE void add_edge(const listing *l, int32_t from, int32_t to, const double *reduced) {
    const int64_t at = l->ends[from]++;
    l->lists->graph->indices[at] = to;
    if (reduced)
        l->lists->graph->data[at] = *reduced;
}

static fc_status list_pairs(void *context, const fc_pair *pairs, const double *reduced,
                            int64_t count, int worker) {
    (void)worker;
    const listing *l = context;
    for (int64_t i = 0; i < count; i++) {
        add_edge(l, pairs[i].a, pairs[i].b, reduced ? reduced + i : NULL);
        if (l->mirrors)
            add_edge(l, pairs[i].b, pairs[i].a, reduced ? reduced + i : NULL);
    }
    return fc_check(l->lists->run);
}

typedef struct {
    const listing *listing;
    const fc_space *space;
} finishing;

static fc_status finish_lists(void *context, int64_t begin, int64_t end, int worker) {
    const finishing *f = context;
    const fc_edge_lists *lists = f->listing->lists;
    const fc_graph *graph = lists->graph;
    double *by_row = graph->data ? f->listing->by_row + worker * lists->n_columns : NULL;
    for (int64_t row = begin; row < end; row++) {
        for (int64_t at = graph->indptr[row]; by_row && at < graph->indptr[row + 1]; at++)
            by_row[graph->indices[at]] = graph->data[at];
        fc_sort_edges(lists, lists->graph->indices + lists->graph->indptr[row],
                      lists->graph->indptr[row + 1] - lists->graph->indptr[row],
                      lists->scratch + worker * lists->longest);
        for (int64_t at = graph->indptr[row]; by_row && at < graph->indptr[row + 1]; at++)
            graph->data[at] = fc_finish(f->space, by_row[graph->indices[at]]);
    }
    return FC_OK;
}

fc_status fc_edges_by_join(fc_edge_lists *lists, const fc_frame *frame, const fc_space *queries,
                           const fc_space *space, double limit) {
    fc_run *run = lists->run;
    listing l = {.lists = lists, .mirrors = queries == space};
    fc_prepared rows, others = {0}, *asking = l.mirrors ? NULL : &others;
    FC_TRY(fc_prepare(run, frame, fc_all_rows(space), queries->n_rows, &rows));
    if (asking)
        FC_TRY(fc_prepare(run, frame, fc_all_rows(queries), space->n_rows, asking));
    FC_NEW(run, l.ends, queries->n_rows);
    if (lists->with_distances)
        FC_NEW(run, l.by_row, fc_workers(run) * space->n_rows);
    lists->bytes_left = fc_bytes_left(run);
    FC_TRY(fc_log_init(run, &l.log, lists->with_distances,
                       FC_MIN(lists->bytes_left / 4, MOST_LOG_BYTES)));
    fc_near_handler handler = {&l, count_pairs, lists->with_distances, NULL, NULL};
    FC_TRY(fc_join_within(run, "finding neighbours", &rows, asking, limit, &handler));
    const bool is_noted = fc_log_is_whole(&l.log);
    if (!is_noted)
        fc_log_free(run, &l.log);
    FC_TRY(fc_allocate_edges(lists));
    memcpy(l.ends, lists->graph->indptr, queries->n_rows * sizeof *l.ends);
    handler.take = list_pairs;
    if (is_noted) {
        FC_FOR_EACH_PAGE(page, &l.log)
        FC_TRY(list_pairs(&l, page->pairs, l.by_row ? page->reduced : NULL, page->count, 0));
        fc_log_free(run, &l.log);
    } else {
        FC_TRY(fc_join_within(run, "listing neighbours", &rows, asking, limit, &handler));
    }
    FC_TRY(fc_parallel_for(run, queries->n_rows, 1 + (1 << 16) / (lists->longest + 1), finish_lists,
                           &(finishing){&l, space}));
    fc_prepared_free(run, &rows);
    fc_prepared_free(run, &others);
    FC_FREE_ALL(run, l.ends, l.by_row);
    return FC_OK;
}
