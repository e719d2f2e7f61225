/* One pass over the cells, with a ranking open for every cluster. O(cells x n_top) at worst. */
#include "items/ranking.h"

enum { CELLS_PER_CHECK = 1 << 14 };

fc_status fc_rank_cells(fc_run *run, const fc_item_cells *cells, const int64_t *sizes, int64_t k,
                        int64_t n_top, int64_t *top) {
    fc_ranking *rankings;
    double *scores, n_rows = 0;
    FC_NEW(run, rankings, k);
    FC_NEW(run, scores, k * n_top);
    for (int64_t c = 0; c < k; c++)
        n_rows += (double)sizes[c];
    for (int64_t c = 0; c < k; c++)
        rankings[c] = (fc_ranking){n_top, top + c * n_top, scores + c * n_top, (double)sizes[c],
                                   .n_rows = n_rows};
    for (int64_t cell = 0; cell < cells->count; cell++) {
        fc_rank_item(&rankings[cells->clusters[cell]], cell, cells->inside[cell],
                     cells->overall[cell]);
        if (cell % CELLS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    for (int64_t c = 0; c < k; c++)
        for (int64_t place = rankings[c].filled; place < n_top; place++)
            rankings[c].top[place] = -1;
    FC_FREE_ALL(run, rankings, scores);
    return FC_OK;
}
