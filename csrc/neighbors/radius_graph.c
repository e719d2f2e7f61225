/* The graph of all pairs within a radius. With an index, one search counts, and a second fills
 * exactly that room. */
#include "neighbors/edges.h"
#include "neighbors/queries.h"
#include "spaces/pairs.h"

enum { BATCH = 64 };

typedef struct {
    fc_edge_lists *lists;
    const fc_index *index;
    const fc_space *queries;
    fc_graph *graph;
} graph_job;

static uint32_t without_itself(const fc_batch *batch, uint32_t slot, int64_t block, uint32_t near) {
    return block == batch->block ? near & ~((uint32_t)1 << slot) : near;
}

static void count_near(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                       const uint32_t *near) {
    (void)context;
    FC_FOR_EACH_BIT(slot, queries) {
        batch->tallies[slot] += fc_count_bits(without_itself(batch, slot, block, near[slot]));
    }
}

static fc_status write_counts(void *context, fc_batch *batch) {
    graph_job *job = context;
    int64_t total = 0;
    FC_FOR_EACH_BIT(slot, batch->members) {
        total += job->graph->indptr[batch->rows[slot] + 1] = batch->tallies[slot];
    }
    return fc_count_edges(job->lists, total);
}

static void list_near(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                      const uint32_t *near) {
    const graph_job *job = context;
    const int32_t *rows = job->index->rows + block * FC_BLOCK;
    FC_FOR_EACH_BIT(slot, queries) {
        int32_t *list = job->graph->indices + job->graph->indptr[batch->rows[slot]];
        FC_FOR_EACH_BIT(i, without_itself(batch, slot, block, near[slot])) {
            list[batch->tallies[slot]++] = rows[i];
        }
    }
}

static void measure_list(const graph_job *job, int32_t row) {
    const fc_graph *graph = job->graph;
    const fc_space *space = job->index->space;
    int32_t same[BATCH];
    for (int64_t at = graph->indptr[row], count; at < graph->indptr[row + 1]; at += count) {
        count = FC_MIN(BATCH, graph->indptr[row + 1] - at);
        for (int64_t i = 0; i < count; i++)
            same[i] = row;
        fc_measure_pairs(job->lists->run, job->queries, same, space, graph->indices + at, count,
                         graph->data + at);
        for (int64_t i = at; i < at + count; i++)
            graph->data[i] = fc_finish(space, graph->data[i]);
    }
}

static fc_status finish_lists(void *context, fc_batch *batch) {
    const graph_job *job = context;
    FC_FOR_EACH_BIT(slot, batch->members) {
        fc_sort_edges(job->lists, batch->rows[slot], batch->worker);
        if (job->graph->data)
            measure_list(job, batch->rows[slot]);
        if (batch->tallies[slot] > 256)
            FC_TRY(fc_check(job->lists->run));
    }
    return FC_OK;
}

static fc_status edges_by_index(fc_edge_lists *lists, const fc_space *queries,
                                const fc_space *space, double radius, fc_method method) {
    fc_run *run = lists->run;
    const fc_rows asking = fc_all_rows(queries), *others = queries == space ? NULL : &asking;
    fc_index index;
    graph_job job = {lists, &index, queries, lists->graph};
    FC_TRY(fc_index_build(run, &index, fc_all_rows(space), asking, radius, method));
    lists->bytes_left = fc_bytes_left(run);
    FC_TRY(fc_search(run, "counting neighbours", &index, others,
                     &(fc_visitor){&job, .meet = count_near, .finish = write_counts}));
    FC_TRY(fc_allocate_edges(lists));
    FC_TRY(fc_search(run, "listing neighbours", &index, others,
                     &(fc_visitor){&job, .meet = list_near, .finish = finish_lists}));
    fc_index_free(run, &index);
    return FC_OK;
}

fc_status fc_radius_graph(fc_run *run, const fc_space *queries, const fc_space *space,
                          double radius, bool with_distances, fc_method method, fc_graph *graph) {
    fc_edge_lists lists = {
        .run = run, .graph = graph, .with_distances = with_distances, .n_columns = space->n_rows};
    const fc_search_shape shape = {fc_all_rows(space), fc_all_rows(queries), 0,
                                   fc_reduced_limit(space, radius), false};
    fc_frame frame;
    *graph = (fc_graph){.n_rows = queries->n_rows};
    FC_NEW_ZEROED(run, graph->indptr, graph->n_rows + 1);
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    FC_TRY(!queries->n_rows || !space->n_rows ? fc_allocate_edges(&lists)
           : frame.origin ? fc_edges_by_join(&lists, &frame, queries, space, shape.limit)
                          : edges_by_index(&lists, queries, space, radius, method));
    FC_FREE_ALL(run, lists.scratch, frame.origin);
    return FC_OK;
}
