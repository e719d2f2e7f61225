/* All links as one graph: each component's are listed by row, then laid end to end. */
#include "rock/links.h"

typedef struct {
    fc_run *run;
    fc_graph *links;
    int32_t *counts;
    fc_arena *arenas;
    row_link **of_row;
} link_export;

static fc_status keep_row(const link_export *job, const rock_component *component, int32_t slot,
                          const row_link *links, int64_t length, int worker) {
    int32_t row = component->rows[slot];
    row_link *kept = fc_arena_take(job->run, &job->arenas[worker], length, sizeof *kept);
    if (!kept)
        return fc_failure(job->run);
    for (int64_t i = 0; i < length; i++)
        kept[i] = (row_link){component->rows[links[i].other], links[i].count};
    job->of_row[row] = kept;
    job->links->indptr[row + 1] = length;
    return fc_advance(job->run, 1);
}

static fc_status export_component(void *context, const rock_component *component, int worker) {
    const link_export *job = context;
    const int32_t m = component->n_rows;
    if (!component->uses_table) {
        link_lists lists;
        FC_TRY(link_lists_count(job->run, component, true, &lists));
        for (int32_t slot = 0; slot < m; slot++)
            FC_TRY(
                keep_row(job, component, slot, lists.of_slot[slot], lists.lengths[slot], worker));
        link_lists_free(job->run, &lists);
        return FC_OK;
    }
    link_table table;
    row_link *links;
    FC_TRY(link_table_count(job->run, component, &table));
    FC_NEW(job->run, links, m);
    for (int32_t slot = 0; slot < m; slot++) {
        int64_t length = 0;
        for (int32_t other = 0; other < m; other++) {
            links[length] = (row_link){other, table.counts[slot * table.side + other]};
            length += (links[length].count != 0) & (other != slot);
        }
        FC_TRY(keep_row(job, component, slot, links, length, worker));
    }
    FC_FREE_ALL(job->run, links, table.counts);
    return FC_OK;
}

static fc_status lay_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const link_export *job = context;
    for (int64_t row = begin; row < end; row++) {
        const row_link *link = job->of_row[row];
        for (int64_t at = job->links->indptr[row]; at < job->links->indptr[row + 1]; at++, link++) {
            job->links->indices[at] = link->other;
            job->counts[at] = link->count;
        }
    }
    return FC_OK;
}

fc_status fc_rock_links(fc_run *run, const fc_graph *graph, fc_link_method method, fc_graph *links,
                        int32_t **counts) {
    const int64_t n = graph->n_rows;
    link_export job = {.run = run, .links = links};
    rock_components components;
    *links = (fc_graph){.n_rows = n};
    FC_NEW_ZEROED(run, links->indptr, n + 1);
    FC_NEW_ZEROED(run, job.of_row, n);
    FC_NEW_ZEROED(run, job.arenas, fc_workers(run));
    FC_TRY(rock_components_find(run, graph, &components));
    FC_TRY(rock_solve_components(run, "counting links", graph, &components, method,
                                 export_component, &job));
    rock_components_free(run, &components);
    for (int64_t row = 0; row < n; row++)
        links->indptr[row + 1] += links->indptr[row];
    FC_NEW(run, links->indices, links->indptr[n]);
    FC_NEW(run, job.counts, links->indptr[n]);
    FC_TRY(fc_parallel_for(run, n, 128, lay_rows, &job));
    fc_arenas_free(run, job.arenas, fc_workers(run));
    fc_free(run, job.of_row);
    *counts = job.counts;
    return FC_OK;
}
