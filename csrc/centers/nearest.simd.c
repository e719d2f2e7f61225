/* The nearest centres of narrow rows. Those that the float32 filter leaves unsettled, ties among
 * them, get the distance of record to every centre. */
#include "centers/best_tile.h"

#define EXACT_CENTERS 4

FC_INLINE void exact_tile(const fc_center_search *search, const int32_t *positions,
                          const int32_t *slots, int count, int n_vectors, bool manhattan,
                          double *tile, int32_t *labels, double *leads) {
    const fc_centers *centers = search->centers;
    int64_t d = search->members->points.n_columns;
    int width = n_vectors * VD_LANES;
    fc_storage storage = search->members->points.storage;
    for (int i = 0; i < width; i++) {
        const void *row = fc_member(search->members, positions[slots[FC_MIN(i, count - 1)]]);
        for (int64_t column = 0; column < d; column++)
            tile[column * width + i] = fc_cell(row, column, storage);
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

void FC_SIMD(fc_nearest_narrow)(const fc_center_search *search, const int32_t *positions, int count,
                                int worker, int32_t *labels, double *leads) {
    const fc_filter *filter = &search->filter;
    float *narrow = filter->tiles + worker * filter->tile_size;
    const bool sweeps = filter->usable && search->sweep.coordinates;
    if (sweeps)
        FC_SIMD(fc_sweep_rows)(&search->sweep, filter, search->members, positions, count, labels,
                               leads);
    for (int at = 0; filter->usable && !sweeps && at < count; at += TILE_ROWS)
        if (filter->manhattan)
            filter_tile(search, positions + at, count - at, false, true, narrow, labels + at,
                        leads + at, NULL);
        else
            filter_tile(search, positions + at, count - at, false, false, narrow, labels + at,
                        leads + at, NULL);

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

    double wide[FC_WIDE * 2 * VD_LANES];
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
