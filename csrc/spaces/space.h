/* Rows with a metric, and the distance of record between two of them.
 *
 * A distance is fc_finish of a reduced distance, and never falls as that rises, so searches compare
 * reduced distances. For points, the reduced distance is float64 arithmetic on the differences of
 * the coordinates, in column order and without FMA. It is symmetric, and every kernel gives its
 * bits. Cosine and the great-circle metrics are functions of the chord between unit vectors. */
#ifndef FC_SPACE_H
#define FC_SPACE_H

#include <math.h>

#include "base/graph.h"
#include "base/points.h"
#include "base/sparse.h"
#include "spaces/metrics.h"
#include "spaces/sets.h"

typedef enum {
    FC_FULL,      /* `points` is the matrix */
    FC_UPPER,     /* the same, but symmetric only up to rounding: read above the diagonal */
    FC_CONDENSED, /* `points` is the upper triangle as one row */
    FC_SPARSE     /* `graph` is the matrix, and an absent pair is infinitely far apart */
} fc_layout;

struct fc_space {
    const fc_metric *metric;
    int64_t n_rows;
    double parameter;
    fc_points points;
    const double *lengths; /* NULL, or a coordinate is a value divided by its row's length */
    /* Gower's, by column. Its points are float64, with NaN for a missing cell. */
    const double *ranges;
    fc_sparse sparse; /* `points` then has only their shape */
    fc_sets sets;
    /* Precomputed: row i is line ids[i] (i when NULL) of a matrix with n_lines columns. A distance
     * is read from the first space's matrix, so the second may have nothing but ids. */
    fc_layout layout;
    int64_t n_lines;
    const int32_t *ids;
    fc_graph graph;
};

FC_INLINE fc_space fc_euclidean_space(fc_points points) {
    return (fc_space){
        .metric = fc_metric_named("euclidean"), .n_rows = points.n_rows, .points = points};
}

FC_INLINE fc_space fc_euclidean_sparse_space(fc_sparse rows) {
    return (fc_space){
        .metric = fc_sparse_metric_named("euclidean"), .n_rows = rows.n_rows, .sparse = rows};
}

FC_INLINE bool fc_has_coordinates(const fc_space *space) {
    return space->metric->rows == FC_POINTS;
}
FC_INLINE bool fc_is_sparse(const fc_space *space) {
    return space->metric->rows == FC_SPARSE_POINTS;
}
FC_INLINE bool fc_has_sets(const fc_space *space) { return space->metric->rows == FC_SETS; }
FC_INLINE bool fc_is_matrix(const fc_space *space) { return space->metric->rows == FC_MATRIX; }
FC_INLINE bool fc_sums_squares(const fc_space *space) { return space->metric->norm == FC_SQUARES; }
FC_INLINE bool fc_can(const fc_space *space, fc_ability ability) {
    return space->metric->abilities & ability;
}
FC_INLINE int64_t fc_dimensions(const fc_space *space) {
    return fc_has_coordinates(space) ? space->points.n_columns : 0;
}

FC_INLINE const char *fc_value_address(const fc_space *space, int64_t row, int64_t column) {
    const int64_t cell = row * space->points.n_columns + column;
    return (const char *)space->points.values + cell * fc_value_size(&space->points);
}

FC_INLINE double fc_coordinate(const fc_space *space, int64_t row, int64_t column) {
    double value = fc_point_value(&space->points, row, column);
    return space->lengths ? value / space->lengths[row] : value;
}

/* Columns [first, first + count) of a row: in place where they are stored so, else in `scratch`. */
FC_INLINE const double *fc_coordinates(const fc_space *space, int64_t row, int64_t first,
                                       int64_t count, double *scratch) {
    const int64_t start = row * space->points.n_columns + first;
    const double *wide = fc_point_cells(&space->points, start, count, scratch);
    if (!space->lengths)
        return wide;
    const double length = space->lengths[row];
    for (int64_t i = 0; i < count; i++)
        scratch[i] = wide[i] / length;
    return scratch;
}

/* The two spaces have the same metric, and new rows go first. Within one space (a == b), a row is
 * at distance 0 from itself, even an empty set. */
FC_INLINE double fc_reduced_distance(const fc_space *a, int64_t row_a, const fc_space *b,
                                     int64_t row_b) {
    return a == b && row_a == row_b ? 0 : a->metric->reduce(a, row_a, b, row_b);
}
double fc_finish(const fc_space *space, double reduced);
FC_INLINE double fc_distance(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b) {
    return fc_finish(a, fc_reduced_distance(a, row_a, b, row_b));
}
/* The reduced distance that finishes as this one, up to rounding. Infinity stays. */
double fc_about_reduced(const fc_space *space, double distance);
/* The greatest finite reduced distance whose distance is at most `radius`. */
double fc_reduced_limit(const fc_space *space, double radius);

/* Minkowski's terms take whole powers up to this by multiplying. */
enum { FC_WHOLE_POWERS = 16 };
FC_INLINE int fc_whole_power(double p) { return p <= FC_WHOLE_POWERS && p == (int)p ? (int)p : 0; }
FC_INLINE double fc_power(double share, double p) {
    const int whole = fc_whole_power(p);
    double term = whole ? share : pow(share, p);
    for (int power = 1; power < whole; power++)
        term *= share;
    return term;
}

#endif
