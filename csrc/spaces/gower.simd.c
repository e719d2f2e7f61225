/* Gower's distance (1971) from a few rows to a panel. Lanes hold different pairs, so each sum runs
 * in column order. A missing cell is NaN, and so is any gap that it takes part in. */
#include "spaces/terms.h"

enum { ROWS = FC_GROUP_VECTORS > 2 ? 1 : 4 / FC_GROUP_VECTORS };

FC_INLINE void add_column(bool divides, int n_rows, const double *x, const double *group, vd range,
                          vd totals[][FC_GROUP_VECTORS], vd counts[][FC_GROUP_VECTORS]) {
    const vd one = vd_set(1);
    FC_UNROLL for (int r = 0; r < n_rows; r++) {
        FC_UNROLL for (int v = 0; v < FC_GROUP_VECTORS; v++) {
            const vd gap = vd_abs(vd_sub(vd_set(x[r]), vd_load(group + v * VD_LANES)));
            const vd counted = vd_select(vd_eq(gap, gap), one, vd_zero());
            const vd share = divides ? vd_div(gap, range) : gap;
            totals[r][v] = vd_add(totals[r][v], vd_select(vd_lt(share, one), share, counted));
            counts[r][v] = vd_add(counts[r][v], counted);
        }
    }
}

FC_INLINE void meet_group(int n_rows, const fc_space *space, const double *const *lines,
                          const double *group, double *out, int64_t stride) {
    vd totals[ROWS][FC_GROUP_VECTORS], counts[ROWS][FC_GROUP_VECTORS];
    FC_UNROLL for (int r = 0; r < n_rows; r++) {
        FC_UNROLL for (int v = 0; v < FC_GROUP_VECTORS; v++) totals[r][v] = counts[r][v] =
            vd_zero();
    }
    for (int64_t column = 0; column < space->points.n_columns; column++, group += FC_GROUP) {
        const double range = space->ranges[column];
        double x[ROWS];
        FC_UNROLL for (int r = 0; r < n_rows; r++) x[r] = lines[r][column];
        if (range == 1)
            add_column(false, n_rows, x, group, vd_set(1), totals, counts);
        else
            add_column(true, n_rows, x, group, vd_set(range), totals, counts);
    }
    FC_UNROLL for (int r = 0; r < n_rows; r++) {
        FC_UNROLL for (int v = 0; v < FC_GROUP_VECTORS; v++) vd_store(
            out + r * stride + v * VD_LANES, vd_select(vd_eq(counts[r][v], vd_zero()), vd_set(1),
                                                       vd_div(totals[r][v], counts[r][v])));
    }
}

void FC_SIMD(fc_gower_tile)(const fc_space *space, const int32_t *rows, int64_t first,
                            int64_t count, const fc_panel *panel, int64_t begin, int64_t end,
                            double *out, int64_t stride) {
    for (int64_t i = first, n_rows; i < first + count; i += n_rows, out += n_rows * stride) {
        const double *lines[ROWS];
        n_rows = i + ROWS <= first + count ? ROWS : 1;
        for (int r = 0; r < ROWS; r++) {
            const int64_t at = i + FC_MIN(r, n_rows - 1);
            lines[r] = (const double *)fc_value_address(space, rows ? rows[at] : at, 0);
        }
        for (int64_t place = begin; place < end; place += FC_GROUP)
            if (n_rows == ROWS)
                meet_group(ROWS, space, lines, fc_panel_at(panel, place), out + (place - begin),
                           stride);
            else
                meet_group(1, space, lines, fc_panel_at(panel, place), out + (place - begin),
                           stride);
    }
}
