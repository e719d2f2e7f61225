/* All distances between some rows and a packed panel of rows, with the bits of fc_distance.
 *
 * Throughout, (rows, first, count) names rows[first .. first + count), or the row numbers
 * first .. first + count themselves when `rows` is NULL. */
#ifndef FC_TILE_H
#define FC_TILE_H

#include "base/run.h"
#include "spaces/space.h"

enum { FC_GROUP = 8 };

/* Coordinates lie in groups of FC_GROUP places, column by column. The last group is filled up with
 * copies of the last row. Once packed, a panel may be shared by threads. */
struct fc_panel {
    const fc_space *space;
    int64_t count, n_columns; /* no columns for a space without coordinates */
    int32_t *rows;            /* by place */
    double *values;
};

/* Column c of this place is at [c * FC_GROUP], and the rest of its group follows it. */
FC_INLINE double *fc_panel_at(const fc_panel *panel, int64_t place) {
    int64_t lane = place & (FC_GROUP - 1);
    return panel->values + (place - lane) * panel->n_columns + lane;
}

fc_status fc_panel_init(fc_run *run, fc_panel *panel, const fc_space *space, int64_t capacity);
void fc_panel_free(fc_run *run, fc_panel *panel);
/* Replaces the contents. Serial, for a panel that a worker reuses. */
void fc_panel_pack(fc_panel *panel, const int32_t *rows, int64_t first, int64_t count);
/* Copies in the coordinates of places [begin, end), whose `rows` are set, and fills up the group.
 */
void fc_panel_fill(fc_panel *panel, int64_t begin, int64_t end);
/* Allocates and packs, in parallel. */
fc_status fc_panel_build(fc_run *run, fc_panel *panel, const fc_space *space, const int32_t *rows,
                         int64_t first, int64_t count);

/* How many places to take at a time so that they stay in the first-level cache. */
FC_INLINE int64_t fc_tile_width(const fc_space *space) {
    return FC_MIN(FC_MAX(4096 / FC_MAX(fc_dimensions(space), 1) / 32 * 32, 32), 256);
}

/* For the table of metrics. All but the first two finish FC_AS_IS. */
fc_tile_kernel fc_tile_by_pairs, fc_tile_by_norm, fc_tile_by_overlap, fc_tile_of_matrix,
    fc_tile_of_gower;

FC_DECLARE_KERNEL(void, fc_point_tile,
                  (const fc_space *space, const int32_t *rows, int64_t first, int64_t count,
                   const fc_panel *panel, int64_t begin, int64_t end, double *out, int64_t stride,
                   bool finish));
FC_DECLARE_KERNEL(void, fc_gower_tile,
                  (const fc_space *space, const int32_t *rows, int64_t first, int64_t count,
                   const fc_panel *panel, int64_t begin, int64_t end, double *out, int64_t stride));

/* out[i * stride + (place - begin)] = the distance from the i-th named row of `space` to that
 * place. `begin` is a multiple of FC_GROUP, and each line is written up to the next such multiple,
 * so stride >= fc_round_up(end - begin, FC_GROUP). A multiple of 4 rows by 32 places is fastest. */
FC_INLINE void fc_tile(const fc_run *run, const fc_space *space, const int32_t *rows, int64_t first,
                       int64_t count, const fc_panel *panel, int64_t begin, int64_t end,
                       double *out, int64_t stride) {
    space->metric->tile(run, space, rows, first, count, panel, begin, end, out, stride, true);
}
/* The same with reduced distances. */
FC_INLINE void fc_reduced_tile(const fc_run *run, const fc_space *space, const int32_t *rows,
                               int64_t first, int64_t count, const fc_panel *panel, int64_t begin,
                               int64_t end, double *out, int64_t stride) {
    space->metric->tile(run, space, rows, first, count, panel, begin, end, out, stride, false);
}

#endif
