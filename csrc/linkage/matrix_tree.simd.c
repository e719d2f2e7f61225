/* One line of a pass. See matrix_tree.c. */
#include "linkage/matrix_tree.h"

#include "simd/loads.h"

FC_INLINE void offer(const fc_points *matrix, int64_t start, int64_t i, int64_t j,
                     fc_outward rows) {
    const double cell = fc_point_value(matrix, 0, start + j), length = cell > 0 ? cell : 0;
    if (rows.components[i] == rows.components[j])
        return;
    if (length < rows.least[j])
        rows.least[j] = length, rows.nearest[j] = (int32_t)i;
    if (length < rows.least[i])
        rows.least[i] = length, rows.nearest[i] = (int32_t)j;
}

void FC_SIMD(fc_offer_line)(const fc_points *matrix, int64_t start, int64_t i, int64_t n,
                            fc_outward rows) {
    enum { STEP = 8, AHEAD = 256 };
    const fc_points m = *matrix;
    const vd own = vd_set(rows.components[i]);
    const int64_t last_cell = m.n_rows * m.n_columns - 1;
    int64_t j = i + 1;
    for (; j + STEP <= n; j += STEP) {
        const vd best = vd_set(rows.least[i]);
        unsigned lanes = 0;
        FC_PREFETCH((const char *)m.values +
                    FC_MIN(start + j + AHEAD, last_cell) * fc_value_size(&m));
        FC_UNROLL for (int lane = 0; lane < STEP; lane += VD_LANES) {
            const int64_t at = j + lane;
            const vd cells = vd_load_cells(m.values, start + at, m.storage);
            lanes |= (vd_bits(vd_lt(cells, vd_max(vd_load(rows.least + at), best))) &
                      ~vd_bits(vd_eq(vd_load(rows.components + at), own)))
                     << lane;
        }
        for (; lanes; lanes &= lanes - 1)
            offer(&m, start, i, j + fc_lowest_bit(lanes), rows);
    }
    for (; j < n; j++)
        offer(&m, start, i, j, rows);
}
