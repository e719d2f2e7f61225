/* Each row is merged with its column, which a counting sort lists. Time is linear. */
#include "encode/both_ways.h"

#include <math.h>

#include "base/grouping.h"
#include "base/pages.h"

enum { CHECK_BITS = 16 }; /* a check for every 2^16 stored values */

typedef struct {
    double value;
    int32_t row;
} mirrored;

static fc_status check_after(fc_run *run, const fc_graph *graph, int64_t row) {
    return graph->indptr[row] >> CHECK_BITS == graph->indptr[row + 1] >> CHECK_BITS ? FC_OK
                                                                                    : fc_check(run);
}

/* `ends` are zeros, one more than the rows. Each column's list then ends at its own. */
static fc_status list_columns(fc_run *run, const fc_graph *graph, int64_t *ends, mirrored *cells) {
    for (int64_t row = 0; row < graph->n_rows; row++) {
        for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++)
            ends[graph->indices[at] + 1]++;
        FC_TRY(check_after(run, graph, row));
    }
    fc_lengths_to_starts(ends, graph->n_rows);
    for (int32_t row = 0; row < graph->n_rows; row++) {
        for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++)
            cells[ends[graph->indices[at]]++] = (mirrored){graph->data[at], row};
        FC_TRY(check_after(run, graph, row));
    }
    return FC_OK;
}

/* Appends the row to `whole`, and returns its greatest gap. */
static double merge_row(const fc_graph given, int32_t row, const mirrored *cell,
                        const mirrored *last, const fc_graph whole) {
    const int64_t end = given.indptr[row + 1];
    int64_t to = whole.indptr[row];
    double gap = 0;
    for (int64_t at = given.indptr[row]; at < end || cell < last; to++) {
        const int32_t own = at < end ? given.indices[at] : INT32_MAX;
        const int32_t other = cell < last ? cell->row : INT32_MAX;
        if (own == other && given.data[at] != cell->value)
            gap = FC_MAX(gap, fabs(given.data[at] - cell->value));
        whole.indices[to] = FC_MIN(own, other);
        whole.data[to] = own < other || (own == other && row < own) ? given.data[at] : cell->value;
        at += own <= other;
        cell += other <= own;
    }
    whole.indptr[row + 1] = to;
    return gap;
}

fc_status fc_both_ways(fc_run *run, const fc_graph *given, fc_graph *whole, double *gap) {
    const int64_t n_stored = given->indptr[given->n_rows];
    int64_t *ends;
    mirrored *cells;
    FC_NEW_ZEROED(run, ends, given->n_rows + 1);
    FC_NEW(run, cells, n_stored);
    FC_NEW(run, whole->indices, 2 * n_stored); /* what stays untouched takes no memory */
    FC_NEW(run, whole->data, 2 * n_stored);
    FC_TOUCH(run, ends, given->n_rows + 1);
    FC_TOUCH(run, cells, n_stored);
    FC_TRY(list_columns(run, given, ends, cells));
    *gap = 0;
    whole->indptr[0] = 0;
    for (int32_t row = 0; row < given->n_rows; row++) {
        const mirrored *first = cells + (row ? ends[row - 1] : 0);
        const double own = merge_row(*given, row, first, cells + ends[row], *whole);
        *gap = FC_MAX(*gap, own);
        FC_TRY(check_after(run, whole, row));
    }
    FC_FREE_ALL(run, ends, cells);
    return FC_OK;
}
