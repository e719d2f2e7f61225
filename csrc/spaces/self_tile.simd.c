/* Exact squared distances of 16-bit rows, as |x|^2 + |y|^2 - 2 x.y in 32-bit integers. */
#include "spaces/self_tile.h"

#include "simd/pairs.h"

enum { GROUP = FC_WHOLE_GROUP, ROWS = 4, VECTORS = 2, WIDTH = VECTORS * VF_LANES, PIECE = 256 };

FC_INLINE int32_t *pairs_at(const fc_self_panel *panel, int64_t place) {
    return panel->pairs + (place - place % GROUP) * panel->n_pairs + place % GROUP;
}

bool FC_SIMD(fc_pack_whole)(const fc_self_panel *panel, const double *low, int64_t place) {
    const fc_panel *plain = &panel->plain;
    int32_t *pairs = pairs_at(panel, place), squares = 0, fractions = 0;
    for (int64_t first = 0; first < plain->n_columns; first += PIECE) {
        const int64_t count = FC_MIN(PIECE, plain->n_columns - first);
        double scratch[PIECE];
        int32_t steps[PIECE + 1];
        const double *x = fc_coordinates(plain->space, plain->rows[place], first, count, scratch);
        for (int64_t c = 0; c < count; c++) {
            steps[c] = (int32_t)(x[c] - low[first + c]);
            fractions |= low[first + c] + steps[c] != x[c];
            squares += steps[c] * steps[c];
        }
        steps[count] = 0;
        for (int64_t c = 0; c < count; c += 2, pairs += GROUP)
            *pairs = steps[c] | steps[c + 1] << 16;
    }
    panel->squares[place] = squares;
    return !fractions;
}

FC_INLINE void multiply(const fc_self_panel *panel, int64_t top, int64_t left,
                        int32_t (*dots)[WIDTH]) {
    const int32_t *x = pairs_at(panel, top), *y[VECTORS];
    vp totals[ROWS][VECTORS];
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        y[v] = pairs_at(panel, left + v * VF_LANES);
        FC_UNROLL for (int r = 0; r < ROWS; r++) totals[r][v] = vp_set(0);
    }
    for (int64_t at = 0, end = panel->n_pairs * GROUP; at < end; at += GROUP) {
        FC_UNROLL for (int r = 0; r < ROWS; r++) {
            FC_UNROLL for (int v = 0; v < VECTORS; v++) totals[r][v] =
                vp_dot(vp_set(x[at + r]), vp_load(y[v] + at), totals[r][v]);
        }
    }
    FC_UNROLL for (int r = 0; r < ROWS; r++) {
        FC_UNROLL for (int v = 0; v < VECTORS; v++) vp_store(dots[r] + v * VF_LANES, totals[r][v]);
    }
}

void FC_SIMD(fc_whole_tile)(const fc_self_panel *panel, int64_t top, int64_t bottom, int64_t begin,
                            int64_t end, double *out, int64_t stride) {
    enum { STEP = FC_MIN(WIDTH, (int)FC_GROUP) };
    end = fc_round_up(end, FC_GROUP);
    for (int64_t left = begin - begin % WIDTH; left < end; left += WIDTH)
        for (int64_t first = top - top % ROWS; first < bottom; first += ROWS) {
            int32_t dots[ROWS][WIDTH];
            multiply(panel, first, left, dots);
            for (int64_t line = FC_MAX(first, top); line < FC_MIN(first + ROWS, bottom); line++)
                for (int64_t at = FC_MAX(left, begin); at < FC_MIN(left + WIDTH, end); at += STEP) {
                    const int32_t *dot = dots[line - first] + (at - left);
                    double *cells = out + (line - top) * stride + (at - begin);
                    for (int i = 0; i < STEP; i++)
                        cells[i] = sqrt((panel->squares[line] - dot[i]) +
                                        (panel->squares[at + i] - dot[i]));
                }
        }
}
