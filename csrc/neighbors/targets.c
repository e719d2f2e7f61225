/* Builds targets, and finds the k nearest of them. Memory is linear, and ties go as in
 * k_nearest.c. */
#include "neighbors/targets.h"

#include "neighbors/k_nearest.h"

fc_status fc_targets_plan(fc_run *run, fc_targets *targets, const fc_space *space, fc_rows queries,
                          int64_t k, double radius, fc_method *method) {
    *targets = (fc_targets){.rows = fc_all_rows(space), .radius = radius};
    if (queries.count > FC_BLOCK) {
        int32_t *stand_ins;
        FC_TRY(fc_thin_copies(run, space, k, &targets->rows, &stand_ins));
        fc_free(run, stand_ins);
    }
    /* One more, since a query that stands in for others finds itself. */
    const fc_search_shape shape = {targets->rows, queries, k + 1, fc_reduced_limit(space, radius),
                                   .counts = false};
    FC_TRY(fc_probe(run, &shape, method, &targets->frame));
    return targets->frame.origin
               ? fc_prepare(run, &targets->frame, targets->rows, queries.count, &targets->prepared)
               : FC_OK;
}

fc_status fc_targets_for_lists(fc_run *run, fc_targets *targets, const fc_space *space,
                               fc_rows queries, int64_t k) {
    fc_method method = FC_ANY_METHOD;
    FC_TRY(fc_targets_plan(run, targets, space, queries, k, INFINITY, &method));
    if (targets->frame.origin)
        return FC_OK;
    if (fc_can(space, FC_HAS_SET_JOIN))
        return fc_index_sets(run, targets->rows, &targets->index);
    if (fc_can(space, FC_HAS_POSTINGS))
        return fc_postings_build(run, targets->rows, &targets->postings);
    return fc_index_build(run, &targets->index, targets->rows, queries, INFINITY, method);
}

fc_status fc_nearest_targets(fc_run *run, const fc_space *queries, const fc_targets *targets,
                             fc_ranked ranked) {
    const fc_k_search search = {fc_all_rows(queries), targets->rows, FC_ANY_METHOD, ranked};
    if (!queries->n_rows)
        return FC_OK;
    if (targets->frame.origin)
        return fc_k_nearest_rounded(run, &search, &targets->prepared);
    if (targets->index.sets)
        return fc_k_nearest_sets(run, search, &targets->index);
    return targets->index.n_blocks ? fc_k_nearest_indexed(run, &search, &targets->index)
                                   : fc_k_nearest_posted(run, search, &targets->postings);
}
