/* An origin among sparse rows, for filters that expand a squared distance into products.
 *
 * Such a filter errs in proportion to the rows' squared lengths. A year or a timestamp beside
 * one-hot columns makes those far greater than the distances, and the filter then rules nothing
 * out. From an origin near the rows they are short again. Only filters shift the rows, as they read
 * them. */
#ifndef FC_ORIGIN_H
#define FC_ORIGIN_H

#include "base/run.h"
#include "spaces/merge.h"

/* The coordinates that aren't 0, by rising column. None where a shift wouldn't pay. */
typedef struct {
    int64_t count;
    int32_t *columns;
    double *values;
} fc_origin;

/* `listed` are rows of a sparse space that sums squares, or NULL for the first `count`. */
fc_status fc_origin_choose(fc_run *run, const fc_space *space, const int32_t *listed, int64_t count,
                           fc_origin *origin);
void fc_origin_free(fc_run *run, fc_origin *origin);

/* A walk over a row's coordinates less the origin, by rising column, in the columns of both. */
typedef struct {
    fc_cursor row;
    fc_origin ahead; /* the origin's columns that are still to come */
    int32_t column;
    double value;
} fc_shifted;

FC_INLINE bool fc_next_shifted(fc_shifted *s) {
    const bool has_own = s->row.at < s->row.end;
    if (has_own && (!s->ahead.count || s->row.rows.indices[s->row.at] < *s->ahead.columns)) {
        s->column = s->row.rows.indices[s->row.at], s->value = fc_cursor_coordinate(&s->row);
        s->row.at++;
        return true;
    }
    if (!s->ahead.count)
        return false;
    s->column = *s->ahead.columns, s->value = -*s->ahead.values;
    if (has_own && s->row.rows.indices[s->row.at] == s->column) {
        s->value += fc_cursor_coordinate(&s->row);
        s->row.at++;
    }
    s->ahead = (fc_origin){s->ahead.count - 1, s->ahead.columns + 1, s->ahead.values + 1};
    return true;
}

/* A hot loop is best compiled once more for FC_NO_ORIGIN, where nothing of the walk is left. */
#define FC_NO_ORIGIN ((fc_origin){0})
#define FC_FOR_EACH_SHIFTED(s, origin, cursor) \
    for (fc_shifted s = {cursor, origin, 0, 0}; fc_next_shifted(&s);)

/* No fewer than the steps of that walk. */
FC_INLINE int64_t fc_most_shifted(fc_origin origin, fc_cursor row) {
    return row.end - row.at + origin.count;
}

#endif
