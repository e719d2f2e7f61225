/* Vectors only ask whether all their cells are within the extremes so far, which a NaN is not. The
 * few that fail are taken in cell by cell. */
#include "encode/matrix.h"

#include "simd/loads.h"
#include "simd/transpose.h"

enum { ALL_LANES = (1 << VD_LANES) - 1 };

static void take_in(fc_survey *s, double cell, double mirror) {
    const double gap = fabs(cell - mirror);
    s->has_nan |= isnan(cell) || isnan(mirror);
    s->low = cell < s->low ? cell : s->low;
    s->high = cell > s->high ? cell : s->high;
    s->gap = gap > s->gap ? gap : s->gap; /* two infinities give NaN, and so no gap */
}

FC_INLINE vd load(const fc_points *matrix, int64_t at) {
    return vd_load_cells(matrix->values, at, matrix->storage);
}

FC_INLINE vd_mask in_range(const fc_survey *s, vd cells) {
    return vd_both(vd_le(vd_set(s->low), cells), vd_le(cells, vd_set(s->high)));
}

void FC_SIMD(fc_survey_cells)(const fc_points *matrix, int64_t first, int64_t count,
                              fc_survey *found) {
    const fc_points m = *matrix;
    fc_survey s = *found;
    for (int64_t at = first, end = first + count; at < end; at += VD_LANES) {
        if (at + VD_LANES <= end && vd_bits(in_range(&s, load(&m, at))) == ALL_LANES)
            continue;
        for (int64_t cell = at; cell < FC_MIN(at + VD_LANES, end); cell++)
            take_in(&s, fc_point_value(&m, 0, cell), fc_point_value(&m, 0, cell));
    }
    *found = s;
}

FC_INLINE bool is_known(const fc_survey *s, const fc_points *m, int64_t at, const fc_points *mirror,
                        int64_t mirror_at) {
    vd mirrors[VD_LANES];
    for (int lane = 0; lane < VD_LANES; lane++)
        mirrors[lane] = load(mirror, mirror_at + lane * mirror->n_columns);
    vd_transpose(mirrors);
    unsigned known = ALL_LANES;
    for (int lane = 0; lane < VD_LANES; lane++) {
        const vd cells = load(m, at + lane * m->n_columns);
        const vd_mask is_near = vd_le(vd_abs(vd_sub(cells, mirrors[lane])), vd_set(s->gap));
        known &=
            vd_bits(vd_both(in_range(s, cells), vd_either(is_near, vd_eq(cells, mirrors[lane]))));
    }
    return known == ALL_LANES;
}

void FC_SIMD(fc_survey_tile)(const fc_points *matrix, int64_t first, int64_t height, int64_t width,
                             const fc_points *mirror, fc_survey *found) {
    const fc_points m = *matrix, below = *mirror;
    fc_survey s = *found;
    for (int64_t top = 0; top < height; top += VD_LANES)
        for (int64_t left = 0; left < width; left += VD_LANES) {
            const int64_t bottom = FC_MIN(top + VD_LANES, height),
                          right = FC_MIN(left + VD_LANES, width);
            if (bottom - top == VD_LANES && right - left == VD_LANES &&
                is_known(&s, &m, first + top * m.n_columns + left, &below,
                         left * below.n_columns + top))
                continue;
            for (int64_t i = top; i < bottom; i++)
                for (int64_t j = left; j < right; j++)
                    take_in(&s, fc_point_value(&m, i, first + j), fc_point_value(&below, j, i));
        }
    *found = s;
}
