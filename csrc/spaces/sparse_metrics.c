/* The metrics of sparse points. Two rows are merged by column, and a column that neither stores
 * adds nothing, so a distance has the bits of the dense one. O(stored values) a pair. */
#include <math.h>
#include <string.h>

#include "spaces/merge.h"
#include "spaces/tile.h"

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

#define SPARSE(name, reduce, finishing, can) \
    {name, FC_SPARSE_POINTS, reduce, finishing, fc_tile_by_pairs, FC_NO_NORM, .abilities = can}

static const fc_metric METRICS[] = {
    SPARSE("euclidean", sum_of_squares, FC_ROOT, FC_HAS_POSTINGS),
    SPARSE("manhattan", sum_of_gaps, FC_AS_IS, 0),
    SPARSE("chebyshev", widest_gap, FC_AS_IS, 0),
    SPARSE("minkowski", minkowski, FC_AS_IS, 0),
    SPARSE("cosine", sum_of_squares, FC_HALF, FC_HAS_POSTINGS),
    SPARSE("hamming", mismatches, FC_PER_COLUMN, 0),
};

const fc_metric *fc_sparse_metric_named(const char *name) {
    for (size_t place = 0; place < sizeof METRICS / sizeof *METRICS; place++)
        if (!strcmp(METRICS[place].name, name))
            return &METRICS[place];
    return NULL;
}
