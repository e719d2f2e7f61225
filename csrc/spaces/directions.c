/* Each row is worked out alone, so a new row gets the same bits as its fitted copy. */
#include "spaces/directions.h"

#include <math.h>

#define RADIANS_PER_DEGREE 0.017453292519943295

typedef struct {
    fc_points points;
    bool in_degrees;
    double *out;
    const fc_sparse *sparse; /* if not NULL, in place of the points */
} job;

enum { STRANDS = 8 };

FC_INLINE double scaled_length(fc_storage storage, const fc_points *points, int64_t row,
                               double scale) {
    const int64_t start = row * points->n_columns;
    double sums[STRANDS] = {0}, total = 0;
    int64_t column = 0;
    for (; column + STRANDS <= points->n_columns; column += STRANDS)
        for (int strand = 0; strand < STRANDS; strand++) {
            double value = fc_cell(points->values, start + column + strand, storage) * scale;
            sums[strand] += value * value;
        }
    for (; column < points->n_columns; column++) {
        double value = fc_cell(points->values, start + column, storage) * scale;
        total += value * value;
    }
    for (int strand = 0; strand < STRANDS; strand++)
        total += sums[strand];
    return sqrt(total) / scale;
}

/* Each square goes to the sum that it would in a dense row. */
static double sparse_length(const fc_sparse *rows, int64_t row, double scale) {
    const int64_t in_strands = rows->n_columns - rows->n_columns % STRANDS;
    double sums[STRANDS + 1] = {0};
    FC_FOR_EACH_STORED(at, rows, row) {
        const double value = fc_stored_value(rows, at) * scale;
        const uint32_t column = (uint32_t)rows->indices[at];
        sums[column < in_strands ? column % STRANDS : STRANDS] += value * value;
    }
    for (int strand = 0; strand < STRANDS; strand++)
        sums[STRANDS] += sums[strand];
    return sqrt(sums[STRANDS]) / scale;
}

FC_INLINE double length_of(const job *j, int64_t row, double scale) {
#define DENSE(storage) scaled_length(storage, &j->points, row, scale)
    return j->sparse ? sparse_length(j->sparse, row, scale)
                     : FC_FOR_STORAGE(j->points.storage, DENSE);
}

static fc_status measure_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const job j = *(job *)context;
    for (int64_t row = begin; row < end; row++) {
        j.out[row] = length_of(&j, row, 1);
        if (j.out[row] < 0x1p-400) /* the squares may have underflowed */
            j.out[row] = length_of(&j, row, 0x1p600);
    }
    return FC_OK;
}

fc_status fc_row_lengths(fc_run *run, const fc_points *points, double *lengths) {
    return fc_parallel_for(run, points->n_rows, 1 + (1 << 18) / points->n_columns, measure_rows,
                           &(job){*points, .out = lengths});
}

fc_status fc_sparse_lengths(fc_run *run, const fc_sparse *rows, double *lengths) {
    const int64_t of_row = 4 + rows->indptr[rows->n_rows] / FC_MAX(rows->n_rows, 1);
    return fc_parallel_for(run, rows->n_rows, 1 + (1 << 17) / of_row, measure_rows,
                           &(job){.sparse = rows, .out = lengths});
}

/* Whole quarter turns come off exactly, so that 180 meets -180 and a pole is one place. */
static void sine_and_cosine(double angle, bool in_degrees, double *sine, double *cosine) {
    int quarters = in_degrees ? (int)(angle / 90 + 8.5) - 8 : 0;
    double rest = in_degrees ? (angle - 90 * quarters) * RADIANS_PER_DEGREE : angle;
    double s = sin(rest), c = cos(rest), turning[4] = {s, c, -s, -c};
    *sine = turning[(quarters + 8) % 4];
    *cosine = turning[(quarters + 9) % 4];
}

static fc_status turn_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const job j = *(job *)context;
    for (int64_t row = begin; row < end; row++) {
        double ring, east, front, *vector = j.out + 3 * row;
        sine_and_cosine(fc_point_value(&j.points, row, 0), j.in_degrees, &vector[2], &ring);
        sine_and_cosine(fc_point_value(&j.points, row, 1), j.in_degrees, &east, &front);
        vector[0] = ring * front;
        vector[1] = ring * east;
    }
    return FC_OK;
}

fc_status fc_unit_vectors(fc_run *run, const fc_points *angles, bool in_degrees, double *vectors) {
    return fc_parallel_for(run, angles->n_rows, 1 << 14, turn_rows,
                           &(job){*angles, in_degrees, vectors, NULL});
}
