/* Folds copies into one row, and chooses the method: Boruvka's where rows can search faster than
 * one at a time, Kruskal's for a sparse matrix, and else Prim's, which measures all pairs.
 */
#include "spanning/tree.h"

#include "neighbors/queries.h"
#include "spaces/copies.h"
#include "spaces/sparse_tile.h"
#include "spanning/methods.h"

enum { LEAST_LISTED = 5, WIDE_LISTED = 12, MOST_LISTED = 32 };
enum { PIVOT_COLUMNS = 16, PIVOT_ROWS = 1024 };

/* Without this, every search among m equal rows would have to look at all m to break the tie. */
static fc_status fold_copies(fc_run *run, int32_t *firsts, fc_spanning *job) {
    const int64_t n = job->rows.count;
    int32_t *distinct, *counts;
    int64_t count = 0;
    const double *given = job->reach.min_samples ? NULL : job->reach.cores;
    for (int32_t row = 0; row < n; row++) {
        if (given && given[firsts[row]] != given[row])
            firsts[row] = row;
        count += firsts[row] == row;
    }
    if (count == n)
        return FC_OK;
    FC_NEW(run, distinct, count);
    FC_NEW_ZEROED(run, counts, n);
    job->rows = (fc_rows){job->rows.space, distinct, count};
    job->counts = counts;
    for (int32_t row = 0; row < n; row++)
        if (!counts[firsts[row]]++)
            *distinct++ = row;
    return fc_check(run);
}

/* Only squares have a probe. */
static bool suits_tree(fc_rows rows) {
    const int64_t d = fc_dimensions(rows.space);
    return fc_can(rows.space, FC_HAS_BOXES) &&
           (fc_sums_squares(rows.space) || d <= 4 || (d < 24 && rows.count >> (d + 2)));
}

/* Squares that the probe keeps from the join have few columns, few rows or tight clusters. Under
 * the norms that are left out many distances tie, which Prim's method settles more cheaply. */
static bool suits_pivots(fc_rows rows) {
    if (rows.count < PIVOT_ROWS || !fc_can(rows.space, FC_HAS_PIVOTS))
        return false;
    return fc_sums_squares(rows.space)
               ? fc_dimensions(rows.space) >= PIVOT_COLUMNS
               : rows.space->metric->norm == FC_ABSOLUTES && !suits_tree(rows);
}

/* Their tiles take many rows for little more than the price of one. */
static bool suits_lines(const fc_space *space) {
    return fc_has_sets(space) ||
           (fc_is_sparse(space) && fc_sparse_norm(space->metric) != FC_NO_NORM);
}

static fc_status span_distinct(fc_run *run, fc_spanning job, fc_method method, fc_edges *edges) {
    const fc_space *space = job.rows.space;
    const int64_t wanted = job.reach.min_samples <= MOST_LISTED ? job.reach.min_samples : 0;
    const fc_search_shape shape = {job.rows, job.rows, FC_MAX(wanted, WIDE_LISTED), INFINITY,
                                   .counts = false};
    fc_frame frame;
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    if (method == FC_ANY_METHOD && !frame.origin && suits_pivots(job.rows))
        method = FC_PIVOTS;
    const bool by_pivots = method == FC_PIVOTS && fc_can(space, FC_HAS_PIVOTS);
    const bool by_tree = method == FC_TREE ? fc_can(space, FC_HAS_BOXES)
                                           : method == FC_ANY_METHOD && suits_tree(job.rows);
    const bool by_lines =
        method == FC_ANY_METHOD ? suits_lines(space) : method == FC_LISTS && !fc_is_matrix(space);
    if (job.reach.min_samples && !(wanted && (by_tree || by_pivots || by_lines || frame.origin))) {
        FC_TRY(fc_k_distances(run, fc_all_rows(space), job.reach.min_samples, FC_ANY_METHOD,
                              job.reach.cores));
        job.reach.min_samples = 0;
    }
    job.n_listed = FC_MIN(by_tree ? FC_MAX(wanted, LEAST_LISTED) : shape.k, job.rows.count);
    if (fc_is_matrix(space) && space->layout == FC_SPARSE)
        return fc_kruskal(run, space, job.reach.cores, edges);
    if (!frame.origin)
        return (by_tree     ? fc_span_by_kdtree
                : by_pivots ? fc_span_by_pivots
                : by_lines  ? fc_span_by_lines
                            : fc_prim)(run, &job, edges);
    FC_TRY(fc_span_by_join(run, &job, &frame, edges));
    fc_free(run, frame.origin);
    return FC_OK;
}

fc_status fc_reachability_tree(fc_run *run, const fc_space *space, fc_reachability reach,
                               fc_method method, fc_edges *edges) {
    fc_spanning job = {fc_all_rows(space), .reach = reach};
    int32_t *firsts;
    if (reach.prefers_dense) {
        FC_TRY(fc_prim(run, &job, edges));
        return fc_edges_sort(run, edges, 0, FC_BY_LENGTH_THEN_ROWS);
    }
    fc_space compact = {0};
    if (method == FC_ANY_METHOD)
        FC_TRY(fc_compact_for_lists(run, space, WIDE_LISTED, &compact));
    if (compact.n_rows)
        job.rows.space = space = &compact;
    FC_NEW(run, firsts, space->n_rows);
    FC_TRY(fc_first_copies(run, space, firsts));
    FC_TRY(fold_copies(run, firsts, &job));
    FC_TRY(span_distinct(run, job, method, edges));
    for (int32_t row = 0; job.counts && row < space->n_rows; row++) {
        if (firsts[row] == row)
            continue;
        if (reach.min_samples)
            reach.cores[row] = reach.cores[firsts[row]];
        fc_edges_add(edges, firsts[row], row, reach.cores ? reach.cores[row] : 0);
    }
    FC_FREE_ALL(run, firsts, (void *)job.rows.rows, (void *)job.counts);
    fc_compact_rows_free(run, &compact);
    return fc_edges_sort(run, edges, 0, FC_BY_LENGTH_THEN_ROWS);
}
