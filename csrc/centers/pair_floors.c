/* The floors come from the filtered join at 16 bits, and so are about 0.1% low. They differ between
 * instruction sets: they may filter, but no result may depend on them. O(n^2 d) time. */
#include "centers/pair_floors.h"

#include "neighbors/join.h"

typedef struct {
    fc_pair_floors *floors;
    fc_rounded rounded;
} joining;

static fc_status keep_floors(void *context, fc_pair *pairs, int64_t count, int worker) {
    (void)worker;
    const joining *job = context;
    const fc_space *space = job->floors->space;
    const fc_rounding *roundings = job->rounded.roundings;
    const double per_length = (1 - 0x1p-19) / job->rounded.frame.scale;
    const double per_distance = (1 - 0x1p-22) / job->floors->unit;
    float *lines = job->floors->lines;
    for (const fc_pair *pair = pairs; pair < pairs + count; pair++) {
        double root = fc_lower_bound(roundings + pair->a, roundings + pair->b, pair->square);
        root = root > 0 ? root * per_length : 0;
        double floor = fc_finish(space, root * root) * per_distance;
        lines[pair->a * space->n_rows + pair->b] = lines[pair->b * space->n_rows + pair->a] =
            floor > 1e-30 && root > 1e-150 ? (float)FC_MIN(floor, 1e38) : 0;
    }
    return FC_OK;
}

fc_status fc_find_pair_floors(fc_run *run, const fc_space *space, fc_pair_floors *floors) {
    int64_t n = space->n_rows;
    joining job = {.floors = floors};
    fc_frame frame;
    fc_strips strips;
    float *reach;
    FC_TRY(fc_frame_around(run, fc_all_rows(space), &frame));
    FC_TRY(fc_round_rows(run, &frame, fc_all_rows(space), &job.rounded));
    FC_TRY(fc_strips_in_order(run, NULL, n, &strips));
    FC_NEW(run, reach, n);
    for (int64_t i = 0; i < n; i++)
        reach[i] = INFINITY;
    double unit = fc_finish(space, 1 / frame.scale / frame.scale);
    *floors = (fc_pair_floors){.space = space, .unit = unit > 1e-200 && unit < 1e200 ? unit : 1};
    FC_NEW_ZEROED(run, floors->lines, n * n + FC_GROUP);
    fc_side side = {.rounded = &job.rounded, .strips = &strips, .reach = reach};
    FC_TRY(fc_join(run, NULL, &side, NULL, &(fc_handler){.context = &job, .take = keep_floors}));
    fc_strips_free(run, &strips);
    fc_rounded_free(run, &job.rounded);
    FC_FREE_ALL(run, reach, frame.origin);
    return FC_OK;
}

void fc_measure_if_near(const fc_run *run, const fc_pair_floors *floors, int32_t row, int64_t first,
                        int64_t count, const fc_two_nearest *known, double *distances) {
    const fc_space *space = floors->space;
    const float *line = floors->lines + row * space->n_rows + first;
    int32_t near[FC_CLOSEST_ROWS], same[FC_CLOSEST_ROWS];
    double reduced[FC_CLOSEST_ROWS];
    int n_near = 0;
    for (int64_t i = 0; i < count; i++) {
        distances[i] = line[i] * floors->unit;
        same[n_near] = row;
        near[n_near] = (int32_t)(first + i);
        n_near += distances[i] < known[i].second_distance;
    }
    if (n_near)
        fc_measure_pairs(run, space, near, space, same, n_near, reduced);
    for (int i = 0; i < n_near; i++)
        distances[near[i] - first] = fc_finish(space, reduced[i]);
}
