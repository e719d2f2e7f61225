/* Squares as |x|^2 + |c|^2 - 2 x.c, where that is a fair share of |x|^2 + |c|^2. Nearer pairs get
 * the distance of record. Each centre has a lane and nothing is fused, so every level gives the
 * same bits. */
#include "centers/distances.h"

#include "centers/record.h"
#include "spaces/products.h"

enum {
    GROUP = FC_MEASURED_CENTERS,
    VECTORS = GROUP / VD_LANES,
    ROWS = VECTORS > 2 ? 8 / VECTORS : 4
};
#define LEAST_SQUARE 1e-290 /* below this, products may underflow */

FC_INLINE void move_row(const fc_center_products *job, int64_t position, fc_storage storage,
                        double *restrict line) {
    const void *row = fc_member(job->members, position);
    const double *anchor = job->centers->anchors, *middle = job->middle;
    for (int64_t column = 0, d = job->members->points.n_columns; column < d; column++)
        line[column] = (fc_cell(row, column, storage) - anchor[column]) - middle[column];
}

static void multiply(const double *lines, const double *group, int64_t d,
                     double products[ROWS][GROUP]) {
    vd sums[ROWS][VECTORS];
    for (int r = 0; r < ROWS; r++)
        for (int v = 0; v < VECTORS; v++)
            sums[r][v] = vd_zero();
    for (int64_t column = 0; column < d; column++, group += GROUP)
        for (int r = 0; r < ROWS; r++)
            for (int v = 0; v < VECTORS; v++)
                sums[r][v] = vd_add(sums[r][v], vd_mul(vd_set(lines[r * d + column]),
                                                       vd_load(group + v * VD_LANES)));
    for (int r = 0; r < ROWS; r++)
        for (int v = 0; v < VECTORS; v++)
            vd_store(products[r] + v * VD_LANES, sums[r][v]);
}

void FC_SIMD(fc_distances_by_products)(const fc_center_products *job, int64_t begin, int64_t end,
                                       int worker) {
    const int64_t d = job->members->points.n_columns, k = job->centers->count, count = end - begin;
    double *lines = job->scratch + worker * FC_MEASURED_ROWS * d, squares[FC_MEASURED_ROWS];
    for (int64_t i = 0; i < fc_round_up(count, ROWS); i++) {
        const int64_t position = FC_MIN(begin + i, end - 1);
#define MOVE(storage) move_row(job, position, storage, lines + i * d)
        FC_FOR_STORAGE(job->members->points.storage, MOVE);
        squares[i] =
            member_error(job->members, position, job->centers->anchors, job->middle, false);
    }
    for (int64_t first = 0; first < k; first += GROUP) {
        const double *group = job->groups + first * (d + 1);
        double products[FC_MEASURED_ROWS][GROUP];
        for (int64_t i = 0; i < count; i += ROWS)
            multiply(lines + i * d, group, d, products + i);
        for (int64_t i = 0; i < count; i++)
            for (int64_t c = 0; c < FC_MIN(k - first, GROUP); c++) {
                const double both = squares[i] + group[d * GROUP + c];
                double square = both - 2 * products[i][c];
                if (square <= FC_LEAST_SHARE * both + LEAST_SQUARE)
                    square = error_against(job->members, begin + i, job->centers, first + c);
                job->out[(begin + i) * k + first + c] = sqrt(square);
            }
    }
}
