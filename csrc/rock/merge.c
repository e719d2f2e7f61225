/* ROCK's merging (Guha, Rastogi and Shim, 1999): always the pair with the highest goodness.
 *
 * Within a component a heap holds each cluster's best older partner, checked only when it comes to
 * the top. Goodness isn't reducible, so nothing is merged out of turn. The components' sequences
 * are then interleaved by their next merges, which is the order that one global heap would give.
 * Ties: the component with the earliest row, then the pair whose newer cluster is oldest, then the
 * newest partner. */
#include <math.h>

#include "base/heap.h"
#include "rock/clusters.h"

enum { REPORT_EVERY = 16 };

typedef struct {
    double goodness;
    int32_t older, newer, size;
    int32_t id; /* of the result, among all components */
} local_merge;

typedef struct {
    fc_run *run;
    const fc_rock_options *options;
    rock_components components;
    double *excess;
    local_merge *merges; /* each component's, from its place in components.starts */
    int32_t *n_merges;   /* by component */
    int32_t *weed_after; /* by component; NULL for no weeding */
} merge_job;

typedef struct {
    rock_clusters clusters;
    rock_store *store;
    rock_choice *choices;
    fc_heap heap;
} merging;

static fc_status choose_first(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const merging *state = context;
    for (int32_t row = (int32_t)begin; row < end; row++)
        state->choices[row] = state->clusters.sizes[row] ? state->store->best(state->store, row)
                                                         : (rock_choice){0, -1};
    return FC_OK;
}

static void rank_cluster(merging *state, int32_t cluster, rock_choice choice) {
    state->choices[cluster] = choice;
    if (choice.goodness > 0)
        fc_heap_set(&state->heap, cluster, -choice.goodness);
    else
        fc_heap_remove(&state->heap, cluster);
}

static void retire(merging *state, int32_t cluster) {
    state->clusters.sizes[cluster] = 0;
    fc_heap_remove(&state->heap, cluster);
}

static void weed(merging *state, int32_t n_clusters, int32_t below) {
    for (int32_t cluster = 0; cluster < n_clusters; cluster++)
        if (state->clusters.sizes[cluster] && state->clusters.sizes[cluster] < below) {
            retire(state, cluster);
            state->store->drop(state->store, cluster);
        }
}

static fc_status merge_greedily(const merge_job *job, const rock_component *component,
                                merging *state) {
    const int32_t m = component->n_rows;
    int32_t *sizes = state->clusters.sizes, count = 0, reported = 0;
    int32_t weed_after = job->weed_after ? job->weed_after[component->number] : -1;
    local_merge *merges = job->merges + job->components.starts[component->number];
    for (int64_t turn = 1; state->heap.size; turn++) {
        if (turn % REPORT_EVERY == 0) {
            FC_TRY(fc_advance(job->run, count - reported));
            reported = count;
        }
        if (count == weed_after) {
            weed(state, m + count, job->options->weed_below);
            weed_after = -1;
            continue;
        }
        int32_t newer = state->heap.entries[0].id, older = state->choices[newer].partner;
        if (!sizes[older]) {
            rank_cluster(state, newer, state->store->best(state->store, newer));
            continue;
        }
        int32_t merged = m + count;
        sizes[merged] = sizes[newer] + sizes[older];
        merges[count++] =
            (local_merge){state->choices[newer].goodness, older, newer, sizes[merged], 0};
        retire(state, newer);
        retire(state, older);
        FC_TRY(state->store->merge(state->store, newer, older, merged));
        rank_cluster(state, merged, state->store->best(state->store, merged));
    }
    job->n_merges[component->number] = count;
    return fc_advance(job->run, m - reported);
}

static fc_status merge_component(void *context, const rock_component *component, int worker) {
    (void)worker;
    const merge_job *job = context;
    fc_run *run = job->run;
    const int32_t m = component->n_rows;
    merging state = {.clusters = {run, component, NULL, job->excess}};
    FC_NEW_ZEROED(run, state.clusters.sizes, 2 * m);
    FC_NEW(run, state.choices, 2 * m);
    FC_TRY(fc_heap_init(run, &state.heap, 2 * m));
    for (int32_t slot = 0; slot < m; slot++)
        state.clusters.sizes[slot] = job->options->merging[component->rows[slot]] != 0;
    FC_TRY((component->uses_table ? rock_table_store : rock_list_store)(&state.clusters,
                                                                        &state.store));
    FC_TRY(fc_parallel_for(run, m, 256, choose_first, &state));
    for (int32_t row = 0; row < m; row++)
        rank_cluster(&state, row, state.choices[row]);
    FC_TRY(merge_greedily(job, component, &state));
    state.store->close(state.store);
    fc_heap_free(run, &state.heap);
    FC_FREE_ALL(run, state.choices, state.clusters.sizes);
    return FC_OK;
}

/* Writes the first `most` merges of the whole sequence, and how many each component gave. */
static fc_status interleave(const merge_job *job, int64_t most, int32_t *taken, double *out,
                            int64_t *n_out) {
    const rock_components *all = &job->components;
    const int32_t n = all->starts[all->count];
    fc_heap heap;
    FC_TRY(fc_heap_init(job->run, &heap, all->count));
    for (int32_t c = 0; c < all->count; c++) {
        taken[c] = 0;
        if (job->n_merges[c])
            fc_heap_set(&heap, c, -job->merges[all->starts[c]].goodness);
    }
    for (*n_out = 0; heap.size && *n_out < most; ++*n_out, out += 4) {
        int32_t c = heap.entries[0].id, m = all->starts[c + 1] - all->starts[c];
        const int32_t *rows = all->rows + all->starts[c];
        local_merge *merges = job->merges + all->starts[c], *next = &merges[taken[c]++];
        next->id = n + (int32_t)*n_out;
        out[0] = next->older < m ? rows[next->older] : merges[next->older - m].id;
        out[1] = next->newer < m ? rows[next->newer] : merges[next->newer - m].id;
        out[2] = next->goodness;
        out[3] = next->size;
        if (taken[c] < job->n_merges[c])
            fc_heap_set(&heap, c, -next[1].goodness);
        else
            fc_heap_remove(&heap, c);
        if (*n_out % 4096 == 0)
            FC_TRY(fc_check(job->run));
    }
    fc_heap_free(job->run, &heap);
    return FC_OK;
}

fc_status fc_rock_merge(fc_run *run, const fc_graph *graph, const fc_rock_options *options,
                        double *merges, int64_t *n_merges) {
    merge_job job = {.run = run, .options = options};
    const rock_components *all = &job.components;
    int32_t *taken, largest = 0;
    FC_TRY(rock_components_find(run, graph, &job.components));
    for (int32_t c = 0; c < all->count; c++)
        largest = FC_MAX(largest, all->starts[c + 1] - all->starts[c]);
    FC_NEW_ZEROED(run, job.excess, largest + 1);
    FC_NEW(run, job.merges, graph->n_rows);
    FC_NEW_ZEROED(run, job.n_merges, all->count);
    FC_NEW(run, taken, all->count);
    for (int32_t size = 2; size <= largest; size++)
        job.excess[size] = size * expm1(2 * options->f * log(size));
    FC_TRY(
        rock_solve_components(run, "merging", graph, all, options->method, merge_component, &job));
    if (options->weed_after >= 0) {
        /* Only the whole sequence tells how far each component has come at that point. */
        FC_TRY(interleave(&job, options->weed_after, taken, merges, n_merges));
        job.weed_after = taken;
        FC_TRY(rock_solve_components(run, "merging after weeding", graph, all, options->method,
                                     merge_component, &job));
    }
    FC_TRY(interleave(&job, graph->n_rows, taken, merges, n_merges));
    rock_components_free(run, &job.components);
    FC_FREE_ALL(run, job.excess, job.merges, job.n_merges, taken);
    return FC_OK;
}
