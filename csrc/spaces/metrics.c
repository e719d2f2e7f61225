/* The table of metrics, and the distance of record for each, one pair at a time: the definition
 * that every kernel must equal. A new metric is one function and one row here. */
#include "spaces/metrics.h"

#include <math.h>
#include <string.h>

#include "spaces/tile.h"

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

static double look_up(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    return matrix_cell(a, a->ids ? a->ids[row_a] : row_a, b->ids ? b->ids[row_b] : row_b);
}

static double jaccard(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    return fc_jaccard_distance(fc_sets_overlap(&a->sets, row_a, &b->sets, row_b));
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
    double total = 0;
    for (int64_t column = 0; column < a->points.n_columns && widest > 0; column++)
        total += fc_power(GAP(column) / widest, p);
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

static double sum_of_gaps(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double total = 0;
    for (int64_t column = 0; column < a->points.n_columns; column++)
        total += GAP(column);
    return total;
}

static double mismatches(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double total = 0;
    for (int64_t column = 0; column < a->points.n_columns; column++)
        total += GAP(column) > 0;
    return total;
}

/* The mean over the columns that both rows fill, or 1 if there are none. */
static double gower(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    double total = 0, count = 0;
    for (int64_t column = 0; column < a->points.n_columns; column++) {
        const double share = GAP(column) / a->ranges[column];
        total += isnan(share) ? 0 : FC_MIN(share, 1);
        count += !isnan(share);
    }
    return count ? total / count : 1;
}

#define EARTH_RADIUS 6371008.8 /* metres: the mean radius of the WGS 84 ellipsoid */

enum {
    OF_A_NORM = FC_HAS_BOXES | FC_HAS_PIVOTS | FC_HAS_MEANS,
    OF_A_GRID = OF_A_NORM | FC_HAS_CELLS
};

static const fc_metric METRICS[] = {
    {"euclidean", FC_POINTS, sum_of_squares, FC_ROOT, fc_tile_by_norm, FC_SQUARES,
     .abilities = OF_A_GRID},
    {"manhattan", FC_POINTS, sum_of_gaps, FC_AS_IS, fc_tile_by_norm, FC_ABSOLUTES,
     .abilities = OF_A_NORM},
    {"chebyshev", FC_POINTS, widest_gap, FC_AS_IS, fc_tile_by_norm, FC_WIDEST,
     .abilities = OF_A_GRID},
    {"minkowski", FC_POINTS, minkowski, FC_AS_IS, fc_tile_by_norm, FC_POWERS,
     .abilities = OF_A_NORM},
    {"cosine", FC_POINTS, sum_of_squares, FC_HALF, fc_tile_by_norm, FC_SQUARES,
     .abilities = OF_A_GRID},
    {"correlation", FC_POINTS, sum_of_squares, FC_HALF, fc_tile_by_norm, FC_SQUARES,
     .abilities = OF_A_GRID},
    {"hamming", FC_POINTS, mismatches, FC_PER_COLUMN, fc_tile_by_norm, FC_MISMATCHES,
     .abilities = FC_HAS_PIVOTS},
    {"gower", FC_POINTS, gower, FC_AS_IS, fc_tile_of_gower, FC_NO_NORM, .abilities = 0},
    {"jaccard", FC_SETS, jaccard, FC_AS_IS, fc_tile_by_overlap, FC_NO_NORM,
     .abilities = FC_HAS_SET_JOIN},
    {"haversine", FC_POINTS, sum_of_squares, FC_ARC, fc_tile_by_norm, FC_SQUARES,
     .abilities = OF_A_GRID, .radius = 1},
    {"geographic", FC_POINTS, sum_of_squares, FC_ARC, fc_tile_by_norm, FC_SQUARES,
     .abilities = OF_A_GRID, .radius = EARTH_RADIUS},
    {"precomputed", FC_MATRIX, look_up, FC_AS_IS, fc_tile_of_matrix, FC_NO_NORM, .abilities = 0},
};

const fc_metric *fc_metric_at(int64_t place) {
    return (uint64_t)place < sizeof METRICS / sizeof *METRICS ? &METRICS[place] : NULL;
}

const fc_metric *fc_metric_named(const char *name) {
    const fc_metric *metric;
    for (int64_t place = 0; (metric = fc_metric_at(place)) && strcmp(metric->name, name);)
        place++;
    return metric;
}
