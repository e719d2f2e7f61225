/* Differences from each centre's rounded position, squared and added in column order. A row so near
 * that the rounding could show gets the distance of record. Each centre has a lane and no square is
 * fused, so every level gives the same bits.
 *
 * For results rounded to float, |x|^2 + |c|^2 - 2 x.c serves where all values within its error
 * bound round alike. The few others get the distance of record. */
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
        line[column] = fc_cell(row, column, storage) - (job->origin ? job->origin[column] : 0);
}

FC_INLINE void add_terms(const double *lines, int64_t stride, const double *group, int64_t count,
                         bool products, double totals[ROWS][GROUP]) {
    const volatile double opaque_minus_one = -1;
    const vd minus_one = vd_set(opaque_minus_one);
    vd sums[ROWS][VECTORS];
#define EACH_SUM \
    FC_UNROLL for (int r = 0; r < ROWS; r++) FC_UNROLL for (int v = 0; v < VECTORS; v++)
    EACH_SUM sums[r][v] = vd_load(totals[r] + v * VD_LANES);
    for (int64_t column = 0; column < count; column++, group += GROUP)
        EACH_SUM {
            /* x + -1 * c has the bits of x - c, and gives work to idle multipliers. */
            const vd x = vd_set(lines[r * stride + column]), c = vd_load(group + v * VD_LANES);
            const vd gap = VD_LANES > 2 && (r + v) % 2 ? vd_fma(c, minus_one, x) : vd_sub(x, c);
            sums[r][v] = products ? vd_fma(x, c, sums[r][v]) : vd_add(sums[r][v], vd_mul(gap, gap));
        }
    EACH_SUM vd_store(totals[r] + v * VD_LANES, sums[r][v]);
}

static double square_of(const double *line, int64_t count) {
    double sums[GROUP] = {0}, total = 0;
    int64_t at = 0;
    for (; at + GROUP <= count; at += GROUP)
        for (int lane = 0; lane < GROUP; lane++)
            sums[lane] += line[at + lane] * line[at + lane];
    for (int lane = 0; lane < GROUP; lane++, at++)
        total += sums[lane] + (at < count ? line[at] * line[at] : 0);
    return total;
}

static double rounded_distance(const fc_center_layout *job, int64_t position, int64_t label,
                               double both_squares, double product) {
    const double square = both_squares - 2 * product;
    const double terms = (double)(job->members->points.n_columns + 16);
    const double slack = 0x1p-50 * (terms * both_squares + 4 * job->offset_square);
    const float least = (float)sqrt(FC_MAX(square - slack, 0));
    if (least > 0 && least == (float)sqrt(square + slack))
        return least;
    return (float)sqrt(error_against(job->members, position, job->centers, label));
}

void FC_SIMD(fc_distances_to_groups)(const fc_center_layout *job, int64_t begin, int64_t end,
                                     int worker) {
    const int64_t d = job->members->points.n_columns, k = job->centers->count, count = end - begin;
    double *lines = job->scratch + worker * FC_MEASURED_ROWS * d, own_squares[FC_MEASURED_ROWS];
    for (int64_t i = 0; i < fc_round_up(count, ROWS); i++) {
#define WIDEN(storage) widen_row(job, FC_MIN(begin + i, end - 1), storage, lines + i * d)
        FC_FOR_STORAGE(job->members->points.storage, WIDEN);
        own_squares[i] = job->origin ? square_of(lines + i * d, d) : 0;
    }
    for (int64_t first = 0; first < k; first += GROUP) {
        const double *group = job->groups + first * (d + 1);
        double totals[FC_MEASURED_ROWS][GROUP] = {{0}};
        for (int64_t column = 0; column < d; column += SLAB)
            for (int64_t i = 0; i < count; i += ROWS) {
#define ADD(products)                                                                      \
    add_terms(lines + i * d + column, d, group + column * GROUP, FC_MIN(SLAB, d - column), \
              products, totals + i)
                job->origin ? ADD(true) : ADD(false);
            }
        for (int64_t i = 0; i < count; i++)
            for (int64_t c = 0; c < FC_MIN(k - first, GROUP); c++) {
                const double total = totals[i][c], last = group[d * GROUP + c];
                double *out = job->out + (begin + i) * k + first + c;
                if (job->origin)
                    *out =
                        rounded_distance(job, begin + i, first + c, own_squares[i] + last, total);
                else if (total < last)
                    *out = sqrt(error_against(job->members, begin + i, job->centers, first + c));
                else
                    *out = sqrt(total);
            }
    }
}
