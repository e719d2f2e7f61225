/* The moments of one strip of leaves against all leaves to their right. See cophenetic.c. */
#include "validity/cophenetic.h"

#include "validity/line_sums.h"

enum { LINES = FC_COPHENETIC_LINES, WIDTH = FC_COPHENETIC_WIDTH };

fc_status FC_SIMD(fc_cophenetic_strip)(fc_run *run, const fc_leaves *leaves, const fc_panel *panel,
                                       double shift, int64_t top, int64_t bottom,
                                       fc_height_moments *moments) {
    double tile[LINES * WIDTH];
    int64_t runs[LINES]; /* where each line's current run began */
    fc_height_moments total = {0};
    for (int64_t place = top; place < bottom; place++)
        runs[place - top] = place + 1;
    for (int64_t begin = top; begin < leaves->n; begin += WIDTH) {
        const int64_t end = FC_MIN(begin + WIDTH, leaves->n);
        fc_tile(run, panel->space, panel->rows, top, bottom - top, panel, begin, end, tile, WIDTH);
        for (int64_t i = 0; i < bottom - top; i++) {
            const double *line = tile + i * WIDTH;
            int64_t from = FC_MAX(begin, top + i + 1);
            total.squares += fc_line_sum(line + (from - begin), end - from, shift, true);
            while (from < end) {
                const int64_t stop = leaves->ends[runs[i]], to = FC_MIN(stop, end);
                const double sum = fc_line_sum(line + (from - begin), to - from, shift, false);
                total.sum += sum;
                total.products += sum * leaves->heights[runs[i]];
                if (to == stop)
                    runs[i] = stop;
                from = to;
            }
        }
        FC_TRY(fc_check(run));
    }
    *moments = total;
    return FC_OK;
}
