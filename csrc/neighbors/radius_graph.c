/* The graph of all pairs within a radius: one search counts, and a second fills exactly that room.
 */
#include <string.h>

#include "neighbors/queries.h"

/* Counting stops at this many budgets, where the exact figure no longer helps. */
enum { HOPELESS = 4, SHORT_LIST = 24 };

typedef struct {
    fc_run *run;
    const fc_index *index;
    const fc_space *queries;
    fc_graph *graph;
    _Atomic int64_t n_edges;
    int64_t edge_bytes, bytes_left, longest;
    int32_t *scratch;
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
    const double bytes =
        (double)(total + atomic_fetch_add(&job->n_edges, total)) * (double)job->edge_bytes;
    return bytes > HOPELESS * (double)job->bytes_left ? fc_require(job->run, bytes) : FC_OK;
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

static void sort_list(int32_t *list, int64_t n, int64_t n_rows, int32_t *scratch) {
    if (n <= SHORT_LIST) {
        memcpy(scratch, list, n * sizeof *list);
        for (int64_t i = 0; i < n; i++) {
            int32_t rank = 0;
            for (int64_t j = 0; j < n; j++)
                rank += scratch[j] < scratch[i];
            list[rank] = scratch[i];
        }
        return;
    }
    int32_t *from = list, *to = scratch;
    for (int shift = 0; (n_rows - 1) >> shift; shift += 7) {
        int32_t starts[129] = {0}, *swap = from;
        for (int64_t i = 0; i < n; i++)
            starts[(from[i] >> shift & 127) + 1]++;
        for (int digit = 0; digit < 128; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < n; i++)
            to[starts[from[i] >> shift & 127]++] = from[i];
        from = to;
        to = swap;
    }
    memmove(list, from, n * sizeof *list);
}

static fc_status finish_lists(void *context, fc_batch *batch) {
    const graph_job *job = context;
    const fc_graph *graph = job->graph;
    const fc_space *space = job->index->space;
    FC_FOR_EACH_BIT(slot, batch->members) {
        const int32_t row = batch->rows[slot];
        const int64_t begin = graph->indptr[row], end = graph->indptr[row + 1];
        int64_t rising = begin + 1;
        while (rising < end && graph->indices[rising - 1] < graph->indices[rising])
            rising++;
        if (rising < end)
            sort_list(graph->indices + begin, end - begin, space->n_rows,
                      job->scratch + batch->worker * job->longest);
        for (int64_t at = begin; graph->data && at < end; at++)
            graph->data[at] = fc_distance(job->queries, row, space, graph->indices[at]);
        if (end - begin > 256)
            FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_radius_graph(fc_run *run, const fc_space *queries, const fc_space *space,
                          double radius, bool with_distances, fc_method method, fc_graph *graph) {
    const fc_rows asking = fc_all_rows(queries), *others = queries == space ? NULL : &asking;
    fc_index index;
    graph_job job = {.run = run,
                     .index = &index,
                     .queries = queries,
                     .graph = graph,
                     .edge_bytes = with_distances ? 12 : 4};
    *graph = (fc_graph){.n_rows = queries->n_rows};
    FC_NEW_ZEROED(run, graph->indptr, graph->n_rows + 1);
    if (!queries->n_rows || !space->n_rows) {
        FC_NEW(run, graph->indices, 0);
        if (with_distances)
            FC_NEW(run, graph->data, 0);
        return FC_OK;
    }
    FC_TRY(fc_index_build(run, &index, fc_all_rows(space), asking, radius, method));
    job.bytes_left = fc_bytes_left(run);
    FC_TRY(fc_search(run, "counting neighbours", &index, others,
                     &(fc_visitor){&job, .meet = count_near, .finish = write_counts}));
    for (int64_t row = 0; row < graph->n_rows; row++) {
        job.longest = FC_MAX(job.longest, fc_round_up(graph->indptr[row + 1], 16));
        graph->indptr[row + 1] += graph->indptr[row];
    }
    const int64_t n_edges = graph->indptr[graph->n_rows];
    FC_TRY(fc_require(run, (double)n_edges * (double)job.edge_bytes));
    FC_NEW(run, graph->indices, n_edges);
    if (with_distances)
        FC_NEW(run, graph->data, n_edges);
    FC_NEW(run, job.scratch, job.longest * fc_workers(run));
    FC_TRY(fc_search(run, "listing neighbours", &index, others,
                     &(fc_visitor){&job, .meet = list_near, .finish = finish_lists}));
    fc_free(run, job.scratch);
    fc_index_free(run, &index);
    return FC_OK;
}
