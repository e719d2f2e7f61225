/* Counts a sparse component's links from its neighbour lists, as the paper does: each path of two
 * steps adds one, in O(n * mean degree * greatest degree). Memory follows the linked pairs. */
#include "base/sort_rows.h"
#include "rock/links.h"

typedef struct {
    fc_run *run;
    const rock_component *component;
    link_lists *lists;
    bool sorted;
    int64_t *indptr; /* the component's graph, by slot */
    int32_t *indices;
    int32_t *scratch; /* for each worker: counts, the slots reached, and room to sort them */
    int64_t stride;
} list_job;

static fc_status copy_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const list_job *job = context;
    const fc_graph *graph = job->component->graph;
    for (int64_t slot = begin; slot < end; slot++) {
        const int32_t *other = graph->indices + graph->indptr[job->component->rows[slot]];
        for (int64_t at = job->indptr[slot]; at < job->indptr[slot + 1]; at++)
            job->indices[at] = job->component->all->slot[*other++];
    }
    return FC_OK;
}

static fc_status count_rows(void *context, int64_t begin, int64_t end, int worker) {
    const list_job *job = context;
    const int64_t *indptr = job->indptr;
    const int32_t *indices = job->indices;
    int32_t *counts = job->scratch + 3 * worker * job->stride, *reached = counts + job->stride;
    for (int64_t slot = begin, unchecked = 0; slot < end; slot++) {
        int64_t length = 0;
        counts[slot] = 1; /* never new, so a row doesn't list itself */
        for (int64_t at = indptr[slot]; at < indptr[slot + 1]; at++) {
            const int32_t *other = indices + indptr[indices[at]];
            const int32_t *last = indices + indptr[indices[at] + 1];
            if ((unchecked += last - other) > 1 << 20) {
                FC_TRY(fc_check(job->run));
                unchecked = 0;
            }
            for (; other < last; other++) {
                int32_t linked = reached[length] = *other;
                length += counts[linked]++ == 0;
            }
        }
        counts[slot] = 0;
        if (job->sorted)
            FC_KERNEL(job->run->isa, fc_sort_rows)(reached, length, job->component->n_rows,
                                                   reached + job->stride);
        row_link *links =
            fc_arena_take(job->run, &job->lists->arenas[worker], length, sizeof *links);
        if (!links)
            return fc_failure(job->run);
        for (int64_t i = 0; i < length; i++) {
            links[i] = (row_link){reached[i], counts[reached[i]]};
            counts[reached[i]] = 0;
        }
        job->lists->of_slot[slot] = links;
        job->lists->lengths[slot] = (int32_t)length;
    }
    return FC_OK;
}

fc_status link_lists_count(fc_run *run, const rock_component *component, bool sorted,
                           link_lists *lists) {
    const int64_t m = component->n_rows;
    list_job job = {run, component, lists, sorted, .stride = fc_round_up(m + 1, 16)};
    lists->n_arenas = fc_workers(run);
    FC_NEW_ZEROED(run, lists->arenas, lists->n_arenas);
    FC_NEW(run, lists->of_slot, m);
    FC_NEW(run, lists->lengths, m);
    FC_NEW_ZEROED(run, job.scratch, 3 * job.stride * fc_workers(run));
    FC_NEW(run, job.indptr, m + 1);
    job.indptr[0] = 0;
    for (int64_t slot = 0; slot < m; slot++)
        job.indptr[slot + 1] =
            job.indptr[slot] + rock_degree(component->graph, component->rows[slot]);
    FC_NEW(run, job.indices, job.indptr[m]);
    FC_TRY(fc_parallel_for(run, m, 512, copy_rows, &job));
    FC_TRY(fc_parallel_for(run, m, 64, count_rows, &job));
    FC_FREE_ALL(run, job.scratch, job.indptr, job.indices);
    return FC_OK;
}

void link_lists_free(fc_run *run, link_lists *lists) {
    fc_arenas_free(run, lists->arenas, lists->n_arenas);
    FC_FREE_ALL(run, lists->of_slot, lists->lengths);
}
