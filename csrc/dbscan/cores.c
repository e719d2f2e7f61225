/* Finds each query's nearest core row: by the join where the probe prefers it, else by an index. */
#include "dbscan/cores.h"

#include "dbscan/steps.h"
#include "spaces/copies.h"

enum { LONG_LIST = 16 };

fc_status fc_cores_build(fc_run *run, fc_cores *cores, const fc_space *space, fc_rows queries,
                         double eps, fc_method method) {
    fc_targets *targets = &cores->targets;
    *cores = (fc_cores){.method = method};
    FC_TRY(fc_targets_plan(run, targets, space, queries, 1, eps, &cores->method));
    if (queries.count > FC_BLOCK && fc_can(space, FC_HAS_SET_JOIN) && method == FC_ANY_METHOD)
        FC_TRY(fc_sets_are_crowded(run, eps, targets->rows, &cores->crowded));
    return targets->frame.origin
               ? FC_OK
               : fc_index_build(run, &targets->index, targets->rows, queries, eps, cores->method);
}

/* The join orders ties by row number, so it settles only the queries whose k nearest aren't all
 * equally near. `open` becomes the others, in the room of `tied`. */
static fc_status settle_by_join(fc_run *run, const fc_targets *targets, int64_t k, fc_rows *open,
                                int32_t *tied, int32_t *nearest) {
    const fc_rows queries = *open;
    const fc_space *space = targets->rows.space;
    fc_prepared asking;
    fc_ranked lists = {.k = k};
    double *limits;
    FC_TRY(fc_prepare(run, &targets->frame, queries, targets->rows.count, &asking));
    FC_NEW(run, lists.distances, k * queries.count);
    FC_NEW(run, lists.rows, k * queries.count);
    FC_NEW(run, limits, queries.count);
    const double limit = fc_reduced_limit(space, targets->radius);
    for (int64_t i = 0; i < queries.count; i++)
        limits[i] = limit;
    const fc_top_k_search search = {&targets->prepared, &asking, .limits = limits,
                                    .stage = "finding the nearest"};
    FC_TRY(fc_top_k(run, &search, lists));
    *open = (fc_rows){queries.space, tied, 0};
    for (int64_t i = 0; i < queries.count; i++) {
        const double *distances = lists.distances + i * k;
        const int32_t *rows = lists.rows + i * k, query = fc_row_at(queries, i);
        int32_t best = distances[0] <= targets->radius ? rows[0] : -1;
        int64_t at = 1;
        for (; best >= 0 && at < k && distances[at] == distances[0]; at++)
            best = fc_row_precedes(space, rows[at], best) ? rows[at] : best;
        nearest[query] = best;
        if (at == k)
            tied[open->count++] = query;
    }
    fc_prepared_free(run, &asking);
    FC_FREE_ALL(run, lists.distances, lists.rows, limits);
    return FC_OK;
}

fc_status fc_search_cores(fc_run *run, const fc_space *queries, const fc_cores *cores,
                          int32_t *nearest) {
    const fc_targets *targets = &cores->targets;
    fc_rows open = fc_all_rows(queries);
    if (cores->crowded)
        return fc_nearest_crowded_sets(run, &targets->index, open, targets->rows, nearest);
    if (!targets->frame.origin || !open.count)
        return fc_nearest_indexed(run, open, &targets->index, nearest);
    int32_t *tied;
    FC_NEW(run, tied, open.count);
    FC_TRY(settle_by_join(run, targets, 2, &open, tied, nearest));
    if (open.count)
        FC_TRY(settle_by_join(run, targets, LONG_LIST, &open, tied, nearest));
    if (open.count) {
        fc_index index;
        FC_TRY(fc_index_build(run, &index, targets->rows, open, targets->radius, cores->method));
        FC_TRY(fc_nearest_indexed(run, open, &index, nearest));
        fc_index_free(run, &index);
    }
    fc_free(run, tied);
    return FC_OK;
}
