/* See census.h. Each pass costs O(stored values), and reads them a piece at a time. */
#include "spaces/census.h"

#include "spaces/products.h"

enum { PIECE = 512, PROBES = 64 };

/* The stored values as one run of cells, in which a row ends where the next starts. */
static fc_points cells_of(const fc_space *space) {
    const fc_sparse *rows = &space->sparse;
    if (!fc_is_sparse(space))
        return space->points;
    return rows->narrow ? (fc_points){.values = rows->narrow, .storage = FC_FLOAT32}
                        : (fc_points){.values = rows->wide, .storage = FC_FLOAT64};
}

static int64_t start_of(const fc_space *space, int64_t row) {
    return fc_is_sparse(space) ? space->sparse.indptr[row] : row * space->points.n_columns;
}

static int64_t count_values(fc_isa isa, const fc_space *space, int64_t row, bool *has_negative) {
    const fc_points cells = cells_of(space);
    double scratch[PIECE];
    int64_t count = 0;
    for (int64_t at = start_of(space, row), end = start_of(space, row + 1); at < end; at += PIECE) {
        const int64_t size = FC_MIN(PIECE, end - at);
        const double *values = fc_point_cells(&cells, at, size, scratch);
        count += FC_KERNEL(isa, fc_count_nonzero)(values, size, has_negative);
    }
    return count;
}

static bool is_filled(const fc_space *space, int64_t n_values, int64_t part) {
    return (double)n_values * (double)part >
           (double)space->n_rows * (double)space->points.n_columns;
}

fc_status fc_take_census(fc_run *run, const fc_space *space, fc_census *c) {
    *c = (fc_census){0};
    for (int64_t row = 0; row < space->n_rows; row++) {
        const int64_t count = count_values(run->isa, space, row, &c->has_negative);
        const double square = fc_square_of_row(space, row);
        c->n_values += count;
        c->most_values = FC_MAX(c->most_values, count);
        c->greatest_square = FC_MAX(c->greatest_square, square);
        FC_TRY(fc_check(run));
    }
    c->is_long = c->n_values >= FC_LONG_ROW * space->n_rows;
    c->is_filled = is_filled(space, c->n_values, FC_FILLED_PART);
    return FC_OK;
}

double fc_share_of_close_pairs(const fc_space *space, double share, double least) {
    const int64_t n = space->n_rows;
    double n_close = 0;
    for (int probe = 0; probe < FC_MIN(PROBES, n); probe++) {
        const int64_t a = (int64_t)(fc_mix(2 * probe) % n);
        const int64_t b = (a + 1 + (int64_t)(fc_mix(2 * probe + 1) % (n - 1))) % n;
        n_close += fc_reduced_distance(space, a, space, b) <
                   share * (fc_square_of_row(space, a) + fc_square_of_row(space, b)) + least;
    }
    return n_close / PROBES;
}

static fc_status copy_values(fc_run *run, const fc_space *space, int64_t n_values,
                             fc_sparse *copy) {
    const fc_points cells = cells_of(space);
    int64_t *indptr, count = 0;
    int32_t *indices;
    double *values;
    FC_NEW_ZEROED(run, indptr, space->n_rows + 1);
    FC_NEW(run, indices, n_values + 1);
    FC_NEW(run, values, n_values + 1);
    for (int64_t row = 0; row < space->n_rows; indptr[++row] = count) {
        const int64_t start = start_of(space, row), end = start_of(space, row + 1);
        for (int64_t at = start; at < end; at++) {
            indices[count] =
                fc_is_sparse(space) ? space->sparse.indices[at] : (int32_t)(at - start);
            values[count] = fc_point_value(&cells, 0, at);
            count += values[count] != 0;
        }
        FC_TRY(fc_check(run));
    }
    *copy = (fc_sparse){space->n_rows, space->points.n_columns, indptr, indices, NULL, values};
    return FC_OK;
}

fc_status fc_compact_rows(fc_run *run, const fc_space *space, fc_compact_limits limits,
                          fc_space *compact) {
    const int64_t n = space->n_rows, d = space->points.n_columns;
    int64_t n_values = 0;
    bool has_negative = false;
    *compact = (fc_space){0};
    if (d < limits.least_values * limits.filled_part || d > INT32_MAX)
        return FC_OK;
    for (int64_t row = 0; row < n; row++) {
        if (is_filled(space, n_values += count_values(run->isa, space, row, &has_negative),
                      limits.filled_part))
            return FC_OK;
        FC_TRY(fc_check(run));
    }
    if (n_values < limits.least_values * n || n_values == start_of(space, n) ||
        12.0 * (double)(n_values + n + 1) > limits.room)
        return FC_OK;
    *compact = (fc_space){fc_sparse_metric_named(space->lengths ? "cosine" : "euclidean"), n,
                          .points = {.n_rows = n, .n_columns = d}, .lengths = space->lengths};
    return copy_values(run, space, n_values, &compact->sparse);
}

void fc_compact_rows_free(fc_run *run, fc_space *compact) {
    const fc_sparse rows = compact->sparse;
    FC_FREE_ALL(run, (void *)rows.indptr, (void *)rows.indices, (void *)rows.wide);
}
