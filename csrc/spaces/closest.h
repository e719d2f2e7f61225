/* The least distances between a few rows and all places of a panel, without keeping the rest.
 *
 * Rows are named as for fc_tile, and are at most FC_CLOSEST_ROWS. The first of equal places wins.
 */
#ifndef FC_CLOSEST_H
#define FC_CLOSEST_H

#include "spaces/tile.h"

enum { FC_CLOSEST_ROWS = 64 };

/* For each row, its nearest place and the reduced distance to it. */
fc_status fc_nearest_places(fc_run *run, const fc_space *space, const int32_t *rows, int64_t first,
                            int64_t count, const fc_panel *panel, int32_t *nearest, double *least);

typedef struct {
    double nearest_distance, second_distance; /* the second is infinite for one place */
    int32_t nearest, second;
} fc_two_nearest;

FC_INLINE void fc_offer_place(fc_two_nearest *row, int32_t place, double distance) {
    if (distance < row->nearest_distance)
        *row = (fc_two_nearest){distance, row->nearest_distance, place, row->nearest};
    else if (distance < row->second_distance) {
        row->second_distance = distance;
        row->second = place;
    }
}

/* For each row, its two nearest places and the distances to them. */
fc_status fc_two_nearest_places(fc_run *run, const fc_space *space, const int32_t *rows,
                                int64_t first, int64_t count, const fc_panel *panel,
                                fc_two_nearest *out);

/* Lowers *least to the least of up to 64 cells of a tile. Returns which, or -1 if none is lower. */
FC_DECLARE_KERNEL(int, fc_lower_least, (const double *line, int width, double *least));

#endif
