/* Errors for sums, which need only be the same everywhere: a row's columns go into eight partial
 * sums on every level. */
#include "centers/errors.h"

#include "simd/vec.h"

#define PARTS 8

FC_INLINE double error_of(const void *row, const double *anchor, const double *offset, int64_t d,
                          bool is_float32, bool manhattan) {
    double error = 0;
    int64_t column = 0;
    if (d >= PARTS) {
        vd sums[PARTS / VD_LANES];
        for (int v = 0; v < PARTS / VD_LANES; v++)
            sums[v] = vd_zero();
        while (column + PARTS <= d)
            for (int v = 0; v < PARTS / VD_LANES; v++, column += VD_LANES) {
                vd x = is_float32 ? vd_load_floats((const float *)row + column)
                                  : vd_load((const double *)row + column);
                vd apart = vd_sub(vd_sub(x, vd_load(anchor + column)), vd_load(offset + column));
                sums[v] = vd_add(sums[v], manhattan ? vd_abs(apart) : vd_mul(apart, apart));
            }
        double p[PARTS];
        for (int v = 0; v < PARTS / VD_LANES; v++)
            vd_store(p + v * VD_LANES, sums[v]);
        error = ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
    }
    for (int rest = 0; rest < d % PARTS; rest++, column++) {
        double apart = (fc_cell(row, column, is_float32) - anchor[column]) - offset[column];
        error += manhattan ? fabs(apart) : apart * apart;
    }
    return error;
}

void FC_SIMD(fc_add_errors)(const fc_members *members, const int32_t *labels,
                            const fc_centers *centers, int64_t begin, int64_t end, double *sums) {
    const fc_members rows = *members;
    int64_t d = rows.points.n_columns, ahead = fc_rows_ahead(&rows);
    bool is_float32 = rows.points.is_float32;
    for (int64_t i = begin; i < end; i++) {
        if ((rows.subset || d > 4) && i + ahead < rows.count)
            fc_prefetch_member(&rows, i + ahead);
        if (labels[i] < 0)
            continue;
        const void *row = fc_member(&rows, i);
        const double *anchor = centers->anchors + labels[i] * d,
                     *offset = centers->offsets + labels[i] * d;
        double error = centers->manhattan ? error_of(row, anchor, offset, d, is_float32, true)
                       : is_float32       ? error_of(row, anchor, offset, d, true, false)
                                          : error_of(row, anchor, offset, d, false, false);
        sums[labels[i]] += fc_member_weight(&rows, i) * error;
    }
}
