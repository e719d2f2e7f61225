/* FasterPAM's inner loop without branches. Each candidate has a lane, so its sums go in row order
 * and have the same bits on every level. */
#include "centers/medoids.h"

#include "centers/pair_floors.h"
#include "simd/transpose.h"

void FC_SIMD(fc_floor_tile)(const fc_pair_floors *floors, const int32_t *others, int width,
                            int64_t first, int64_t count, double *tile) {
    const vd unit = vd_set(floors->unit);
    for (int c = 0; c < width; c += VD_LANES) {
        const float *lines[VD_LANES];
        for (int v = 0; v < VD_LANES; v++) {
            lines[v] = floors->lines + others[c + v] * floors->space->n_rows + first;
            for (int64_t i = 0; i < count && first + 2 * count <= floors->space->n_rows; i += 16)
                FC_PREFETCH(lines[v] + count + i);
        }
        for (int64_t i = 0; i < count; i += VD_LANES) {
            vd square[VD_LANES];
            FC_UNROLL for (int v = 0; v < VD_LANES; v++) square[v] =
                vd_mul(vd_load_floats(lines[v] + i), unit);
            vd_transpose(square);
            FC_UNROLL for (int v = 0; v < VD_LANES; v++)
                vd_store(tile + (i + v) * width + c, square[v]);
        }
    }
}

void FC_SIMD(fc_turn_lines)(const fc_points *matrix, const int32_t *rows, int width, int64_t first,
                            int64_t count, double *tile) {
    for (int c = 0; c < width; c += VD_LANES) {
        const double *lines[VD_LANES];
        for (int v = 0; v < VD_LANES; v++) {
            lines[v] = (const double *)matrix->values + rows[c + v] * matrix->n_columns + first;
            for (int64_t i = 0; i < count && first + 2 * count <= matrix->n_columns; i += 8)
                FC_PREFETCH(lines[v] + count + i);
        }
        for (int64_t i = 0; i < count; i += VD_LANES) {
            vd square[VD_LANES];
            for (int v = 0; v < VD_LANES; v++)
                square[v] = vd_load(lines[v] + i);
            vd_transpose(square);
            for (int v = 0; v < VD_LANES; v++)
                vd_store(tile + (i + v) * width + c,
                         vd_select(vd_lt(vd_zero(), square[v]), square[v], vd_zero()));
        }
    }
}

FC_INLINE void add_changes(const double *distances, const fc_two_nearest *rows,
                           const double *weights, int64_t count, int width, double *changes) {
    vd gains[FC_MOST_CANDIDATES / VD_LANES];
    FC_UNROLL
    for (int v = 0; v < width / VD_LANES; v++)
        gains[v] = vd_load(changes + v * VD_LANES);
    for (int64_t i = 0; i < count; i++, distances += width) {
        vd nearest = vd_set(rows[i].nearest_distance), second = vd_set(rows[i].second_distance);
        vd weight = vd_set(weights ? weights[i] : 1);
        double *losses = changes + (1 + (int64_t)rows[i].nearest) * width;
        FC_UNROLL
        for (int v = 0; v < width / VD_LANES; v++) {
            vd distance = vd_load(distances + v * VD_LANES);
            vd if_kept = vd_min(distance, nearest);
            vd gain = vd_sub(nearest, if_kept), loss = vd_sub(vd_min(distance, second), if_kept);
            if (weights) {
                gain = vd_mul(gain, weight);
                loss = vd_mul(loss, weight);
            }
            gains[v] = vd_add(gains[v], gain);
            vd_store(losses + v * VD_LANES, vd_add(vd_load(losses + v * VD_LANES), loss));
        }
    }
    FC_UNROLL
    for (int v = 0; v < width / VD_LANES; v++)
        vd_store(changes + v * VD_LANES, gains[v]);
}

void FC_SIMD(fc_add_swap_changes)(const double *distances, const fc_two_nearest *rows,
                                  const double *weights, int64_t count, int width,
                                  double *changes) {
    if (width == FC_GROUP)
        add_changes(distances, rows, weights, count, FC_GROUP, changes);
    else if (weights)
        add_changes(distances, rows, weights, count, FC_MOST_CANDIDATES, changes);
    else
        add_changes(distances, rows, NULL, count, FC_MOST_CANDIDATES, changes);
}
