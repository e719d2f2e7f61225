/* The origin is the most central of a few rows, in the columns where that row is far from 0. */
#include "spaces/origin.h"

enum { SAMPLE = 7, ROWS_PER_CHECK = 256 };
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
    if (fc_origin_swamps(origin, &space->sparse, listed, count)) /* the sample misled */
        fc_origin_free(run, origin);
    return FC_OK;
}

void fc_origin_free(fc_run *run, fc_origin *origin) {
    FC_FREE_ALL(run, origin->columns, origin->values);
    *origin = (fc_origin){0};
}

bool fc_origin_swamps(const fc_origin *origin, const fc_sparse *rows, const int32_t *listed,
                      int64_t count) {
    return origin->count * count > 2 * fc_count_stored(rows, listed, count);
}

int64_t fc_shift_row(const fc_origin origin, fc_cursor c, int32_t *indices, double *values) {
    int64_t count = 0;
    for (int64_t at = 0; at < origin.count || c.at < c.end; count++) {
        const int32_t own = c.at < c.end ? c.rows.indices[c.at] : INT32_MAX;
        const int32_t shifted = at < origin.count ? origin.columns[at] : INT32_MAX;
        indices[count] = FC_MIN(own, shifted);
        values[count] = own <= shifted ? fc_cursor_coordinate(&c) : 0;
        c.at += own <= shifted;
        if (shifted <= own)
            values[count] -= origin.values[at++];
    }
    return count;
}

fc_status fc_shift_rows(fc_run *run, const fc_origin *origin, const fc_space *space,
                        const int32_t *listed, int64_t count, fc_space *shifted) {
    *shifted = (fc_space){0};
    if (!origin->count)
        return FC_OK;
    const int64_t room = fc_count_stored(&space->sparse, listed, count) + count * origin->count;
    int64_t *indptr;
    int32_t *indices;
    double *values;
    FC_NEW(run, indptr, count + 1);
    FC_NEW(run, indices, room);
    FC_NEW(run, values, room);
    indptr[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        const fc_cursor row = fc_cursor_of(space, row_at(listed, i));
        indptr[i + 1] =
            indptr[i] + fc_shift_row(*origin, row, indices + indptr[i], values + indptr[i]);
        if (i % ROWS_PER_CHECK == ROWS_PER_CHECK - 1)
            FC_TRY(fc_check(run));
    }
    *shifted = fc_euclidean_sparse_space(
        (fc_sparse){count, space->sparse.n_columns, indptr, indices, NULL, values});
    return FC_OK;
}

fc_status fc_shift_to_own_origin(fc_run *run, const fc_space *space, const int32_t *listed,
                                 int64_t count, fc_space *shifted) {
    fc_origin origin;
    FC_TRY(fc_origin_choose(run, space, listed, count, &origin));
    FC_TRY(fc_shift_rows(run, &origin, space, listed, count, shifted));
    fc_origin_free(run, &origin);
    return FC_OK;
}

void fc_shifted_free(fc_run *run, fc_space *shifted) {
    const fc_sparse rows = shifted->sparse;
    FC_FREE_ALL(run, (void *)rows.indptr, (void *)rows.indices, (void *)rows.wide);
    *shifted = (fc_space){0};
}
