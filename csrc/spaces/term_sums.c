/* See term_sums.h. A line holds whole numbers, which may wrap, until its sums are complete. */
#include "spaces/term_sums.h"

#include <string.h>

enum { MENDED_PER_CHECK = 256, ROWS_PER_CHECK = 1024 };
enum { SQUARE_BITS = 61 }; /* of |x|^2, so that the square of a distance has at most 63 */
#define LEAST_SUM ((uint64_t)1 << 52)

FC_INLINE uint64_t term_of(double gap) { return (uint64_t)llrint(gap * gap); }

fc_status fc_term_sums_build(fc_run *run, fc_term_sums *s, const fc_space *space,
                             double greatest_square) {
    int exponent;
    frexp(greatest_square * (1 + 0x1p-20), &exponent);
    const double scale = ldexp(1, (int)floor((SQUARE_BITS - exponent) / 2.0));
    *s = (fc_term_sums){.index.space = space, .unscale = 1 / scale};
    FC_TRY(fc_index_columns(run, &s->index, false));
    FC_NEW(run, s->terms, space->sparse.indptr[space->n_rows]);
    FC_NEW_ZEROED(run, s->of_rows, space->n_rows);
    for (int64_t row = 0; row < space->n_rows; row++) {
        FC_FOR_EACH_STORED(at, &space->sparse, row) {
            const fc_later_postings later = s->index.later[at];
            s->of_rows[row] += s->terms[later.own] = term_of(s->index.values[later.own] *= scale);
            s->n_exchanges += later.end - later.own - 1;
        }
        if (row % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

void fc_term_sums_free(fc_run *run, fc_term_sums *s) {
    fc_products_free(run, &s->index);
    FC_FREE_ALL(run, s->terms, s->of_rows);
}

FC_INLINE uint64_t whole_at(const double *cell) {
    uint64_t whole;
    memcpy(&whole, cell, sizeof whole);
    return whole;
}

FC_INLINE void set_whole(double *cell, uint64_t whole) { memcpy(cell, &whole, sizeof whole); }

static void sum_line(const fc_term_sums s, int64_t row, double *restrict line) {
    const fc_space *space = s.index.space;
    const int32_t *rows = s.index.rows;
    const double *values = s.index.values;
    for (int64_t other = row + 1, n = space->n_rows; other < n; other++)
        set_whole(line + other, s.of_rows[row] + s.of_rows[other]);
    FC_FOR_EACH_STORED(at, &space->sparse, row) {
        const fc_later_postings later = s.index.later[at];
        const int32_t coming = s.index.later[FC_MIN(at + 4, at_end - 1)].own;
        FC_PREFETCH(rows + coming);
        FC_PREFETCH(values + coming);
        FC_PREFETCH(s.terms + coming);
        const double value = values[later.own];
        const uint64_t own = s.terms[later.own];
        for (int64_t i = later.own + 1; i < later.end; i++)
            set_whole(line + rows[i],
                      whole_at(line + rows[i]) + term_of(value - values[i]) - (own + s.terms[i]));
    }
}

fc_status fc_term_sum_lines(fc_run *run, const fc_term_sums *s, int64_t first, int64_t last,
                            double *values, const int64_t *starts) {
    const fc_space *space = s->index.space;
    const double unscale = s->unscale;
    for (int64_t row = first, n_mended = 0; row < last; row++) {
        double *line = values + starts[row];
        sum_line(*s, row, line);
        for (int64_t other = row + 1, n = space->n_rows; other < n; other++) {
            const uint64_t sum = whole_at(line + other);
            line[other] = sum < LEAST_SUM ? fc_distance(space, row, space, other)
                                          : sqrt((double)(int64_t)sum) * unscale;
            if (sum < LEAST_SUM && ++n_mended % MENDED_PER_CHECK == 0)
                FC_TRY(fc_check(run));
        }
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}
