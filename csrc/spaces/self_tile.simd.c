/* The two exact shortcuts of self_tile.h: |x|^2 + |y|^2 - 2 x.y in 32-bit integers, and fused sums
 * of squares. Chords and products share the blocking of the second. */
#include "spaces/self_tile.h"

#include "simd/pairs.h"
#include "spaces/half_chords.h"
#include "spaces/terms.h"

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

bool FC_SIMD(fc_lie_on_grid)(const double *values, int64_t count, double step) {
    const vd rounder = vd_set(0x1.8p52 * step); /* its last bit is worth one step */
    vd worst = vd_zero();
    for (int64_t i = 0; i < count; i += VD_LANES) {
        const vd x = vd_load(values + i);
        worst = vd_max(worst, vd_abs(vd_sub(vd_sub(vd_add(x, rounder), rounder), x)));
    }
    return vd_greatest(worst) == 0;
}

enum { LINES = FC_GROUP / FC_GROUP_VECTORS, BAND = 16, BAND_WIDTH = 32, SLAB = 64 * FC_GROUP };

typedef enum { CHORDS, FUSED_SQUARES, PRODUCTS } term;

FC_INLINE void add_terms(term kind, const double *x, const double *y, int64_t size,
                         const double *coming, double (*sums)[BAND_WIDTH], int64_t left) {
    const volatile double opaque_minus_one = -1;
    const vd minus_one = vd_set(opaque_minus_one);
    vd totals[LINES][FC_GROUP_VECTORS];
#define EACH_TOTAL \
    FC_UNROLL for (int r = 0; r < LINES; r++) FC_UNROLL for (int v = 0; v < FC_GROUP_VECTORS; v++)
    EACH_TOTAL totals[r][v] = vd_load(sums[r] + left + v * VD_LANES);
    for (int64_t at = 0; at < size; at += FC_GROUP) {
        FC_PREFETCH(coming + at / FC_GROUP * LINES / 2);
        EACH_TOTAL {
            const vd a = vd_set(x[at + r]), b = vd_load(y + at + v * VD_LANES);
            /* a + -1 * b has the bits of a - b, and gives work to idle multipliers. */
            const bool multiplies = kind == CHORDS && VD_LANES > 2 && (r + v) % 2;
            const vd gap = multiplies ? vd_fma(b, minus_one, a) : vd_sub(a, b);
            totals[r][v] =
                kind == FUSED_SQUARES
                    ? vd_fma(gap, gap, totals[r][v])
                    : vd_add(totals[r][v], kind == PRODUCTS ? vd_mul(a, b) : vd_mul(gap, gap));
        }
    }
    EACH_TOTAL vd_store(sums[r] + left + v * VD_LANES, totals[r][v]);
}

/* A slab of columns of a band stays in the first-level cache, while the next is fetched. */
FC_INLINE void sum_band(term kind, const fc_panel *panel, int64_t top, int64_t height,
                        int64_t begin, int64_t width, double (*sums)[BAND_WIDTH]) {
    const int64_t size = panel->n_columns * FC_GROUP;
    for (int64_t at = 0; at < size; at += SLAB)
        for (int64_t left = 0; left < width; left += FC_GROUP) {
            const double *y = fc_panel_at(panel, begin + left) + at;
            const int64_t later = FC_MIN(begin + left + BAND_WIDTH, panel->count - 1);
            const double *coming = at + SLAB < size ? y + SLAB : fc_panel_at(panel, later);
            for (int64_t line = 0; line < height; line += LINES)
                add_terms(kind, fc_panel_at(panel, top + line) + at, y, FC_MIN(SLAB, size - at),
                          coming + line * (SLAB / BAND), sums + line, left);
        }
}

FC_INLINE void tile_by_bands(term kind, const fc_panel *panel, int64_t top, int64_t bottom,
                             int64_t begin, int64_t end, double *out, int64_t stride) {
    for (int64_t left = begin; left < end; left += BAND_WIDTH)
        for (int64_t first = top - top % LINES; first < bottom; first += BAND) {
            const int64_t width = FC_MIN(BAND_WIDTH, fc_round_up(end, FC_GROUP) - left);
            const int64_t last = FC_MIN(first + BAND, bottom);
            _Alignas(64) double sums[BAND][BAND_WIDTH] = {{0}};
            sum_band(kind, panel, first, last - first, left, width, sums);
            for (int64_t line = FC_MAX(first, top); line < last; line++)
                for (int64_t j = 0; j < width; j += VD_LANES) {
                    const vd sum = vd_load(sums[line - first] + j);
                    vd_store(out + (line - top) * stride + (left - begin) + j,
                             kind == PRODUCTS        ? sum
                             : kind == FUSED_SQUARES ? vd_sqrt(sum)
                                                     : fc_half_chords(sum));
                }
        }
}

void FC_SIMD(fc_fused_tile)(const fc_panel *panel, int64_t top, int64_t bottom, int64_t begin,
                            int64_t end, double *out, int64_t stride) {
    tile_by_bands(FUSED_SQUARES, panel, top, bottom, begin, end, out, stride);
}

void FC_SIMD(fc_chord_tile)(const fc_panel *panel, int64_t top, int64_t bottom, int64_t begin,
                            int64_t end, double *out, int64_t stride) {
    tile_by_bands(CHORDS, panel, top, bottom, begin, end, out, stride);
}

void FC_SIMD(fc_product_tile)(const fc_panel *panel, int64_t top, int64_t bottom, int64_t begin,
                              int64_t end, double *out, int64_t stride) {
    tile_by_bands(PRODUCTS, panel, top, bottom, begin, end, out, stride);
}
