/* Prepares the float32 filter. Rounding the inputs and the d steps of the score and of the norm
 * costs at most 2 (d + 3) 2^-24 (|x| + |c|) (Higham, Accuracy and Stability of Numerical
 * Algorithms, section 3.1). The floor covers underflow and the rounding of offsets. */
#include "centers/filter.h"

#include <float.h>
#include <stdlib.h>

#include "simd/vec.h"

#define MOST_COLUMNS 50000 /* past this the bound is too loose to decide anything */
#define SCALE_LEEWAY 8     /* powers of two */

FC_INLINE double middle_of(double a, double b, double c) {
    return FC_MAX(FC_MIN(a, b), FC_MIN(FC_MAX(a, b), c));
}

/* A median of medians, because one far centre would drag a mean away from all the rows. */
static void choose_origin(fc_filter *filter, const fc_centers *centers, const fc_points *points) {
    int64_t d = points->n_columns, starts[9];
    for (int i = 0; i < 9; i++)
        starts[i] = (int64_t)(i % 3 * 3 + i / 3) * centers->count / 9 * d;
    const double *anchors = centers->anchors, *offsets = centers->offsets;
    double *restrict origin = filter->origin;
    for (int64_t column = 0; column < d; column++) {
        double v[9];
        FC_UNROLL
        for (int i = 0; i < 9; i++)
            v[i] = anchors[starts[i] + column] + offsets[starts[i] + column];
        origin[column] = middle_of(middle_of(v[0], v[1], v[2]), middle_of(v[3], v[4], v[5]),
                                   middle_of(v[6], v[7], v[8]));
    }
    for (int64_t column = 0; points->storage != FC_FLOAT64 && column < d; column++)
        origin[column] = filter->narrow_origin[column] =
            (float)FC_MAX(-FLT_MAX, FC_MIN(origin[column], FLT_MAX));
}

FC_INLINE double from_origin(const fc_filter *filter, const fc_centers *center, int64_t column) {
    return (center->anchors[column] - filter->origin[column]) + center->offsets[column];
}

FC_INLINE vd some_from_origin(const fc_filter *filter, const fc_centers *center, int64_t column) {
    return vd_add(vd_sub(vd_load(center->anchors + column), vd_load(filter->origin + column)),
                  vd_load(center->offsets + column));
}

/* The greatest size of a coordinate, and of an offset. */
static double find_reach(const fc_filter *filter, const fc_centers *centers, int64_t d,
                         double *longest_offset) {
    vd reaches = vd_zero(), offsets = vd_zero();
    double reach = 0, offset = 0;
    for (int64_t j = 0; j < centers->count; j++) {
        fc_centers center = fc_some_centers(centers, j, 1, d);
        int64_t column = 0;
        for (; column + VD_LANES <= d; column += VD_LANES) {
            reaches = vd_max(reaches, vd_abs(some_from_origin(filter, &center, column)));
            offsets = vd_max(offsets, vd_abs(vd_load(center.offsets + column)));
        }
        for (; column < d; column++) {
            reach = FC_MAX(reach, fabs(from_origin(filter, &center, column)));
            offset = FC_MAX(offset, fabs(center.offsets[column]));
        }
    }
    *longest_offset = vd_greatest(vd_max(offsets, vd_set(offset)));
    return vd_greatest(vd_max(reaches, vd_set(reach)));
}

/* Returns the centre's norm. */
static double narrow_center(const fc_filter *filter, fc_centers center, int64_t d, float *line) {
    vd norms = vd_zero();
    int64_t column = 0;
    for (; column + VD_LANES <= d; column += VD_LANES) {
        vd value = vd_mul(some_from_origin(filter, &center, column), vd_set(filter->scale));
        vd_store_floats(line + column, value);
        norms = vd_add(norms, center.manhattan ? vd_abs(value) : vd_mul(value, value));
    }
    double norm = column ? vd_sum(norms) : 0;
    for (; column < d; column++) {
        double value = from_origin(filter, &center, column) * filter->scale;
        line[column] = (float)value;
        norm += center.manhattan ? fabs(value) : value * value;
    }
    return norm;
}

static void interleave(fc_filter *filter, int64_t d) {
    float factor = filter->manhattan ? 1 : -2;
    for (int64_t first = 0; first < filter->count; first += FC_FILTER_GROUP) {
        const float *lines = filter->lines + first * filter->padded;
        float *restrict group = filter->coordinates + first * d;
        for (int64_t column = 0; column < d; column++) {
            FC_UNROLL
            for (int c = 0; c < FC_FILTER_GROUP; c++)
                group[column * FC_FILTER_GROUP + c] = factor * lines[c * filter->padded + column];
        }
    }
}

void FC_SIMD(fc_filter_set)(fc_filter *filter, const fc_centers *centers, const fc_points *points) {
    int64_t d = points->n_columns, k = centers->count;
    filter->count = centers->count;
    filter->manhattan = centers->manhattan;
    choose_origin(filter, centers, points);
    double offset, reach = find_reach(filter, centers, d, &offset);
    /* Centres reach 2^30, which leaves room for rows far beyond them and for detail far below. */
    int limit = points->storage != FC_FLOAT64 ? 100 : 440;
    int exponent = reach > 0 ? FC_MIN(30 - ilogb(reach), limit) : 0;
    if (filter->scale > 0 && abs(ilogb(filter->scale) - exponent) <= SCALE_LEEWAY)
        exponent = ilogb(filter->scale);
    filter->scale = ldexp(1, exponent);
    offset *= filter->scale;
    double floor =
        (double)d * (0x1p-120 + (filter->manhattan ? 0x1p-48 * offset : 0x1p-72 * offset * offset));
    filter->usable = d <= MOST_COLUMNS && exponent >= -limit && floor < FC_FILTER_LARGEST_NORM;
    if (!filter->usable)
        return;
    filter->floor = (float)floor;
    filter->error = (float)((double)(d + 8) * 0x1.04p-23);

    filter->largest_norm = 0;
    for (int64_t j = 0; j < k; j++) {
        double norm = narrow_center(filter, fc_some_centers(centers, j, 1, d), d,
                                    filter->lines + j * filter->padded);
        filter->bias[j] = (float)(norm * (!filter->manhattan - (double)filter->error) - floor);
        filter->norms[j] = (float)norm;
        filter->largest_norm = FC_MAX(filter->largest_norm, filter->norms[j]);
    }
    for (int64_t j = k; j % FC_FILTER_GROUP; j++)
        filter->bias[j] = INFINITY;
    interleave(filter, d);
}
