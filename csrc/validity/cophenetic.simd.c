/* The moments of one strip of leaves against all leaves to their right. See cophenetic.c. */
#include "validity/cophenetic.h"

#include "validity/line_sums.h"

enum { LINES = FC_SCORE_LINES, WIDTH = FC_SCORE_WIDTH, STRIDE = FC_SCORE_STRIDE };

/* `line` holds the distances to the places [from, end), and *run is where its current run began. */
FC_INLINE void add_line(const fc_leaves *leaves, const double *line, int64_t from, int64_t end,
                        double shift, int64_t *run, fc_height_moments *total) {
    total->squares += fc_line_sum(line, end - from, shift, true);
    while (from < end) {
        const int64_t stop = leaves->ends[*run], count = FC_MIN(stop, end) - from;
        const double sum = fc_line_sum(line, count, shift, false);
        total->sum += sum;
        total->products += sum * leaves->heights[*run];
        line += count, from += count;
        if (from == stop)
            *run = stop;
    }
}

fc_status FC_SIMD(fc_cophenetic_strip)(fc_run *run, const fc_leaves *leaves,
                                       const fc_score_panel *panel, double shift, int64_t top,
                                       int64_t bottom, int worker, fc_height_moments *moments) {
    _Alignas(64) double tile[LINES * STRIDE];
    int64_t runs[FC_COPHENETIC_LINES];
    fc_height_moments total = {0};
    for (int64_t place = top; place < bottom; place++)
        runs[place - top] = place + 1;
    for (int64_t begin = top; begin < leaves->n; begin += WIDTH) {
        const fc_score_block block = {panel, (top + bottom) / 2, begin,
                                      FC_MIN(begin + WIDTH, leaves->n), worker};
        FC_SIMD(fc_open_block)(&block);
        for (int64_t first = top; first < bottom; first += LINES) {
            const int64_t last = FC_MIN(first + LINES, bottom);
            FC_SIMD(fc_score_tile)(&block, first, last, tile);
            for (int64_t place = first; place < last; place++) {
                const int64_t from = FC_MAX(begin, place + 1);
                add_line(leaves, tile + (place - first) * STRIDE + (from - begin), from, block.end,
                         shift, &runs[place - top], &total);
            }
            FC_TRY(fc_check(run));
        }
    }
    *moments = total;
    return FC_OK;
}
