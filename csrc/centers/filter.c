/* Prepares the float32 filter. Rounding the inputs and the d multiply-adds of the dot product and
 * of the norm costs at most 2 (d + 3) 2^-24 (|x|^2 + |c|^2) (Higham, Accuracy and Stability of
 * Numerical Algorithms, section 3.1). The floor covers underflow and the rounding of offsets. */
#include "centers/filter.h"

#include <float.h>
#include <math.h>

#define WIDEST_VECTOR 16
#define ORIGIN_SAMPLE 15
#define MOST_COLUMNS 50000 /* past this the bound is too loose to decide anything */

fc_status fc_filter_open(fc_run *run, fc_filter *filter, int64_t n_columns, int32_t capacity) {
    int64_t padded = fc_round_up(n_columns, WIDEST_VECTOR);
    int64_t slots = fc_round_up(capacity, FC_FILTER_GROUP);
    filter->tile_size = padded * FC_FILTER_TILE_ROWS;
    FC_NEW_ZEROED(run, filter->origin, padded);
    FC_NEW_ZEROED(run, filter->narrow_origin, padded);
    FC_NEW_ZEROED(run, filter->coordinates, slots * n_columns);
    FC_NEW(run, filter->bias, slots);
    FC_NEW(run, filter->tiles, filter->tile_size * fc_workers(run));
    return FC_OK;
}

void fc_filter_close(fc_run *run, fc_filter *filter) {
    FC_FREE_ALL(run, filter->origin, filter->narrow_origin, filter->coordinates, filter->bias,
                filter->tiles);
}

/* A median, because one far centre would drag a mean away from all the rows. */
static double middle_of_column(const fc_centers *centers, int64_t d, int64_t column) {
    double sorted[ORIGIN_SAMPLE] = {0};
    int count = FC_MIN(centers->count, ORIGIN_SAMPLE);
    for (int i = 0; i < count; i++) {
        int64_t at = (int64_t)i * centers->count / count * d + column;
        double value = centers->anchors[at] + centers->offsets[at];
        int slot = i;
        for (; slot > 0 && sorted[slot - 1] > value; slot--)
            sorted[slot] = sorted[slot - 1];
        sorted[slot] = value;
    }
    return sorted[count / 2];
}

FC_INLINE double from_origin(const fc_centers *centers, int64_t at, double origin) {
    return (centers->anchors[at] - origin) + centers->offsets[at];
}

void fc_filter_set(fc_filter *filter, const fc_centers *centers, const fc_points *points) {
    int64_t d = points->n_columns, k = centers->count;
    filter->count = centers->count;
    filter->usable = !centers->manhattan && d <= MOST_COLUMNS;
    if (!filter->usable)
        return;
    for (int64_t column = 0; column < d; column++) {
        double middle = middle_of_column(centers, d, column);
        filter->narrow_origin[column] = (float)FC_MAX(-FLT_MAX, FC_MIN(middle, FLT_MAX));
        filter->origin[column] = points->is_float32 ? filter->narrow_origin[column] : middle;
    }

    double reach = 0, longest_offset = 0;
    for (int64_t j = 0; j < k; j++)
        for (int64_t column = 0; column < d; column++) {
            double away = fabs(from_origin(centers, j * d + column, filter->origin[column]));
            reach = FC_MAX(reach, away);
            longest_offset = FC_MAX(longest_offset, fabs(centers->offsets[j * d + column]));
        }
    /* Centres reach 2^30, which leaves room for rows far beyond them and for detail far below. */
    int limit = points->is_float32 ? 100 : 440;
    int exponent = reach > 0 ? FC_MIN(30 - ilogb(reach), limit) : 0;
    double scale = filter->scale = ldexp(1, exponent);
    double floor = (double)d * (0x1p-120 + 0x1p-72 * pow(longest_offset * scale, 2));
    filter->usable = exponent >= -limit && floor < FC_FILTER_LARGEST_NORM;
    if (!filter->usable)
        return;
    filter->floor = (float)floor;
    filter->error = (float)((double)(d + 8) * 0x1.04p-23);

    double largest_norm = 0;
    for (int64_t j = 0; j < k; j++) {
        float *out = filter->coordinates + (j - j % FC_FILTER_GROUP) * d + j % FC_FILTER_GROUP;
        double norm = 0;
        for (int64_t column = 0; column < d; column++) {
            double value = from_origin(centers, j * d + column, filter->origin[column]) * scale;
            out[column * FC_FILTER_GROUP] = (float)(-2 * value);
            norm += value * value;
        }
        filter->bias[j] = (float)(norm * (1 - (double)filter->error) - floor);
        largest_norm = FC_MAX(largest_norm, norm);
    }
    for (int64_t j = k; j % FC_FILTER_GROUP; j++)
        filter->bias[j] = INFINITY;
    filter->largest_norm = (float)largest_norm;
}
