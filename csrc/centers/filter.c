/* The memory of the float32 filter: O(k d), and a tile for each worker. */
#include "centers/filter.h"

fc_status fc_filter_open(fc_run *run, fc_filter *filter, int64_t n_columns, int32_t capacity) {
    int64_t padded = fc_round_up(n_columns, FC_WIDEST_VECTOR);
    int64_t slots = fc_round_up(capacity, FC_FILTER_GROUP);
    *filter = (fc_filter){.padded = padded, .tile_size = padded * FC_FILTER_TILE_ROWS};
    FC_NEW_ZEROED(run, filter->origin, padded);
    FC_NEW_ZEROED(run, filter->narrow_origin, padded);
    FC_NEW_ZEROED(run, filter->lines, slots * padded);
    FC_NEW(run, filter->norms, slots);
    FC_NEW(run, filter->coordinates, slots * n_columns);
    FC_NEW(run, filter->bias, slots);
    FC_NEW(run, filter->tiles, filter->tile_size * fc_workers(run));
    return FC_OK;
}

void fc_filter_close(fc_run *run, fc_filter *filter) {
    FC_FREE_ALL(run, filter->origin, filter->narrow_origin, filter->lines, filter->norms,
                filter->coordinates, filter->bias, filter->tiles);
}
