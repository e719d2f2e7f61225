/* Float32 gaps between long rows that lie one after another. They only filter: see cf_margin. */
#ifndef FC_BIRCH_ROUGH_H
#define FC_BIRCH_ROUGH_H

#include "base/common.h"
#include "simd/vec.h"

enum { CF_ROUGH_CELLS = 8 }; /* running sums that keep the multipliers busy */

FC_INLINE vf cf_add_term(vf sum, vf mean, vf query, bool manhattan) {
    vf step = vf_sub(query, mean);
    return manhattan ? vf_add(sum, vf_abs(step)) : vf_fma(step, step, sum);
}

/* gaps[q * n_rows + r] for n_queries * n_rows <= CF_ROUGH_CELLS pairs. Only `n_real` of the rows
 * exist, and the last of those stands in for the rest. */
FC_INLINE void cf_rough_gaps(const float *queries, int n_queries, const float *rows, int n_rows,
                             int64_t n_real, int64_t d, bool manhattan, float *gaps) {
    const float *row[CF_ROUGH_CELLS];
    vf sums[CF_ROUGH_CELLS];
    for (int r = 0; r < n_rows; r++)
        row[r] = rows + FC_MIN(r, n_real - 1) * d;
    for (int cell = 0; cell < n_queries * n_rows; cell++)
        sums[cell] = vf_zero();
    int64_t j = 0;
    for (; j + VF_LANES <= d; j += VF_LANES)
        for (int r = 0; r < n_rows; r++) {
            vf mean = vf_load(row[r] + j);
            for (int q = 0; q < n_queries; q++)
                sums[q * n_rows + r] = cf_add_term(sums[q * n_rows + r], mean,
                                                   vf_load(queries + q * d + j), manhattan);
        }
    if (j < d) { /* the last whole vector, without the columns that were counted */
        vf_mask is_new = vf_le(vf_set((float)(VF_LANES - (d - j))), vf_iota());
        for (int r = 0; r < n_rows; r++)
            for (int q = 0; q < n_queries; q++) {
                vf sum = sums[q * n_rows + r], query = vf_load(queries + q * d + d - VF_LANES);
                vf more = cf_add_term(sum, vf_load(row[r] + d - VF_LANES), query, manhattan);
                sums[q * n_rows + r] = vf_select(is_new, more, sum);
            }
    }
    for (int cell = 0; cell < n_queries * n_rows; cell++)
        gaps[cell] = vf_sum(sums[cell]);
}

#endif
