/* The memory of Elkan's bounds, which is a quarter of the rows' own at most, or LEAST_BUDGET. */
#include "centers/floors.h"

#define LEAST_BUDGET (48 << 20)

fc_status fc_floors_open(fc_run *run, fc_floors *floors, const fc_members *members, int32_t k,
                         bool lasting) {
    int64_t stride = fc_round_up(k, FC_WIDEST_VECTOR);
    int64_t budget = FC_MAX(members->count * fc_member_bytes(members) / 4, LEAST_BUDGET);
    int64_t n_rows = lasting ? FC_MIN(members->count, budget / (4 * stride + 8)) : 0;
    *floors = (fc_floors){.n_rows = n_rows, .stride = stride};
    FC_NEW(run, floors->floors, n_rows * stride);
    FC_NEW(run, floors->last, n_rows);
    FC_NEW_ZEROED(run, floors->drift, stride);
    FC_NEW(run, floors->scratch, fc_workers(run) * 2 * FC_FILTER_TILE_ROWS * stride);
    return FC_OK;
}

void fc_floors_follow(fc_floors *floors, const fc_filter *filter, const double *moves) {
    bool carries_on = moves && filter->usable && filter->scale == floors->scale;
    floors->scale = filter->usable ? filter->scale : 0;
    for (int32_t c = 0; carries_on && c < filter->count; c++) {
        double drift = floors->drift[c] + moves[c] * filter->scale + 0x1p-100;
        carries_on = drift < FC_FILTER_LARGEST_NORM;
        floors->drift[c] = carries_on ? (float)drift * FC_ROUNDED_UP : 0;
    }
    if (carries_on)
        return;
    memset(floors->drift, 0, (size_t)floors->stride * sizeof *floors->drift);
    for (int64_t i = 0; i < floors->n_rows; i++)
        floors->last[i].label = -1;
}

void fc_floors_close(fc_run *run, fc_floors *floors) {
    FC_FREE_ALL(run, floors->floors, floors->last, floors->drift, floors->scratch);
}
