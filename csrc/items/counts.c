/* How often each cluster has each item, with no clusters x items table: clusters are counted one at
 * a time into a line of items, and their lists are then turned round. O(items in the data). */
#include "base/arena.h"
#include "items/likelihood.h"

enum { PREFETCH_AHEAD = 8 };

typedef struct {
    int32_t item, count;
} item_count;

typedef struct {
    fc_run *run;
    const fc_sets *sets;
    int32_t *members, *starts; /* the rows, cluster after cluster */
    int32_t *scratch;          /* by worker: a count for each item, then the items met */
    int64_t stride;
    fc_arena *arenas;
    item_count **lists; /* by cluster; item -1 ends a list */
} counting;

static fc_status count_clusters(void *context, int64_t begin, int64_t end, int worker) {
    const counting *job = context;
    const fc_sets sets = *job->sets;
    int32_t *counts = job->scratch + 2 * worker * job->stride, *met = counts + job->stride;
    for (int64_t cluster = begin; cluster < end; cluster++) {
        int32_t n_met = 0, last = job->starts[cluster + 1];
        for (int32_t i = job->starts[cluster]; i < last; i++) {
            if (last - i > 2 * PREFETCH_AHEAD) {
                FC_PREFETCH(sets.indptr + job->members[i + 2 * PREFETCH_AHEAD]);
                FC_PREFETCH(sets.indices + sets.indptr[job->members[i + PREFETCH_AHEAD]]);
            }
            const int64_t *range = sets.indptr + job->members[i];
            for (int64_t at = range[0], stop = range[1]; at < stop; at++)
                if (counts[sets.indices[at]]++ == 0)
                    met[n_met++] = sets.indices[at];
            if (i % 4096 == 0)
                FC_TRY(fc_check(job->run));
        }
        item_count *list = fc_arena_take(job->run, &job->arenas[worker], n_met + 1, sizeof *list);
        if (!(job->lists[cluster] = list))
            return fc_failure(job->run);
        for (int32_t i = 0; i < n_met; i++) {
            list[i] = (item_count){met[i], counts[met[i]]};
            counts[met[i]] = 0;
        }
        list[n_met].item = -1;
    }
    return FC_OK;
}

/* Both counting sorts count two places up, so that filling through the next leaves the starts. */
fc_status fc_count_items(fc_run *run, const fc_sets *sets, const int32_t *labels, int32_t k,
                         fc_graph *counts) {
    counting job = {.run = run, .sets = sets, .stride = fc_round_up(sets->n_items, 16)};
    FC_NEW(run, job.members, sets->n_rows);
    FC_NEW_ZEROED(run, job.starts, (int64_t)k + 2);
    FC_NEW_ZEROED(run, job.scratch, 2 * job.stride * fc_workers(run));
    FC_NEW_ZEROED(run, job.arenas, fc_workers(run));
    FC_NEW(run, job.lists, k);
    for (int32_t row = 0; row < sets->n_rows; row++)
        job.starts[labels[row] + 2] += labels[row] >= 0;
    for (int32_t cluster = 0; cluster < k; cluster++)
        job.starts[cluster + 2] += job.starts[cluster + 1];
    for (int32_t row = 0; row < sets->n_rows; row++)
        if (labels[row] >= 0)
            job.members[job.starts[labels[row] + 1]++] = row;
    FC_TRY(fc_parallel_for(run, k, 1, count_clusters, &job));

    *counts = (fc_graph){.n_rows = sets->n_items};
    FC_NEW_ZEROED(run, counts->indptr, sets->n_items + 2);
    for (int32_t cluster = 0; cluster < k; cluster++)
        for (const item_count *entry = job.lists[cluster]; entry->item >= 0; entry++)
            counts->indptr[entry->item + 2]++;
    for (int64_t item = 0; item < sets->n_items; item++)
        counts->indptr[item + 2] += counts->indptr[item + 1];
    FC_NEW(run, counts->indices, counts->indptr[sets->n_items + 1]);
    FC_NEW(run, counts->data, counts->indptr[sets->n_items + 1]);
    for (int32_t cluster = 0; cluster < k; cluster++) {
        for (const item_count *entry = job.lists[cluster]; entry->item >= 0; entry++) {
            int64_t at = counts->indptr[entry->item + 1]++;
            counts->indices[at] = cluster;
            counts->data[at] = entry->count;
        }
        FC_TRY(fc_check(run));
    }
    fc_arenas_free(run, job.arenas, fc_workers(run));
    fc_free(run, job.members);
    fc_free(run, job.starts);
    fc_free(run, job.scratch);
    fc_free(run, job.lists);
    return FC_OK;
}
