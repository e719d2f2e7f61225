/* An origin among sparse rows, for filters that expand a squared distance into products.
 *
 * Such a filter errs in proportion to the rows' squared lengths. A year or a timestamp beside
 * one-hot columns makes those far greater than the distances, and the filter then rules nothing
 * out. From an origin near the rows they are short again. Only filters see the shifted rows. */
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
/* Whether a shift would fill short rows with a long one's columns. */
bool fc_origin_swamps(const fc_origin *origin, const fc_sparse *rows, const int32_t *listed,
                      int64_t count);

/* Writes a row's coordinates less the origin, in the columns of both, and returns how many. */
int64_t fc_shift_row(fc_origin origin, fc_cursor row, int32_t *indices, double *values);
/* A Euclidean space of the listed rows' coordinates less the origin, in the order of the list. Each
 * row stores its own columns and the origin's. Without an origin `shifted` is left all zeros. */
fc_status fc_shift_rows(fc_run *run, const fc_origin *origin, const fc_space *space,
                        const int32_t *listed, int64_t count, fc_space *shifted);
/* Both steps, for a filter that meets no other rows. */
fc_status fc_shift_to_own_origin(fc_run *run, const fc_space *space, const int32_t *listed,
                                 int64_t count, fc_space *shifted);
void fc_shifted_free(fc_run *run, fc_space *shifted);

#endif
