/* The set join stored as a graph. Bit planes are quicker to ask twice, first for the counts, than
 * their lists are to keep and copy. The inverted index is asked once. */
#include <string.h>

#include "base/arena.h"
#include "neighbors/set_index.h"

typedef struct {
    fc_run *run;
    fc_graph *graph;
    bool same_rows;
    fc_arena *arenas;
    int32_t **kept; /* by query; NULL when the join is asked twice */
} collector;

/* Where the query stands in its own list, or `count`. */
static int64_t own_place(const collector *job, int64_t query, const int32_t *near, int64_t count) {
    int64_t low = 0, high = job->same_rows ? count : 0;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (near[middle] == query)
            return middle;
        low = near[middle] < query ? middle + 1 : low;
        high = near[middle] < query ? high : middle;
    }
    return count;
}

static void copy_without(int32_t *to, const int32_t *near, int64_t count, int64_t place) {
    memcpy(to, near, place * sizeof *near);
    if (place < count)
        memcpy(to + place, near + place + 1, (count - place - 1) * sizeof *near);
}

static fc_status count_list(void *context, int64_t query, const int32_t *near, int64_t count,
                            int worker) {
    const collector *job = context;
    int64_t place = own_place(job, query, near, count);
    job->graph->indptr[query + 1] = count - (place < count);
    if (job->kept) {
        job->kept[query] = fc_arena_take(job->run, &job->arenas[worker], count, sizeof *near);
        if (!job->kept[query])
            return fc_failure(job->run);
        copy_without(job->kept[query], near, count, place);
    }
    return FC_OK;
}

static fc_status store_list(void *context, int64_t query, const int32_t *near, int64_t count,
                            int worker) {
    (void)worker;
    const collector *job = context;
    copy_without(job->graph->indices + job->graph->indptr[query], near, count,
                 own_place(job, query, near, count));
    return FC_OK;
}

static fc_status store_kept(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const collector *job = context;
    const int64_t *indptr = job->graph->indptr;
    for (int64_t query = begin; query < end; query++)
        memcpy(job->graph->indices + indptr[query], job->kept[query],
               (indptr[query + 1] - indptr[query]) * sizeof(int32_t));
    return FC_OK;
}

fc_status fc_set_graph(fc_run *run, const fc_set_index *index, const fc_sets *queries,
                       bool same_rows, fc_graph *graph) {
    const int64_t n = queries->n_rows;
    collector job = {run, graph, same_rows, NULL, NULL};
    *graph = (fc_graph){.n_rows = n};
    FC_NEW_ZEROED(run, graph->indptr, n + 1);
    if (!index->uses_planes) {
        FC_NEW_ZEROED(run, job.arenas, fc_workers(run));
        FC_NEW(run, job.kept, n);
    }
    FC_TRY(fc_set_join(run, "finding neighbours", index, queries, NULL, n, count_list, &job));
    for (int64_t query = 0; query < n; query++)
        graph->indptr[query + 1] += graph->indptr[query];
    FC_NEW(run, graph->indices, graph->indptr[n]);
    if (!job.kept)
        return fc_set_join(run, "listing neighbours", index, queries, NULL, n, store_list, &job);
    FC_TRY(fc_parallel_for(run, n, 1024, store_kept, &job));
    fc_arenas_free(run, job.arenas, fc_workers(run));
    fc_free(run, job.kept);
    return FC_OK;
}
