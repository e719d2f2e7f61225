/* Distances and their argmin in one register-blocked pass. A filter, in 16 bits and then in
 * float32, settles a row when its best centre's upper bound is below every other lower bound. The
 * rest, ties among them, get the distance of record to every centre. */
#include "centers/nearest.h"

#include "centers/coarse_tile.h"

#define EXACT_CENTERS 4

/* Positive leads are settled. The others have no label yet. */
FC_INLINE void filter_tile(const fc_center_search *search, const int32_t *positions, int remaining,
                           bool coarsely, float *tile, int32_t *labels, double *leads) {
    const fc_filter *filter = &search->filter;
    int64_t d = search->members->points.n_columns;
    int count = FC_MIN(remaining, TILE_ROWS);
    vf norms[TILE_VECTORS], best[TILE_VECTORS], second[TILE_VECTORS], winner[TILE_VECTORS];
    pack_tile(filter, search->members, positions, count, tile, norms);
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
            score_block(filter, tile, d, first, scores);
        FC_UNROLL
        for (int c = 0; c < BLOCK_CENTERS; c++) {
            vf number = vf_from_bits((uint32_t)(first + c));
            FC_UNROLL
            for (int v = 0; v < TILE_VECTORS; v++) {
                winner[v] = vf_select(vf_lt(scores[c][v], best[v]), number, winner[v]);
                second[v] = vf_min(second[v], vf_max(best[v], scores[c][v]));
                best[v] = vf_min(best[v], scores[c][v]);
            }
        }
    }

    float lead[TILE_ROWS], numbers[TILE_ROWS], error = filter->error;
    for (int v = 0; v < TILE_VECTORS; v++) {
        vf base = vf_mul(norms[v], vf_set(1 - error));
        vf lower = vf_max(vf_add(second[v], base), vf_zero());
        vf score = vf_add(vf_add(best[v], base), vf_set(2 * filter->floor));
        if (coarsely)
            score = vf_add(score, coarse_shortfall(&search->coarse, winner[v], units[v]));
        /* The winner's |c|^2 is at most the largest, and at most 2 |x|^2 + 2 distance^2. */
        vf by_largest =
            vf_fma(vf_add(norms[v], vf_set(filter->largest_norm)), vf_set(2 * error), score);
        vf by_distance = vf_mul(vf_fma(norms[v], vf_set(6 * error), score), vf_set(1 + 5 * error));
        vf upper = vf_min(by_largest, by_distance);
        vf gap =
            vf_sub(vf_mul(vf_sqrt(lower), vf_set(1 - 4 * (float)FC_BOUND_MARGIN)), vf_sqrt(upper));
        vf_mask in_range = vf_lt(norms[v], vf_set(FC_FILTER_LARGEST_NORM));
        vf_store(lead + v * VF_LANES,
                 vf_select(vf_both(in_range, vf_lt(vf_zero(), gap)), gap, vf_zero()));
        vf_store(numbers + v * VF_LANES, winner[v]);
    }
    double unit = 1 / filter->scale;
    for (int i = 0; i < count; i++) {
        memcpy(labels + i, numbers + i, sizeof *labels);
        leads[i] = lead[i] * unit;
    }
}

static void filter_finely(const fc_center_search *search, const int32_t *positions, int count,
                          float *tile, int32_t *labels, double *leads) {
    for (int at = 0; at < count; at += TILE_ROWS)
        filter_tile(search, positions + at, count - at, false, tile, labels + at, leads + at);
}

/* Both filters in turn. Returns how many rows it got through: it gives up on data whose gaps are
 * too fine for 16 bits. */
static int filter_coarsely(const fc_center_search *search, const int32_t *positions, int count,
                           float *tile, int32_t *labels, double *leads) {
    int32_t slots[FC_NEAREST_BATCH], again[FC_NEAREST_BATCH], found[FC_NEAREST_BATCH];
    double found_leads[FC_NEAREST_BATCH];
    int done = 0, n_again = 0;
    while (done < count && 3 * n_again <= done + TILE_ROWS) {
        filter_tile(search, positions + done, count - done, true, tile, labels + done,
                    leads + done);
        for (int end = FC_MIN(done + TILE_ROWS, count); done < end; done++)
            if (leads[done] <= 0) {
                slots[n_again] = done;
                again[n_again++] = positions[done];
            }
    }
    if (n_again)
        filter_finely(search, again, n_again, tile, found, found_leads);
    for (int i = 0; i < n_again; i++) {
        labels[slots[i]] = found[i];
        leads[slots[i]] = found_leads[i];
    }
    return done;
}

FC_INLINE void exact_tile(const fc_center_search *search, const int32_t *positions,
                          const int32_t *slots, int count, int n_vectors, bool manhattan,
                          double *tile, int32_t *labels, double *leads) {
    const fc_centers *centers = search->centers;
    int64_t d = search->members->points.n_columns;
    int width = n_vectors * VD_LANES;
    bool is_float32 = search->members->points.is_float32;
    for (int i = 0; i < width; i++) {
        const void *row = fc_member(search->members, positions[slots[FC_MIN(i, count - 1)]]);
        for (int64_t column = 0; column < d; column++)
            tile[column * width + i] = fc_cell(row, column, is_float32);
    }

    vd best[2], second[2], winner[2];
    for (int v = 0; v < n_vectors; v++) {
        best[v] = second[v] = vd_set(INFINITY);
        winner[v] = vd_zero();
    }
    for (int64_t first = 0; first < centers->count; first += EXACT_CENTERS) {
        vd sums[EXACT_CENTERS][2];
        int64_t start[EXACT_CENTERS];
        FC_UNROLL
        for (int c = 0; c < EXACT_CENTERS; c++) {
            bool real = first + c < centers->count;
            sums[c][0] = sums[c][1] = vd_set(real ? 0 : INFINITY);
            start[c] = real ? (first + c) * d : 0;
        }
        for (int64_t column = 0; column < d; column++) {
            FC_UNROLL
            for (int c = 0; c < EXACT_CENTERS; c++) {
                vd anchor = vd_set(centers->anchors[start[c] + column]);
                vd offset = vd_set(centers->offsets[start[c] + column]);
                FC_UNROLL
                for (int v = 0; v < n_vectors; v++) {
                    vd x = vd_load(tile + column * width + v * VD_LANES);
                    vd apart = vd_sub(vd_sub(x, anchor), offset);
                    vd term = manhattan ? vd_abs(apart) : vd_mul(apart, apart);
                    sums[c][v] = vd_add(sums[c][v], term);
                }
            }
        }
        FC_UNROLL
        for (int c = 0; c < EXACT_CENTERS; c++) {
            FC_UNROLL
            for (int v = 0; v < n_vectors; v++) {
                vd number = vd_set((double)(first + c));
                winner[v] = vd_select(vd_lt(sums[c][v], best[v]), number, winner[v]);
                second[v] = vd_min(second[v], vd_max(best[v], sums[c][v]));
                best[v] = vd_min(best[v], sums[c][v]);
            }
        }
    }

    int32_t numbers[2 * VD_LANES];
    double lead[2 * VD_LANES];
    for (int v = 0; v < n_vectors; v++) {
        vd lower = manhattan ? second[v] : vd_sqrt(second[v]);
        vd upper = manhattan ? best[v] : vd_sqrt(best[v]);
        vd_store(lead + v * VD_LANES, vd_sub(vd_mul(lower, vd_set(1 - FC_BOUND_MARGIN)), upper));
        vd_store_ints(numbers + v * VD_LANES, winner[v]);
    }
    for (int i = 0; i < count; i++) {
        labels[slots[i]] = numbers[i];
        leads[slots[i]] = lead[i];
    }
}

void FC_SIMD(fc_nearest_batch)(const fc_center_search *search, const int32_t *positions, int count,
                               int worker, int32_t *labels, double *leads) {
    const fc_filter *filter = &search->filter;
    float *narrow = filter->tiles + worker * filter->tile_size;
    if (filter->usable) {
        int done = search->coarse.pairs
                       ? filter_coarsely(search, positions, count, narrow, labels, leads)
                       : 0;
        filter_finely(search, positions + done, count - done, narrow, labels + done, leads + done);
    }

    int32_t unsettled[FC_NEAREST_BATCH];
    int left = 0;
    for (int at = 0; at < count; at += VD_LANES) {
        bool is_whole = at + VD_LANES <= count;
        if (filter->usable && is_whole && !vd_bits(vd_le(vd_load(leads + at), vd_zero())))
            continue;
        for (int i = at; i < FC_MIN(at + VD_LANES, count); i++)
            if (!filter->usable || leads[i] <= 0)
                unsettled[left++] = i;
    }

    double *wide =
        search->exact_tiles + worker * search->members->points.n_columns * FC_EXACT_TILE_ROWS;
    for (const int32_t *slots = unsettled; left > 0; slots += 2 * VD_LANES, left -= 2 * VD_LANES) {
        int taken = FC_MIN(left, 2 * VD_LANES);
        if (search->centers->manhattan)
            exact_tile(search, positions, slots, taken, 2, true, wide, labels, leads);
        else if (taken > VD_LANES)
            exact_tile(search, positions, slots, taken, 2, false, wide, labels, leads);
        else
            exact_tile(search, positions, slots, taken, 1, false, wide, labels, leads);
    }
}
