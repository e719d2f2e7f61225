/* The distance of record, one pair at a time: the definition that every kernel must equal. */
#include "spaces/space.h"

#include <float.h>
#include <math.h>
#include <string.h>

static double sparse_cell(const fc_graph *graph, int64_t line, int64_t column) {
    int64_t low = graph->indptr[line], end = graph->indptr[line + 1];
    for (int64_t high = end; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (graph->indices[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end && graph->indices[low] == column ? graph->data[low] : INFINITY;
}

static double matrix_cell(const fc_space *space, int64_t line, int64_t column) {
    if (space->layout == FC_SPARSE)
        return sparse_cell(&space->graph, line, column);
    if (space->layout != FC_FULL) {
        int64_t low = FC_MIN(line, column), high = FC_MAX(line, column);
        if (low == high)
            return 0;
        bool square = space->layout == FC_UPPER;
        line = square ? low : 0;
        column = square ? high : low * (2 * space->n_lines - low - 3) / 2 + high - 1;
    }
    double value = fc_point_value(&space->points, line, column);
    return value > 0 ? value : 0;
}

#define GAP(column) fabs(fc_coordinate(a, row_a, column) - fc_coordinate(b, row_b, column))

static double widest_gap(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double widest = 0;
    for (int64_t column = 0; column < a->points.n_columns; column++) {
        double gap = GAP(column);
        widest = FC_MAX(widest, gap);
    }
    return widest;
}

/* Gaps are taken relative to the widest, so that no power overflows. */
static double minkowski(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    const double widest = widest_gap(a, row_a, b, row_b), p = a->parameter;
    const int whole = fc_whole_power(p);
    double total = 0;
    for (int64_t column = 0; column < a->points.n_columns && widest > 0; column++) {
        double share = GAP(column) / widest, term = whole ? share : pow(share, p);
        for (int power = 1; power < whole; power++)
            term *= share;
        total += term;
    }
    return widest * pow(total, 1 / p);
}

static double sum_of_squares(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    enum { PIECE = 32 };
    double total = 0, scratch[2][PIECE];
    for (int64_t first = 0; first < a->points.n_columns; first += PIECE) {
        const int64_t count = FC_MIN(PIECE, a->points.n_columns - first);
        const double *x = fc_coordinates(a, row_a, first, count, scratch[0]);
        const double *y = fc_coordinates(b, row_b, first, count, scratch[1]);
        for (int64_t i = 0; i < count; i++)
            total += (x[i] - y[i]) * (x[i] - y[i]);
    }
    return total;
}

double fc_reduced_distance(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    const int64_t n_columns = a->points.n_columns;
    double total = 0;
    if (a == b && row_a == row_b)
        return 0;
    switch (a->metric) {
    case FC_PRECOMPUTED:
        return matrix_cell(a, a->ids ? a->ids[row_a] : row_a, b->ids ? b->ids[row_b] : row_b);
    case FC_JACCARD:
        return fc_jaccard_distance(fc_sets_overlap(&a->sets, row_a, &b->sets, row_b));
    case FC_MINKOWSKI:
        return minkowski(a, row_a, b, row_b);
    case FC_CHEBYSHEV:
        return widest_gap(a, row_a, b, row_b);
    case FC_MANHATTAN:
        for (int64_t column = 0; column < n_columns; column++)
            total += GAP(column);
        return total;
    case FC_HAMMING:
        for (int64_t column = 0; column < n_columns; column++)
            total += GAP(column) > 0;
        return total;
    default:
        return sum_of_squares(a, row_a, b, row_b);
    }
}

double fc_finish(const fc_space *space, double reduced) {
    switch (space->metric) {
    case FC_EUCLIDEAN:
        return sqrt(reduced);
    case FC_COSINE:
        return FC_MIN(reduced, 4) / 2;
    case FC_ARC:
        return 2 * asin(sqrt(FC_MIN(reduced, 4)) / 2) * space->parameter;
    case FC_HAMMING:
        return reduced / (double)space->points.n_columns;
    default:
        return reduced;
    }
}

/* Bisection on the bits, which order as non-negative doubles do. */
double fc_reduced_limit(const fc_space *space, double radius) {
    double reduced = DBL_MAX;
    uint64_t within = 0, beyond;
    memcpy(&beyond, &reduced, sizeof beyond);
    for (beyond++; beyond - within > 1;) {
        uint64_t middle = within + (beyond - within) / 2;
        memcpy(&reduced, &middle, sizeof reduced);
        *(fc_finish(space, reduced) <= radius ? &within : &beyond) = middle;
    }
    memcpy(&reduced, &within, sizeof reduced);
    return reduced;
}
