/* A window of centres grows on the side where the next is nearer in the sorted column, until that
 * one is clearly farther than the best. Distances are from float32 differences: narrowing moves the
 * row and a centre by 2^-24 of their lengths, and the centre's is at most the row's plus their
 * distance. */
#include "centers/sweep.h"

#include "simd/vec.h"

#define CLEARLY 2 /* times the least square, which leaves the row a lead */
#define RELATIVE 0x1p-17

FC_INLINE double sweep_row(const fc_sweep *sweep, const fc_filter *filter, int d, const float *row,
                           int32_t *label) {
    const float *sorted = sweep->coordinates + FC_SWEEP_STEP;
    int64_t begin = 0;
    for (int64_t left = filter->count; left > FC_SWEEP_STEP / 4; left -= left / 2)
        begin += sorted[begin + left / 2] < row[0] ? left / 2 : 0;
    begin -= FC_SWEEP_STEP / 2 - FC_SWEEP_STEP / 8;
    vf best = vf_set(INFINITY), second = best, starts = vf_zero();
    float gap;
    for (int64_t first = begin, end = begin + FC_SWEEP_STEP;;) {
        for (int v = 0; v < FC_SWEEP_STEP; v += VF_LANES) {
            vf square = vf_zero();
            for (int i = 0; i < d; i++) {
                const vf apart =
                    vf_sub(vf_load(sorted + i * sweep->stride + first + v), vf_set(row[i]));
                square = vf_fma(apart, apart, square);
            }
            starts = vf_select(vf_lt(square, best), vf_from_bits((uint32_t)(first + v)), starts);
            second = vf_min(second, vf_max(best, square));
            best = vf_min(best, square);
        }
        const float below = row[0] - sorted[FC_MAX(begin - 1, -1)];
        const float above = sorted[FC_MIN(end, filter->count)] - row[0];
        gap = FC_MIN(below, above);
        if (gap == INFINITY || (gap > 0 && vf_bits(vf_lt(best, vf_set(gap * gap / CLEARLY)))))
            break;
        const int64_t step_down = below < above ? FC_SWEEP_STEP : 0;
        begin -= step_down;
        first = step_down ? begin : end;
        end += FC_SWEEP_STEP - step_down;
    }
    const float least = vf_least(best);
    const vf_mask is_least = vf_eq(best, vf_set(least));
    const unsigned lanes = vf_bits(is_least);
    if (lanes & (lanes - 1))
        return 0;
    int32_t firsts[VF_LANES];
    memcpy(firsts, &starts, sizeof firsts);
    *label = sweep->labels[firsts[fc_lowest_bit(lanes)] + fc_lowest_bit(lanes)];
    const float next = sqrtf(vf_least(vf_select(is_least, second, best)));
    return FC_MIN(next, gap) * (1 - RELATIVE) - sqrtf(least) * (1 + RELATIVE);
}

FC_INLINE void sweep_rows(const fc_sweep *sweep, const fc_filter *filter, const fc_members *members,
                          int d, const int32_t *positions, int count, int32_t *labels,
                          double *leads) {
    const double unit = 1 / filter->scale, floor = 4 * sqrt(filter->floor);
    for (int i = 0; i < count; i++) {
        const void *cells = fc_member(members, positions[i]);
        double values[FC_SWEEP_COLUMNS], length = 0;
        float row[FC_SWEEP_COLUMNS];
        for (int j = 0; j < d; j++) {
            const int column = sweep->columns[j];
            values[j] = (fc_cell(cells, column, members->points.storage) - filter->origin[column]) *
                        filter->scale;
            length += fabs(values[j]);
        }
        labels[i] = 0, leads[i] = 0;
        if (!(length * length < FC_FILTER_LARGEST_NORM))
            continue;
        for (int j = 0; j < d; j++)
            row[j] = (float)values[j];
        const double lead = sweep_row(sweep, filter, d, row, labels + i) - 0x1p-21 * length - floor;
        leads[i] = FC_MAX(lead, 0) * unit;
    }
}

void FC_SIMD(fc_sweep_rows)(const fc_sweep *sweep, const fc_filter *filter,
                            const fc_members *members, const int32_t *positions, int count,
                            int32_t *labels, double *leads) {
    if (members->points.n_columns == 1)
        sweep_rows(sweep, filter, members, 1, positions, count, labels, leads);
    else if (members->points.n_columns == 2)
        sweep_rows(sweep, filter, members, 2, positions, count, labels, leads);
    else
        sweep_rows(sweep, filter, members, 3, positions, count, labels, leads);
}
