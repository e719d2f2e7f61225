/* Chooses the algorithm for each method and metric. */
#include "linkage/linkage.h"

#include "linkage/blocks.h"
#include "linkage/by_products.h"
#include "linkage/by_sums.h"
#include "linkage/centroids.h"
#include "linkage/genie.h"
#include "linkage/matrix_tree.h"
#include "linkage/merges.h"
#include "linkage/squares.h"
#include "linkage/triangle.h"
#include "spaces/census.h"
#include "spanning/site_index.h"
#include "spanning/tree.h"

enum { BLOCKS_FROM_ROWS = 1024, BLOCKS_UP_TO_COLUMNS = 32 };

static fc_status single_linkage(fc_run *run, const fc_space *space, fc_edges *merges) {
    if (fc_is_matrix(space) && space->layout != FC_SPARSE && !space->ids)
        return fc_matrix_tree(run, space, merges);
    return fc_spanning_tree(run, space, merges);
}

static bool suits_sums(const fc_space *space, fc_linkage_method method) {
    return (method == FC_AVERAGE || method == FC_WEIGHTED) &&
           (fc_has_coordinates(space) || fc_is_sparse(space)) &&
           space->metric->finishing == FC_ROOT;
}

static fc_status link_all_pairs(fc_run *run, const fc_space *space, const double *weights,
                                fc_linkage_method method, fc_edges *merges) {
    const int64_t n = space->n_rows;
    const fc_groups rows = {space, method, n, .weights = weights,
                            .by_products = fc_products_are_exact(space)};
    const bool by_sums = suits_sums(space, method);
    if (!rows.by_products)
        FC_TRY((by_sums ? fc_linkage_by_sums : fc_linkage_by_products)(run, rows, merges));
    if (merges->count > 0) /* equal heights in the order that the direct way has */
        return fc_edges_sort(run, merges, 0,
                             method == FC_WARD ? FC_BY_LENGTH_THEN_ROWS : FC_BY_LENGTH);
    if (fc_uses_centres(method))
        return fc_linkage_of_squares(run, &rows, merges);
    if (method != FC_WEIGHTED && n >= BLOCKS_FROM_ROWS &&
        fc_dimensions(space) <= BLOCKS_UP_TO_COLUMNS && fc_site_index_pays(space))
        FC_TRY(fc_linkage_by_blocks(run, space, weights, method, merges));
    else
        FC_TRY(fc_triangle_linkage(run, &rows, merges));
    return fc_edges_sort(run, merges, 0, FC_BY_LENGTH);
}

/* The budget must hold the whole matrix, since what blocks save is only known afterwards. Rows that
 * are mostly zeros take one way whatever their form. */
static fc_status matrix_linkage(fc_run *run, const fc_space *space, const double *weights,
                                fc_linkage_method method, fc_edges *merges) {
    const double bytes = 4.0 * (double)space->n_rows * (double)(space->n_rows - 1);
    FC_TRY(fc_require(run, bytes));
    fc_space compact = {0};
    const fc_compact_limits limits = {FC_LONG_ROW, FC_FILLED_PART,
                                      ((double)fc_bytes_left(run) - bytes) / 8};
    if (suits_sums(space, method))
        FC_TRY(fc_compact_rows(run, space, limits, &compact));
    FC_TRY(link_all_pairs(run, compact.n_rows ? &compact : space, weights, method, merges));
    fc_compact_rows_free(run, &compact);
    return FC_OK;
}

static bool suits_matrix(const fc_space *space, fc_linkage_method method) {
    return !fc_uses_centres(method) || !fc_has_coordinates(space) ||
           (method == FC_WARD && space->n_rows <= FC_FEW_ROWS &&
            fc_dimensions(space) >= FC_VERY_LONG);
}

fc_status fc_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                     const double *weights, fc_connectivity *graph, double *matrix) {
    fc_edges merges;
    FC_TRY(fc_edges_init(run, &merges, space->n_rows));
    if (graph)
        FC_TRY(fc_connected_linkage(run, space, method, weights, graph, &merges));
    else if (method == FC_SINGLE)
        FC_TRY(single_linkage(run, space, &merges));
    else if (suits_matrix(space, method))
        FC_TRY(matrix_linkage(run, space, weights, method, &merges));
    else
        FC_TRY(fc_centroid_linkage(run, space, weights, method, &merges));
    FC_TRY(fc_merges_to_matrix(run, &merges, matrix));
    fc_free(run, merges.list);
    return FC_OK;
}

fc_status fc_genie_linkage(fc_run *run, const fc_space *space, const double *weights,
                           const double *thresholds, int64_t count, double *matrices) {
    fc_edges tree, merges;
    FC_TRY(fc_edges_init(run, &tree, space->n_rows));
    FC_TRY(single_linkage(run, space, &tree));
    FC_TRY(fc_edges_init(run, &merges, space->n_rows));
    FC_TRY(fc_stage(run, "merging", count * tree.count));
    for (int64_t i = 0; i < count; i++, merges.count = 0) {
        FC_TRY(fc_genie(run, &tree, weights, thresholds[i], &merges));
        FC_TRY(fc_merges_to_matrix(run, &merges, matrices + 4 * i * tree.count));
    }
    FC_FREE_ALL(run, tree.list, merges.list);
    return FC_OK;
}
