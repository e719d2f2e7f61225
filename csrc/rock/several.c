/* See several.h. Each result is that of a call of its own, whichever thread makes it. */
#include "rock/several.h"

#include "neighbors/set_join.h"

typedef struct {
    fc_run *run;
    const fc_sets *sets;
    const double *thetas;
    fc_graph *graphs;
    fc_rock_merging *mergings;
} several;

static fc_status find_graph(void *context, int64_t at, int64_t end, int worker) {
    (void)end, (void)worker;
    const several *job = context;
    const fc_set_limit limit = {job->thetas[at], false};
    fc_set_index *index;
    FC_TRY(fc_set_index_build(job->run, job->sets, limit, FC_JOIN_AUTO, &index));
    FC_TRY(fc_set_graph(job->run, index, job->sets, true, job->graphs + at));
    fc_set_index_free(job->run, index);
    return FC_OK;
}

fc_status fc_rock_graphs(fc_run *run, const fc_sets *sets, const double *thetas, int64_t count,
                         fc_graph *graphs) {
    several job = {run, sets, thetas, graphs, NULL};
    if (count == 1) /* a loop inside a task would be serial */
        return find_graph(&job, 0, 1, 0);
    return fc_parallel_stage(run, "finding neighbours", count, 1, find_graph, &job);
}

static fc_status merge_graph(void *context, int64_t at, int64_t end, int worker) {
    (void)end, (void)worker;
    const several *job = context;
    fc_rock_merging *own = job->mergings + at;
    return fc_rock_merge(job->run, &own->graph, &own->options, own->merges, &own->n_merges);
}

fc_status fc_rock_merge_each(fc_run *run, fc_rock_merging *mergings, int64_t count) {
    several job = {.run = run, .mergings = mergings};
    if (count <= 1)
        return count ? merge_graph(&job, 0, 1, 0) : FC_OK;
    FC_TRY(fc_stage(run, "merging", count * mergings->graph.n_rows));
    return fc_parallel_for(run, count, 1, merge_graph, &job);
}
