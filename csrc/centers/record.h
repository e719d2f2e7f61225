/* The distance of record between a row and a centre, for *.simd.c files.
 *
 * It is float64 arithmetic on (x - anchor) - offset, without FMA. Below FC_WIDE columns the terms
 * are added in column order, which suits one row in each lane. From there on they go into eight
 * partial sums, which suits one pair at a time. */
#ifndef FC_CENTERS_RECORD_H
#define FC_CENTERS_RECORD_H

#include "centers/model.h"
#include "simd/loads.h"
#include "simd/vec.h"

#define PARTS 8

/* `offset` may be NULL for zeros. */
FC_INLINE double error_in_parts(const void *row, const double *anchor, const double *offset,
                                int64_t d, fc_storage storage, bool manhattan) {
    double error = 0;
    int64_t column = 0;
    if (d >= PARTS) {
        vd sums[PARTS / VD_LANES];
        for (int v = 0; v < PARTS / VD_LANES; v++)
            sums[v] = vd_zero();
        while (column + PARTS <= d)
            for (int v = 0; v < PARTS / VD_LANES; v++, column += VD_LANES) {
                vd x = vd_load_cells(row, column, storage);
                vd apart = vd_sub(x, vd_load(anchor + column));
                apart = offset ? vd_sub(apart, vd_load(offset + column)) : apart;
                sums[v] = vd_add(sums[v], manhattan ? vd_abs(apart) : vd_mul(apart, apart));
            }
        double p[PARTS];
        for (int v = 0; v < PARTS / VD_LANES; v++)
            vd_store(p + v * VD_LANES, sums[v]);
        error = ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
    }
    for (int rest = 0; rest < d % PARTS; rest++, column++) {
        double apart = fc_cell(row, column, storage) - anchor[column];
        apart = offset ? apart - offset[column] : apart;
        error += manhattan ? fabs(apart) : apart * apart;
    }
    return error;
}

/* The error of record if the rows are wide. Any row's is the same on every level. */
FC_INLINE double member_error(const fc_members *members, int64_t position, const double *anchor,
                              const double *offset, bool manhattan) {
    const void *row = fc_member(members, position);
    int64_t d = members->points.n_columns;
#define ERROR_AS(storage)                                              \
    (manhattan ? error_in_parts(row, anchor, offset, d, storage, true) \
               : error_in_parts(row, anchor, offset, d, storage, false))
    return FC_FOR_STORAGE(members->points.storage, ERROR_AS);
}

FC_INLINE double error_against(const fc_members *members, int64_t position,
                               const fc_centers *centers, int64_t label) {
    int64_t at = label * members->points.n_columns;
    return member_error(members, position, centers->anchors + at, centers->offsets + at,
                        centers->manhattan);
}

#endif
