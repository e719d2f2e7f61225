/* Dense rows are multiplied in tiles, and sparse ones through an inverted index, so that a pair
 * costs only the columns that it shares. See products.h. */
#include "spaces/products.h"

#include "base/sort.h"
#include "spaces/merge.h"
#include "spaces/self_tile.h"

enum { TILE_WIDTH = 128, ROWS_PER_CHECK = 1024 };
enum { COMMON_PART = 4 }; /* a column is common if one row in this many stores it */

double fc_square_of_row(const fc_space *space, int64_t row) {
    if (space->metric->finishing == FC_HALF)
        return 1;
    double square = 0;
    for (fc_cursor c = fc_cursor_of(space, row); c.at < c.end; c.at++)
        square += fc_cursor_coordinate(&c) * fc_cursor_coordinate(&c);
    return square;
}

bool fc_products_suit(const fc_space *space) {
    if (!fc_is_sparse(space))
        return fc_has_coordinates(space) && space->metric->finishing == FC_HALF;
    return fc_can(space, FC_HAS_POSTINGS) &&
           space->sparse.indptr[space->n_rows] <= INT32_MAX / COMMON_PART;
}

static int64_t end_of_column(const uint64_t *columns, int64_t begin, int64_t count) {
    int64_t end = begin + 1;
    while (end < count && columns[end] == columns[begin])
        end++;
    return end;
}

fc_status fc_index_columns(fc_run *run, fc_products *p, bool lists_zeros) {
    const fc_sparse *sparse = &p->space->sparse;
    const int64_t n = p->space->n_rows, count = sparse->indptr[n];
    uint64_t *columns;
    int32_t *order;
    FC_NEW(run, columns, count);
    FC_NEW(run, order, count);
    FC_NEW(run, p->later, count);
    for (int32_t at = 0; at < count; at++)
        columns[at] = (uint64_t)sparse->indices[at], order[at] = at;
    FC_TRY(fc_sort_by_key(run, columns, order, count));
    int64_t n_postings = 0;
    for (int64_t begin = 0, end; begin < count; begin = end) {
        end = end_of_column(columns, begin, count);
        const bool is_common = lists_zeros && (end - begin) * COMMON_PART >= n;
        const int64_t first = n_postings;
        n_postings += is_common ? n : end - begin;
        for (int64_t i = begin; i < end; i++) /* in a common column, the row will say where */
            p->later[order[i]] = (fc_later_postings){is_common ? -1 : (int32_t)(first + i - begin),
                                                     (int32_t)n_postings};
    }
    FC_FREE_ALL(run, columns, order);
    FC_NEW(run, p->rows, n_postings);
    FC_NEW_ZEROED(run, p->values, n_postings);
    for (int32_t row = 0; row < n; row++) {
        for (fc_cursor c = fc_cursor_of(p->space, row); c.at < c.end; c.at++) {
            fc_later_postings *later = &p->later[c.at];
            later->own = later->own < 0 ? (int32_t)(later->end - n + row) : later->own;
            p->rows[later->own] = row;
            p->values[later->own] = fc_cursor_coordinate(&c);
        }
        if (row % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

fc_status fc_products_build(fc_run *run, fc_products *p, const fc_space *space) {
    *p = (fc_products){.space = space, .least_share = FC_LEAST_SHARE};
    FC_NEW(run, p->squares, space->n_rows);
    for (int64_t row = 0; row < space->n_rows; row++)
        p->squares[row] = fc_square_of_row(space, row);
    return fc_is_sparse(space) ? fc_index_columns(run, p, true)
                               : fc_panel_build(run, &p->panel, space, NULL, 0, space->n_rows);
}

void fc_products_free(fc_run *run, fc_products *p) {
    fc_panel_free(run, &p->panel);
    FC_FREE_ALL(run, p->squares, p->rows, p->values, p->later);
    *p = (fc_products){0};
}

static fc_status multiply_dense(fc_run *run, const fc_panel *panel, int64_t first, int64_t last,
                                double *values, const int64_t *starts) {
    double tile[FC_PRODUCT_LINES][TILE_WIDTH];
    for (int64_t begin = first - first % FC_GROUP; begin < panel->count; begin += TILE_WIDTH) {
        const int64_t end = FC_MIN(begin + TILE_WIDTH, panel->count);
        FC_KERNEL(run->isa, fc_product_tile)(panel, first, last, begin, end, tile[0], TILE_WIDTH);
        fc_keep_later(tile[0], TILE_WIDTH, first, last, begin, end, values, starts);
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}

fc_status fc_product_lines(fc_run *run, const fc_products *p, int64_t first, int64_t last,
                           double *values, const int64_t *starts) {
    if (!p->later)
        FC_TRY(multiply_dense(run, &p->panel, first, last, values, starts));
    for (int64_t row = first; row < last; row++) {
        if (p->later)
            FC_KERNEL(run->isa, fc_multiply_later)(p, row, values + starts[row]);
        FC_TRY(FC_KERNEL(run->isa, fc_distances_of_products)(run, p, row, values + starts[row]));
    }
    return FC_OK;
}
