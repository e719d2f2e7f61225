/* Differences from each centre's rounded position, squared and added in column order. A row so near
 * that the rounding could show gets the distance of record. Each centre has a lane and no square is
 * fused, so every level gives the same bits. */
#include "centers/distances.h"

#include "centers/record.h"

enum {
    GROUP = FC_MEASURED_CENTERS,
    VECTORS = GROUP / VD_LANES,
    ROWS = VECTORS > 2 ? 8 / VECTORS : 4,
    SLAB = 96 /* columns, so that a group's stay in the first-level cache */
};

FC_INLINE void widen_row(const fc_center_layout *job, int64_t position, fc_storage storage,
                         double *restrict line) {
    const void *row = fc_member(job->members, position);
    for (int64_t column = 0, d = job->members->points.n_columns; column < d; column++)
        line[column] = fc_cell(row, column, storage);
}

FC_INLINE void add_squares(const double *lines, int64_t stride, const double *group, int64_t count,
                           double squares[ROWS][GROUP]) {
    const volatile double opaque_minus_one = -1;
    const vd minus_one = vd_set(opaque_minus_one);
    vd sums[ROWS][VECTORS];
#define EACH_SUM \
    FC_UNROLL for (int r = 0; r < ROWS; r++) FC_UNROLL for (int v = 0; v < VECTORS; v++)
    EACH_SUM sums[r][v] = vd_load(squares[r] + v * VD_LANES);
    for (int64_t column = 0; column < count; column++, group += GROUP)
        EACH_SUM {
            /* x + -1 * c has the bits of x - c, and gives work to idle multipliers. */
            const vd x = vd_set(lines[r * stride + column]), c = vd_load(group + v * VD_LANES);
            const vd gap = VD_LANES > 2 && (r + v) % 2 ? vd_fma(c, minus_one, x) : vd_sub(x, c);
            sums[r][v] = vd_add(sums[r][v], vd_mul(gap, gap));
        }
    EACH_SUM vd_store(squares[r] + v * VD_LANES, sums[r][v]);
}

void FC_SIMD(fc_distances_to_groups)(const fc_center_layout *job, int64_t begin, int64_t end,
                                     int worker) {
    const int64_t d = job->members->points.n_columns, k = job->centers->count, count = end - begin;
    double *lines = job->scratch + worker * FC_MEASURED_ROWS * d;
    for (int64_t i = 0; i < fc_round_up(count, ROWS); i++) {
#define WIDEN(storage) widen_row(job, FC_MIN(begin + i, end - 1), storage, lines + i * d)
        FC_FOR_STORAGE(job->members->points.storage, WIDEN);
    }
    for (int64_t first = 0; first < k; first += GROUP) {
        const double *group = job->groups + first * (d + 1);
        double squares[FC_MEASURED_ROWS][GROUP] = {{0}};
        for (int64_t column = 0; column < d; column += SLAB)
            for (int64_t i = 0; i < count; i += ROWS)
                add_squares(lines + i * d + column, d, group + column * GROUP,
                            FC_MIN(SLAB, d - column), squares + i);
        for (int64_t i = 0; i < count; i++)
            for (int64_t c = 0; c < FC_MIN(k - first, GROUP); c++) {
                double square = squares[i][c];
                if (square < group[d * GROUP + c])
                    square = error_against(job->members, begin + i, job->centers, first + c);
                job->out[(begin + i) * k + first + c] = sqrt(square);
            }
    }
}
