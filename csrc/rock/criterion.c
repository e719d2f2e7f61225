/* The links inside clusters, without counting any link: a row with c neighbours in a cluster is a
 * common neighbour of c (c - 1) / 2 of its pairs. O(edges), in whole numbers. */
#include "rock/rock.h"

typedef struct {
    const fc_graph *graph;
    const int32_t *labels;
    int64_t *counts, *pairs; /* by worker, then label + 1 */
    int64_t stride;
} pair_count;

static fc_status count_pairs(void *context, int64_t begin, int64_t end, int worker) {
    const pair_count *job = context;
    const int32_t *labels = job->labels;
    int64_t *counts = job->counts + worker * job->stride + 1;
    int64_t *pairs = job->pairs + worker * job->stride + 1;
    for (int64_t row = begin; row < end; row++) {
        const int32_t *first = job->graph->indices + job->graph->indptr[row];
        const int32_t *last = job->graph->indices + job->graph->indptr[row + 1];
        /* Most neighbours share the row's cluster, and are counted in a register. */
        int32_t own = labels[row];
        int64_t n_own = 0;
        for (const int32_t *other = first; other < last; other++)
            n_own += labels[*other] == own;
        pairs[own] += n_own * (n_own - 1) / 2;
        if (last - first - n_own < 2)
            continue;
        for (const int32_t *other = first; other < last; other++)
            if (labels[*other] != own)
                pairs[labels[*other]] += counts[labels[*other]]++;
        if (job->stride < last - first)
            for (int64_t label = -1; label < job->stride - 1; label++)
                counts[label] = 0;
        else
            for (const int32_t *other = first; other < last; other++)
                counts[labels[*other]] = 0;
    }
    return FC_OK;
}

fc_status fc_rock_links_inside(fc_run *run, const fc_graph *graph, const int32_t *labels, int32_t k,
                               double *inside) {
    pair_count job = {graph, labels, NULL, NULL, fc_round_up((int64_t)k + 1, 16)};
    FC_NEW_ZEROED(run, job.counts, job.stride * fc_workers(run));
    FC_NEW_ZEROED(run, job.pairs, job.stride * fc_workers(run));
    FC_TRY(fc_parallel_for(run, graph->n_rows, 128, count_pairs, &job));
    for (int32_t label = 0; label < k; label++) {
        int64_t total = 0;
        for (int worker = 0; worker < fc_workers(run); worker++)
            total += job.pairs[worker * job.stride + label + 1];
        inside[label] = (double)total;
    }
    FC_FREE_ALL(run, job.counts, job.pairs);
    return FC_OK;
}
