/* Lower bounds from wide rows to every centre, which last from step to step (Elkan, "Using the
 * triangle inequality to accelerate k-means", 2003). They are distances in the filter's units.
 *
 * Invariant: row i is at least floors[i][c] - drift[c] from centre c, and at most its ceiling plus
 * drift[label] from the centre that it was last given. */
#ifndef FC_CENTERS_FLOORS_H
#define FC_CENTERS_FLOORS_H

#include "centers/filter.h"

#define FC_ROUNDED_UP (1 + 0x1p-21f)
#define FC_ROUNDED_DOWN (1 - 0x1p-21f)

typedef struct {
    float ceiling;
    int32_t label; /* -1 while the row has no bounds */
} fc_last_center;

typedef struct {
    int64_t n_rows; /* the first rows have bounds: as many as there is room for */
    int64_t stride; /* the centres, in whole vectors */
    float *floors;
    fc_last_center *last;
    float *drift; /* by centre: all its moves so far */
    double scale;
    /* For each worker: a tile's scores, then floors for those of its rows that have none. */
    float *scratch;
} fc_floors;

FC_INLINE float *fc_floor_scratch(const fc_floors *floors, int worker) {
    return floors->scratch + worker * 2 * FC_FILTER_TILE_ROWS * floors->stride;
}

/* Without `lasting` there is only the scratch. */
fc_status fc_floors_open(fc_run *run, fc_floors *floors, const fc_members *members, int32_t k,
                         bool lasting);
/* Call this once the filter is set. `moves` bounds how far each centre has come since the last. */
void fc_floors_follow(fc_floors *floors, const fc_filter *filter, const double *moves);
void fc_floors_close(fc_run *run, fc_floors *floors);

#endif
