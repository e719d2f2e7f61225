/* The first bounds of the table of gaps. A strip of rounded sites is transposed, so that lanes hold
 * sites, and all earlier ones stream past it. */
#include "linkage/gap_table.h"

#include "simd/dots.h"

enum {
    STRIP = FC_TABLE_STRIP,
    WIDTH = 2 * VF_LANES,
    ROWS = VEC_REGISTERS == 32 ? 8 : 4,
    BLOCK = 16
};

typedef struct {
    float steps[STRIP], squares[STRIP], lengths[STRIP], errors[STRIP], excesses[STRIP];
} strip;

FC_INLINE void multiply(const fc_rounded *rounded, int64_t top, const int32_t *panel, int left,
                        float (*products)[STRIP]) {
    const int64_t n_words = rounded->n_words;
    const int32_t *rows[ROWS];
    vp sums[ROWS][2];
    FC_UNROLL for (int r = 0; r < ROWS; r++) {
        rows[r] = rounded->words + FC_MIN(top + r, rounded->rows.count - 1) * rounded->stride;
        sums[r][0] = sums[r][1] = vp_set(0);
    }
    panel += left * n_words;
    for (int64_t word = 0; word < n_words; word++, panel += WIDTH) {
        const vp low = vp_load_once(panel), high = vp_load_once(panel + VF_LANES);
        FC_UNROLL for (int r = 0; r < ROWS; r++) {
            int32_t bits;
            memcpy(&bits, rows[r] + word, sizeof bits);
            sums[r][0] = vw_dot(vp_set(bits), low, sums[r][0]);
            sums[r][1] = vw_dot(vp_set(bits), high, sums[r][1]);
        }
    }
    FC_UNROLL for (int r = 0; r < ROWS; r++) {
        vf_store(products[r] + left, vp_to_floats(sums[r][0]));
        vf_store(products[r] + left + VF_LANES, vp_to_floats(sums[r][1]));
    }
}

static void bound_line(fc_rounding own, const strip *s, float *restrict cells) {
    for (int j = 0; j < STRIP; j++) {
        const fc_rounding other = {
            .length = s->lengths[j], .error = s->errors[j], .excess = s->excesses[j]};
        const float square = own.square + s->squares[j] - 2 * (cells[j] * (own.step * s->steps[j]));
        const float length = fc_lower_bound(&own, &other, 0.5f * (square + fabsf(square)));
        cells[j] = length * length * (1 - 0x1p-17f);
    }
}

fc_status FC_SIMD(fc_fill_strip)(fc_run *run, const fc_gap_table *table, const fc_rounded *rounded,
                                 int64_t first, int32_t *panel) {
    const int64_t n = table->n_sites, n_words = rounded->n_words, stride = table->stride;
    strip s;
    for (int j = 0; j < STRIP; j++) {
        const int64_t site = FC_MIN(first + j, n - 1);
        const fc_rounding r = rounded->roundings[site];
        s.steps[j] = r.step, s.squares[j] = r.square, s.lengths[j] = r.length;
        s.errors[j] = r.error, s.excesses[j] = r.excess;
        int32_t *lane = panel + (j - j % WIDTH) * n_words + j % WIDTH;
        for (int64_t word = 0; word < n_words; word++)
            memcpy(lane + word * WIDTH, rounded->words + site * rounded->stride + word,
                   sizeof *lane);
    }
    for (int64_t top = 0; top < first + STRIP; top += BLOCK) {
        float cells[BLOCK][STRIP];
        for (int r = 0; r < BLOCK; r++) { /* the lines to be written come in meanwhile */
            FC_PREFETCH(table->cells + (top + r) * stride + first);
            FC_PREFETCH(table->cells + (top + r) * stride + first + STRIP / 2);
        }
        for (int j = 0; j < STRIP; j++)
            FC_PREFETCH(table->cells + (first + j) * stride + top);
        for (int r = 0; r < BLOCK; r += ROWS)
            for (int left = 0; left < STRIP; left += WIDTH)
                multiply(rounded, top + r, panel, left, cells + r);
        for (int r = 0; r < BLOCK; r++) {
            bound_line(rounded->roundings[FC_MIN(top + r, n - 1)], &s, cells[r]);
            memcpy(table->cells + (top + r) * stride + first, cells[r], sizeof *cells);
        }
        for (int j = 0; top < first && j < STRIP; j++)
            for (int r = 0; r < BLOCK; r++)
                table->cells[(first + j) * stride + top + r] = cells[r][j];
        FC_TRY(fc_check(run));
    }
    for (int64_t site = first; site < first + STRIP; site++)
        table->cells[site * stride + site] = FC_OWN_GAP;
    return FC_OK;
}
