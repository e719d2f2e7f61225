/* DBSCAN from each row's min_samples nearest, in O(n min_samples). A list that ends within eps is a
 * core row's, and any other holds all of its row's neighbours. So only links between core rows can
 * be missing. */
#include "base/union_find.h"
#include "dbscan/steps.h"
#include "spaces/copies.h"

static int32_t nearest_core(const fc_space *space, fc_ranked lists, const uint8_t *is_core,
                            int64_t row, double eps) {
    int32_t nearest = -1;
    for (int64_t at = row * lists.k; lists.distances[at] <= eps; at++) {
        const int32_t other = lists.rows[at];
        if (is_core[other] && (nearest < 0 || fc_row_precedes(space, other, nearest)))
            nearest = other, eps = lists.distances[at];
    }
    return nearest;
}

fc_status fc_dbscan_by_lists(fc_run *run, const fc_space *space, double eps, fc_ranked lists,
                             const int32_t *searched, const fc_graph *found,
                             fc_dbscan_result *result) {
    const int64_t n = space->n_rows, k = lists.k;
    uint8_t *is_core = result->is_core;
    fc_parent *parents;
    FC_TRY(fc_union_find_init(run, &parents, n));
    for (int64_t row = 0; row < n; row++)
        is_core[row] = lists.distances[row * k + k - 1] <= eps;
    for (int32_t row = 0; row < n; row++)
        for (int64_t at = row * k; is_core[row] && at < (row + 1) * k; at++)
            if (is_core[lists.rows[at]])
                fc_unite(parents, row, lists.rows[at]);
    for (int64_t i = 0; i < found->n_rows; i++)
        for (int64_t at = found->indptr[i]; at < found->indptr[i + 1]; at++)
            if (is_core[found->indices[at]])
                fc_unite(parents, searched[i], found->indices[at]);
    for (int32_t row = 0; row < n; row++) {
        const int32_t core = is_core[row] ? row : nearest_core(space, lists, is_core, row, eps);
        result->labels[row] = core < 0 ? -1 : fc_find(parents, core);
    }
    fc_free(run, (void *)parents);
    return fc_number_clusters(run, n, result);
}
