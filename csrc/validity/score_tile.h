/* Distances for scores that only add them up: each within 1e-9 of its value, and with the same
 * bits on every instruction set. */
#ifndef FC_SCORE_TILE_H
#define FC_SCORE_TILE_H

#include "spaces/self_tile.h"
#include "validity/sparse_scores.h"

enum { FC_SCORE_LINES = 16, FC_SCORE_WIDTH = 256, FC_SCORE_STRIDE = FC_SCORE_WIDTH + FC_GROUP };
/* For products. In fewer columns the root costs more than the differences, and in more the bound is
 * too loose. */
enum { FC_SCORE_LEAST_COLUMNS = 8, FC_SCORE_MOST_COLUMNS = 1 << 16 };

typedef struct {
    const fc_run *run;
    fc_self_panel rows;
    double *scratch; /* by worker, or NULL where every distance is exact */
    int64_t scratch_size;
    fc_sparse_scores sparse;
} fc_score_panel;

fc_status fc_score_panel_build(fc_run *run, fc_score_panel *panel, const fc_space *space,
                               const int32_t *rows, int64_t count);
void fc_score_panel_free(fc_run *run, fc_score_panel *panel);

/* Up to FC_SCORE_WIDTH places from a multiple of FC_GROUP, made ready for lines that lie about the
 * place `centre`. The further those are from it, the more must be measured again. */
typedef struct {
    const fc_score_panel *panel;
    int64_t centre, begin, end;
    int worker;
} fc_score_block;

FC_DECLARE_KERNEL(void, fc_open_block, (const fc_score_block *block));
/* As fc_tile, for up to FC_SCORE_LINES places from a multiple of FC_GROUP. `out` has room for that
 * many lines of FC_SCORE_STRIDE, all of which may be written. */
FC_DECLARE_KERNEL(void, fc_score_tile,
                  (const fc_score_block *block, int64_t top, int64_t bottom, double *out));
/* For a whole tile, sets the sum of each line and adds to that of each column, without storing it.
 * False, with nothing added, where it takes fc_score_tile. */
FC_DECLARE_KERNEL(bool, fc_score_sums,
                  (const fc_score_block *block, int64_t top, double *by_line, double *by_column));

#endif
