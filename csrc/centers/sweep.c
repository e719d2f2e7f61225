/* Sorts the centres along the column in which they are most spread out. O(k) time and memory. */
#include "centers/sweep.h"

#include <math.h>

#include "base/sort.h"

/* By the number of columns. Fewer are quicker to meet all, in tiles. */
static const int32_t LEAST_CENTERS[FC_SWEEP_COLUMNS + 1] = {0, 400, 400, 800};

fc_status fc_sweep_open(fc_run *run, fc_sweep *sweep, int64_t d, int32_t k) {
    *sweep = (fc_sweep){.run = run, .stride = (int64_t)k + 2 * FC_SWEEP_STEP};
    if (d > FC_SWEEP_COLUMNS || k < LEAST_CENTERS[d])
        return FC_OK;
    FC_NEW(run, sweep->coordinates, d * sweep->stride);
    FC_NEW(run, sweep->labels, k);
    FC_NEW(run, sweep->keys, k);
    for (int64_t at = 0; at < d * sweep->stride; at++)
        sweep->coordinates[at] = at % sweep->stride < FC_SWEEP_STEP ? -INFINITY : INFINITY;
    return FC_OK;
}

void fc_sweep_close(fc_run *run, fc_sweep *sweep) {
    FC_FREE_ALL(run, sweep->coordinates, sweep->labels, sweep->keys);
}

void fc_sweep_set(fc_sweep *sweep, const fc_filter *filter, int64_t d) {
    if (!sweep->coordinates || !filter->usable)
        return;
    double spreads[FC_SWEEP_COLUMNS] = {0};
    int widest = 0;
    for (int column = 0; column < d; column++) {
        for (int64_t label = 0; label < filter->count; label++) /* roots mute far centres */
            spreads[column] += sqrtf(fabsf(filter->lines[label * filter->padded + column]));
        widest = spreads[column] > spreads[widest] ? column : widest;
    }
    for (int32_t label = 0; label < filter->count; label++) {
        sweep->keys[label] = fc_key_of_double(filter->lines[label * filter->padded + widest]);
        sweep->labels[label] = label;
    }
    if (fc_sort_by_key(sweep->run, sweep->keys, sweep->labels, filter->count) != FC_OK)
        return;
    for (int i = 0; i < d; i++) {
        const int column = sweep->columns[i] = (widest + i) % (int)d;
        float *line = sweep->coordinates + i * sweep->stride + FC_SWEEP_STEP;
        for (int64_t place = 0; place < filter->count; place++)
            line[place] = filter->lines[sweep->labels[place] * filter->padded + column];
    }
}
