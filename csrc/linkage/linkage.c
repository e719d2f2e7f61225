/* Chooses the algorithm for each method and metric. */
#include "linkage/linkage.h"

#include "linkage/blocks.h"
#include "linkage/centroids.h"
#include "linkage/single.h"
#include "linkage/triangle.h"

enum { BLOCKS_FROM_ROWS = 1024, BLOCKS_UP_TO_COLUMNS = 32 };

/* Leaves filter the other norms by the Euclidean, which lets about four times as many rows through
 * for each further column. A scan is then quicker, unless it has Minkowski's powers to take. */
static bool index_pays(const fc_space *space) {
    int64_t d = fc_dimensions(space);
    if (fc_sums_squares(space) || !fc_has_boxes(space))
        return fc_sums_squares(space);
    return d <= (space->metric == FC_MINKOWSKI ? 8 : 3) || (d < 15 && space->n_rows >> 2 * (d + 1));
}

static fc_status single_linkage(fc_run *run, const fc_space *space, fc_merges *merges) {
    FC_TRY(fc_stage(run, "merging", space->n_rows - 1));
    FC_TRY((index_pays(space) ? fc_boruvka : fc_prim)(run, space, merges));
    for (fc_merge *merge = merges->list; merge < merges->list + merges->count; merge++)
        merge->height = fc_finish(space, merge->height);
    return fc_merges_sort(run, merges, 0, FC_BY_HEIGHT_THEN_ROWS);
}

/* The budget must hold the whole matrix, since what blocks save is only known afterwards. */
static fc_status matrix_linkage(fc_run *run, const fc_space *space, const double *weights,
                                bool average, fc_merges *merges) {
    int64_t n = space->n_rows;
    FC_TRY(fc_require(run, 4.0 * (double)n * (double)(n - 1)));
    if (n >= BLOCKS_FROM_ROWS && fc_dimensions(space) <= BLOCKS_UP_TO_COLUMNS && index_pays(space))
        FC_TRY(fc_linkage_by_blocks(run, space, weights, average, merges));
    else
        FC_TRY(
            fc_triangle_linkage(run, &(fc_groups){space, average, n, .weights = weights}, merges));
    return fc_merges_sort(run, merges, 0, FC_BY_HEIGHT);
}

fc_status fc_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                     const double *weights, double *matrix) {
    fc_merges merges;
    FC_TRY(fc_merges_init(run, &merges, space->n_rows));
    if (method == FC_SINGLE)
        FC_TRY(single_linkage(run, space, &merges));
    else if (method == FC_COMPLETE || method == FC_AVERAGE)
        FC_TRY(matrix_linkage(run, space, weights, method == FC_AVERAGE, &merges));
    else
        FC_TRY(fc_centroid_linkage(run, space, weights, method == FC_WARD, &merges));
    FC_TRY(fc_merges_to_matrix(run, &merges, matrix));
    fc_free(run, merges.list);
    return FC_OK;
}
