/* A lower bound on the distance of every pair of rows, in 4 bytes each. */
#ifndef FC_CENTERS_PAIR_FLOORS_H
#define FC_CENTERS_PAIR_FLOORS_H

#include "spaces/closest.h"

typedef struct {
    const fc_space *space;
    float *lines; /* square and symmetric, and followed by FC_GROUP spare cells */
    double unit;  /* the distance that 1 stands for */
} fc_pair_floors;

/* For dense rows under a metric that sums squares. */
fc_status fc_find_pair_floors(fc_run *run, const fc_space *space, fc_pair_floors *floors);

/* Distances from a row to `count` rows from `first`, at most FC_CLOSEST_ROWS. Each is exact, unless
 * it and its floor are both at least that row's second distance in `known`. */
void fc_measure_if_near(const fc_run *run, const fc_pair_floors *floors, int32_t row, int64_t first,
                        int64_t count, const fc_two_nearest *known, double *distances);

/* The floors from `count` rows from `first` to `width` others, as count x width. Both are rounded
 * up to whole groups. */
FC_DECLARE_KERNEL(void, fc_floor_tile,
                  (const fc_pair_floors *floors, const int32_t *others, int width, int64_t first,
                   int64_t count, double *tile));

#endif
