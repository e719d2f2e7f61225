/* Decides whether a space's scores come from products. See score_tile.simd.c. */
#include "validity/score_tile.h"

enum { GAP_BETWEEN_WORKERS = 1024 };

fc_status fc_score_panel_build(fc_run *run, fc_score_panel *panel, const fc_space *space,
                               const int32_t *rows, int64_t count) {
    const int64_t d = fc_dimensions(space);
    const fc_finishing finishing = space->metric->finishing;
    *panel = (fc_score_panel){.run = run};
    FC_TRY(fc_self_panel_build(run, &panel->rows, space, rows, count));
    FC_TRY(fc_sparse_scores_build(run, &panel->sparse, &panel->rows.plain, FC_SCORE_WIDTH));
    if (panel->rows.pairs || count <= FC_SCORE_WIDTH || d < FC_SCORE_LEAST_COLUMNS ||
        d > FC_SCORE_MOST_COLUMNS || (finishing != FC_ROOT && finishing != FC_HALF))
        return FC_OK;
    panel->scratch_size = (FC_SCORE_LINES + FC_SCORE_WIDTH) * (d + 1) + GAP_BETWEEN_WORKERS;
    FC_NEW_ZEROED(run, panel->scratch, fc_workers(run) * panel->scratch_size);
    return FC_OK;
}

void fc_score_panel_free(fc_run *run, fc_score_panel *panel) {
    fc_self_panel_free(run, &panel->rows);
    fc_sparse_scores_free(run, &panel->sparse);
    fc_free(run, panel->scratch);
}
