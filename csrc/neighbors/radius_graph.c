/* The graph of all pairs within a radius. With an index, one search counts, and a second fills
 * exactly that room. The queries of a batch share most of their neighbours, so these are sorted
 * once for all of them, and then dealt out. */
#include "base/pages.h"
#include "neighbors/edges.h"
#include "neighbors/methods.h"
#include "neighbors/queries.h"
#include "spaces/pairs.h"

enum { BATCH = 256 };

/* The rows that one worker's batch has met. */
typedef struct {
    _Alignas(64) int64_t count;
    int32_t *rows, *spare;
    uint32_t *slots; /* by row: those that it is near */
} meeting;

typedef struct {
    fc_edge_lists *lists;
    const fc_index *index;
    const fc_space *queries;
    fc_graph *graph;
    meeting *met; /* by worker */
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

/* Swaps the corners of ever smaller squares. */
FC_INLINE void transpose_bits(uint32_t lines[FC_BLOCK]) {
    FC_UNROLL for (int step = 4; step >= 0; step--) {
        const int side = 1 << step;
        const uint32_t low = UINT32_MAX / ((1u << side) + 1);
        for (int first = 0; first < FC_BLOCK; first += 2 * side)
            for (int i = first; i < first + side; i++) {
                const uint32_t differing = (lines[i] >> side ^ lines[i + side]) & low;
                lines[i] ^= differing << side;
                lines[i + side] ^= differing;
            }
    }
}

static int32_t *list_of(const graph_job *job, const fc_batch *batch, uint32_t slot) {
    return job->graph->indices + job->graph->indptr[batch->rows[slot]];
}

/* For FC_LISTS, where each query is a batch of its own. */
static void list_near(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                      const uint32_t *near) {
    const graph_job *job = context;
    const uint32_t slot = (uint32_t)fc_lowest_bit(queries);
    int32_t *list = list_of(job, batch, slot);
    FC_FOR_EACH_BIT(i, without_itself(batch, slot, block, near[slot])) {
        list[batch->tallies[slot]++] = job->index->rows[block * FC_BLOCK + i];
    }
}

static void note_near(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                      const uint32_t *near) {
    const graph_job *job = context;
    const int32_t *rows = job->index->rows + block * FC_BLOCK;
    meeting met = job->met[batch->worker];
    uint32_t slots[FC_BLOCK] = {0}, any = 0;
    FC_FOR_EACH_BIT(slot, queries) {
        any |= slots[slot] = without_itself(batch, slot, block, near[slot]);
    }
    transpose_bits(slots);
    FC_FOR_EACH_BIT(i, any) {
        met.rows[met.count++] = rows[i];
        met.slots[rows[i]] = slots[i];
    }
    job->met[batch->worker].count = met.count;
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
        FC_KERNEL(job->lists->run->isa, fc_finish_all)(space, graph->data + at, count);
    }
}

static fc_status finish_lists(void *context, fc_batch *batch) {
    const graph_job *job = context;
    const fc_graph *graph = job->graph;
    const meeting met = job->met[batch->worker];
    int32_t *ends[FC_BLOCK];
    job->met[batch->worker].count = 0;
    fc_sort_edges(job->lists, met.rows, met.count, met.spare);
    FC_FOR_EACH_BIT(slot, batch->members) {
        ends[slot] = list_of(job, batch, slot);
        fc_sort_edges(job->lists, ends[slot], batch->tallies[slot], met.spare);
        FC_PREFETCH(ends[slot]);
        if (graph->data)
            FC_PREFETCH(graph->data + graph->indptr[batch->rows[slot]]);
    }
    for (int64_t i = 0; i < met.count; i++) {
        const int32_t row = met.rows[i];
        FC_FOR_EACH_BIT(slot, met.slots[row]) { *ends[slot]++ = row; }
        if (i % 65536 == 65535)
            FC_TRY(fc_check(job->lists->run));
    }
    FC_FOR_EACH_BIT(slot, graph->data ? batch->members : 0) {
        measure_list(job, batch->rows[slot]);
        if (met.count + batch->tallies[slot] > 1024)
            FC_TRY(fc_check(job->lists->run));
    }
    return FC_OK;
}

static fc_status list_edges(graph_job *job, const fc_rows *queries) {
    fc_run *run = job->lists->run;
    const int64_t n = job->lists->n_columns, workers = fc_workers(run);
    const int64_t room = FC_MIN(n, FC_BLOCK * job->lists->longest);
    int32_t *rows;
    uint32_t *slots;
    FC_NEW(run, job->met, workers);
    FC_NEW(run, rows, workers * 2 * room);
    FC_NEW(run, slots, workers * n);
    for (int64_t w = 0; w < workers; w++)
        job->met[w] = (meeting){0, rows + 2 * w * room, rows + (2 * w + 1) * room, slots + w * n};
    FC_TRY(
        fc_search(run, "listing neighbours", job->index, queries,
                  &(fc_visitor){job, .meet = job->index->method == FC_LISTS ? list_near : note_near,
                                .finish = finish_lists}));
    FC_FREE_ALL(run, job->met, rows, slots);
    return FC_OK;
}

static fc_status edges_by_index(fc_edge_lists *lists, const fc_space *queries,
                                const fc_space *space, double radius, fc_method method) {
    fc_run *run = lists->run;
    const fc_rows asking = fc_all_rows(queries), *others = queries == space ? NULL : &asking;
    fc_index index;
    graph_job job = {lists, &index, queries, lists->graph, NULL};
    FC_TRY(fc_index_build(run, &index, fc_all_rows(space), asking, radius, method));
    lists->bytes_left = fc_bytes_left(run);
    FC_TRY(fc_search(run, "counting neighbours", &index, others,
                     &(fc_visitor){&job, .meet = count_near, .finish = write_counts}));
    FC_TRY(fc_allocate_edges(lists));
    FC_TRY(list_edges(&job, others));
    fc_index_free(run, &index);
    return FC_OK;
}

fc_status fc_radius_graph(fc_run *run, const fc_space *queries, const fc_space *space,
                          double radius, bool with_distances, fc_method method, fc_graph *graph) {
    fc_edge_lists lists = {
        .run = run, .graph = graph, .with_distances = with_distances, .n_columns = space->n_rows};
    const fc_search_shape shape = {fc_all_rows(space), fc_all_rows(queries), 0,
                                   fc_reduced_limit(space, radius), .counts = false};
    fc_frame frame;
    *graph = (fc_graph){.n_rows = queries->n_rows};
    FC_NEW_ZEROED(run, graph->indptr, graph->n_rows + 1);
    FC_TOUCH(run, graph->indptr, graph->n_rows + 1);
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    FC_TRY(!queries->n_rows || !space->n_rows ? fc_allocate_edges(&lists)
           : frame.origin ? fc_edges_by_join(&lists, &frame, queries, space, shape.limit)
                          : edges_by_index(&lists, queries, space, radius, method));
    FC_FREE_ALL(run, lists.scratch, frame.origin);
    return FC_OK;
}
