/* Distances and their argmin in one register-blocked pass, for *.simd.c files. A row is settled
 * when its best centre's upper bound is below every other lower bound. */
#ifndef FC_CENTERS_BEST_TILE_H
#define FC_CENTERS_BEST_TILE_H

#include "centers/coarse_tile.h"
#include "centers/nearest.h"

/* What wide rows go on from. */
typedef struct {
    float *scores; /* by centre, then row, without the row's own term */
    float norms[TILE_ROWS], ceilings[TILE_ROWS];
} tile_bounds;

FC_INLINE vf as_distances(vf errors, bool manhattan) {
    return manhattan ? errors : vf_sqrt(errors);
}

/* Positive leads are settled, and the other labels are good guesses. `kept` may be NULL. */
FC_INLINE void filter_tile(const fc_center_search *search, const int32_t *positions, int remaining,
                           bool coarsely, bool manhattan, float *tile, int32_t *labels,
                           double *leads, tile_bounds *kept) {
    const fc_filter *filter = &search->filter;
    int64_t d = search->members->points.n_columns;
    int count = FC_MIN(remaining, TILE_ROWS);
    vf norms[TILE_VECTORS], best[TILE_VECTORS], second[TILE_VECTORS], winner[TILE_VECTORS];
    pack_tile(filter, search->members, positions, count, manhattan, tile, norms);
    vf units[TILE_VECTORS];
    if (coarsely)
        round_tile(tile, d, norms, units);
    for (int v = 0; v < TILE_VECTORS; v++) {
        best[v] = second[v] = vf_set(INFINITY);
        winner[v] = vf_zero();
    }

    lookahead next = look_ahead(filter, search->members, positions, remaining);
    for (int64_t first = 0; first < filter->count; first += BLOCK_CENTERS) {
        fetch_some(&next, search->members);
        vf scores[BLOCK_CENTERS][TILE_VECTORS];
        if (coarsely)
            score_block_coarsely(filter, &search->coarse, tile, units, d, first, scores);
        else
            score_block(filter, tile, d, first, manhattan, scores);
        FC_UNROLL
        for (int c = 0; c < BLOCK_CENTERS; c++) {
            vf number = vf_from_bits((uint32_t)(first + c));
            FC_UNROLL
            for (int v = 0; v < TILE_VECTORS; v++) {
                if (kept)
                    vf_store(kept->scores + (first + c) * TILE_ROWS + v * VF_LANES, scores[c][v]);
                winner[v] = vf_select(vf_lt(scores[c][v], best[v]), number, winner[v]);
                second[v] = vf_min(second[v], vf_max(best[v], scores[c][v]));
                best[v] = vf_min(best[v], scores[c][v]);
            }
        }
    }

    float lead[TILE_ROWS], numbers[TILE_ROWS], error = filter->error;
    for (int v = 0; v < TILE_VECTORS; v++) {
        vf base = own_terms(filter, norms[v]);
        vf lower = vf_max(vf_add(second[v], base), vf_zero());
        vf score = vf_add(vf_add(best[v], base), vf_set(2 * filter->floor));
        if (coarsely)
            score = vf_add(score, coarse_shortfall(&search->coarse, winner[v], units[v]));
        /* The winner's |c| is at most the largest, and at most 2 |x| + 2 its error. */
        vf by_largest =
            vf_fma(vf_add(norms[v], vf_set(filter->largest_norm)), vf_set(2 * error), score);
        vf by_distance = vf_mul(vf_fma(norms[v], vf_set(6 * error), score), vf_set(1 + 5 * error));
        vf upper = as_distances(vf_min(by_largest, by_distance), manhattan);
        vf gap = vf_sub(
            vf_mul(as_distances(lower, manhattan), vf_set(1 - 4 * (float)FC_BOUND_MARGIN)), upper);
        vf_mask in_range = vf_lt(norms[v], vf_set(FC_FILTER_LARGEST_NORM));
        vf_store(lead + v * VF_LANES,
                 vf_select(vf_both(in_range, vf_lt(vf_zero(), gap)), gap, vf_zero()));
        vf_store(numbers + v * VF_LANES, winner[v]);
        if (kept) {
            vf_store(kept->norms + v * VF_LANES, norms[v]);
            vf_store(kept->ceilings + v * VF_LANES, vf_mul(upper, vf_set(FC_ROUNDED_UP)));
        }
    }
    double unit = 1 / filter->scale;
    for (int i = 0; i < count; i++) {
        memcpy(labels + i, numbers + i, sizeof *labels);
        leads[i] = lead[i] * unit;
    }
}

#endif
