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
    int32_t stop;    /* the first of them */
    int32_t column;
    double value;
} fc_shifted;

FC_INLINE int32_t fc_first_column(fc_origin origin) {
    return origin.count ? *origin.columns : INT32_MAX;
}

FC_INLINE bool fc_next_shifted(fc_shifted *s) {
    const int32_t own = s->row.at < s->row.end ? s->row.rows.indices[s->row.at] : INT32_MAX;
    if (own < s->stop) {
        s->column = own, s->value = fc_cursor_coordinate(&s->row);
        s->row.at++;
        return true;
    }
    if (!s->ahead.count)
        return false;
    s->column = s->stop;
    s->value = (own == s->stop ? fc_cursor_coordinate(&s->row) : 0) - *s->ahead.values;
    s->row.at += own == s->stop;
    s->ahead = (fc_origin){s->ahead.count - 1, s->ahead.columns + 1, s->ahead.values + 1};
    s->stop = fc_first_column(s->ahead);
    return true;
}

#define FC_FOR_EACH_SHIFTED(s, origin, cursor) \
    for (fc_shifted s = {cursor, origin, fc_first_column(origin), 0, 0}; fc_next_shifted(&s);)

/* No fewer than the steps of that walk. */
FC_INLINE int64_t fc_most_shifted(fc_origin origin, fc_cursor row) {
    return row.end - row.at + origin.count;
}

#endif
