/* The metrics of sparse points. Two rows are merged by column, and a column that neither stores
 * adds nothing, so a distance has the bits of the dense one. Correlation alone differs from it, by
 * rounding. O(stored values) a pair. */
#include <math.h>
#include <string.h>

#include "spaces/merge.h"
#include "spaces/sparse_tile.h"

static double sum_of_squares(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double total = 0;
    FC_FOR_EACH_GAP(gap, a, row_a, b, row_b, total += gap * gap);
    return total;
}

static double sum_of_gaps(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double total = 0;
    FC_FOR_EACH_GAP(gap, a, row_a, b, row_b, total += fabs(gap));
    return total;
}

static double widest_gap(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double widest = 0;
    FC_FOR_EACH_GAP(gap, a, row_a, b, row_b, widest = FC_MAX(widest, fabs(gap)));
    return widest;
}

static double minkowski(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    const double widest = widest_gap(a, row_a, b, row_b), p = a->parameter;
    double total = 0;
    if (widest > 0)
        FC_FOR_EACH_GAP(gap, a, row_a, b, row_b, total += fc_power(fabs(gap) / widest, p));
    return widest * pow(total, 1 / p);
}

static double mismatches(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double total = 0;
    FC_FOR_EACH_GAP(gap, a, row_a, b, row_b, total += gap != 0);
    return total;
}

/* A centred row would be dense, so each pair works out what centring does to its two rows. */
typedef struct {
    double mean, length;
} centring;

static centring centring_of(const fc_sparse *rows, int64_t row) {
    const double n_zeros = (double)(rows->n_columns - (rows->indptr[row + 1] - rows->indptr[row]));
    double sum = 0, largest = 0, squares = 0;
    FC_FOR_EACH_STORED(at, rows, row) {
        sum += fc_stored_value(rows, at);
        largest = FC_MAX(largest, fabs(fc_stored_value(rows, at)));
    }
    const double mean = sum / (double)rows->n_columns;
    FC_FOR_EACH_STORED(at, rows, row) {
        const double share = (fc_stored_value(rows, at) - mean) / largest;
        squares += share * share;
    }
    squares += n_zeros * (mean / largest) * (mean / largest);
    return (centring){mean, sqrt(squares) * largest};
}

static double centred_squares(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    const centring p = centring_of(&a->sparse, row_a), q = centring_of(&b->sparse, row_b);
    fc_cursor x = fc_cursor_of(a, row_a), y = fc_cursor_of(b, row_b);
    double total = 0, n_zeros = (double)a->sparse.n_columns;
    for (x.length = y.length = 0; x.at < x.end || y.at < y.end; n_zeros--) {
        const int64_t i = x.at < x.end ? x.rows.indices[x.at] : INT64_MAX;
        const int64_t j = y.at < y.end ? y.rows.indices[y.at] : INT64_MAX;
        const double u = i <= j ? fc_take_if(&x, true) : 0, v = j <= i ? fc_take_if(&y, true) : 0;
        const double gap = (u - p.mean) / p.length - (v - q.mean) / q.length;
        total += gap * gap;
    }
    const double of_zeros = p.mean / p.length - q.mean / q.length;
    return total + n_zeros * of_zeros * of_zeros;
}

/* A row claims no norm, since the kernels that go by that want dense coordinates. */
#define TILE_BY(name, norm)                                                                        \
    static void name(const fc_run *run, const fc_space *space, const int32_t *rows, int64_t first, \
                     int64_t count, const fc_panel *panel, int64_t begin, int64_t end,             \
                     double *out, int64_t stride, bool finish) {                                   \
        end = fc_round_up(end, FC_GROUP);                                                          \
        FC_KERNEL(run->isa, fc_sparse_tile)(norm, space, rows, first, count, panel, begin, end,    \
                                            out, stride);                                          \
        for (int64_t i = 0; finish && i < count; i++, out += stride)                               \
            for (int64_t j = 0; j < end - begin; j++)                                              \
                out[j] = fc_finish(space, out[j]);                                                 \
    }

TILE_BY(tile_of_squares, FC_SQUARES)
TILE_BY(tile_of_gaps, FC_ABSOLUTES)
TILE_BY(tile_of_widest, FC_WIDEST)
TILE_BY(tile_of_mismatches, FC_MISMATCHES)

#define SPARSE(name, reduce, finishing, tile, can) \
    {name, FC_SPARSE_POINTS, reduce, finishing, tile, FC_NO_NORM, .abilities = can}

static const fc_metric METRICS[] = {
    SPARSE("euclidean", sum_of_squares, FC_ROOT, tile_of_squares, FC_HAS_POSTINGS),
    SPARSE("manhattan", sum_of_gaps, FC_AS_IS, tile_of_gaps, 0),
    SPARSE("chebyshev", widest_gap, FC_AS_IS, tile_of_widest, 0),
    SPARSE("minkowski", minkowski, FC_AS_IS, fc_tile_by_pairs, 0),
    SPARSE("cosine", sum_of_squares, FC_HALF, tile_of_squares, FC_HAS_POSTINGS),
    SPARSE("correlation", centred_squares, FC_HALF, fc_tile_by_pairs, 0),
    SPARSE("hamming", mismatches, FC_PER_COLUMN, tile_of_mismatches, 0),
};

const fc_metric *fc_sparse_metric_named(const char *name) {
    for (size_t place = 0; place < sizeof METRICS / sizeof *METRICS; place++)
        if (!strcmp(METRICS[place].name, name))
            return &METRICS[place];
    return NULL;
}

fc_norm fc_sparse_norm(const fc_metric *metric) {
    const bool by_pairs = fc_sparse_metric_named(metric->name)->tile == fc_tile_by_pairs;
    return by_pairs ? FC_NO_NORM : fc_metric_named(metric->name)->norm;
}
