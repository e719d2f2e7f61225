/* The origin is the most central of a few rows, in the columns where that row is far from 0. */
#include "spaces/origin.h"

enum { SAMPLE = 7 };
enum { WORTHWHILE = 64 }; /* a squared length, over the usual squared distance */

FC_INLINE int64_t row_at(const int32_t *listed, int64_t i) { return listed ? listed[i] : i; }

/* The sampled row that has half the others nearest, and the squared distance that takes them in. */
static int64_t most_central(const fc_space *space, const int32_t *listed, int64_t count,
                            double *reach) {
    int64_t rows[SAMPLE], central = 0;
    double squares[SAMPLE][SAMPLE];
    for (int64_t i = 0; i < SAMPLE; i++) {
        rows[i] = row_at(listed, (2 * i + 1) * count / (2 * SAMPLE));
        for (int64_t j = 0; j <= i; j++)
            squares[i][j] = squares[j][i] = fc_reduced_distance(space, rows[i], space, rows[j]);
    }
    *reach = INFINITY;
    for (int i = 0; i < SAMPLE; i++)
        for (int j = 0; j < SAMPLE; j++) {
            int n_within = 0;
            for (int other = 0; other < SAMPLE; other++)
                n_within += squares[i][other] <= squares[i][j];
            if (2 * n_within > SAMPLE && squares[i][j] < *reach)
                *reach = squares[i][j], central = rows[i];
        }
    return central;
}

fc_status fc_origin_choose(fc_run *run, const fc_space *space, const int32_t *listed, int64_t count,
                           fc_origin *origin) {
    *origin = (fc_origin){0};
    if (count < SAMPLE)
        return FC_OK;
    double reach, square = 0;
    const fc_cursor central = fc_cursor_of(space, most_central(space, listed, count, &reach));
    const int64_t n_stored = central.end - central.at;
    for (fc_cursor c = central; c.at < c.end; c.at++)
        square += fc_cursor_coordinate(&c) * fc_cursor_coordinate(&c);
    if (square <= WORTHWHILE * reach)
        return FC_OK;
    FC_NEW(run, origin->columns, n_stored);
    FC_NEW(run, origin->values, n_stored);
    for (fc_cursor c = central; c.at < c.end; c.at++) {
        const double value = origin->values[origin->count] = fc_cursor_coordinate(&c);
        origin->columns[origin->count] = c.rows.indices[c.at];
        origin->count += value * value * (double)n_stored > reach;
    }
    /* The sample misled, if short rows would be filled with a long one's columns. */
    if (origin->count * count > 2 * fc_count_stored(&space->sparse, listed, count))
        fc_origin_free(run, origin);
    return FC_OK;
}

void fc_origin_free(fc_run *run, fc_origin *origin) {
    FC_FREE_ALL(run, origin->columns, origin->values);
    *origin = (fc_origin){0};
}
