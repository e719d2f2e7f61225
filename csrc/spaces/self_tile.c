/* Packs rows as whole numbers where no squared distance can pass 31 bits, and else plainly. */
#include "spaces/self_tile.h"

#include <math.h>
#include <string.h>

#include "base/bounds.h"
#include "simd/pairs.h"

enum { LEAST_COLUMNS = 8, LEAST_FUSED_COLUMNS = 32, CELLS_PER_TASK = 1 << 16 };

typedef struct {
    const fc_run *run;
    const fc_self_panel *panel;
    double *low;
    atomic_bool is_whole;
} packing;

static fc_status pack_places(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    packing *job = context;
    for (int64_t place = begin; place < end && job->is_whole; place++)
        if (!FC_KERNEL(job->run->isa, fc_pack_whole)(job->panel, job->low, place))
            job->is_whole = false;
    return FC_OK;
}

static bool is_wide_euclidean(const fc_space *space) {
    return space->metric->finishing == FC_ROOT && fc_sums_squares(space) && !space->lengths &&
           fc_dimensions(space) >= LEAST_COLUMNS;
}

/* One row turns most other data away, before a pass over all of them. */
static bool may_be_whole(const fc_space *space) {
    bool may = FC_PAIRS_ARE_FAST && is_wide_euclidean(space);
    for (int64_t column = 0; may && column < fc_dimensions(space); column++)
        may = fc_coordinate(space, 0, column) == floor(fc_coordinate(space, 0, column));
    return may;
}

static fc_status pack_if_whole(fc_run *run, fc_self_panel *panel, const fc_space *space,
                               const int32_t *rows, int64_t count) {
    const int64_t d = fc_dimensions(space), capacity = fc_round_up(count, 2 * FC_WHOLE_GROUP);
    packing job = {run, panel, NULL, true};
    FC_NEW(run, job.low, 2 * d);
    FC_TRY(fc_points_bounds(run, &space->points, job.low, job.low + d));
    double diagonal = 0;
    for (int64_t column = 0; column < d; column++) {
        const double low = job.low[column], range = job.low[d + column] - low;
        diagonal += range <= INT16_MAX && low == floor(low) ? range * range : INFINITY;
    }
    if (diagonal <= INT32_MAX) {
        panel->plain = (fc_panel){space, count, d, NULL, NULL};
        panel->n_pairs = fc_ceil_div(d, 2);
        FC_NEW(run, panel->plain.rows, count);
        FC_NEW_ZEROED(run, panel->pairs, capacity * panel->n_pairs);
        FC_NEW_ZEROED(run, panel->squares, capacity);
        for (int64_t place = 0; place < count; place++)
            panel->plain.rows[place] = rows ? rows[place] : (int32_t)place;
        const int64_t grain = fc_round_up(fc_ceil_div(CELLS_PER_TASK, d), FC_WHOLE_GROUP);
        FC_TRY(fc_parallel_for(run, count, grain, pack_places, &job));
        if (!job.is_whole)
            fc_self_panel_free(run, panel);
    }
    fc_free(run, job.low);
    return FC_OK;
}

/* Values within 2^25 steps of 0 differ by at most 2^26, whose square float64 holds. */
static fc_status check_squares(fc_run *run, fc_self_panel *panel) {
    const fc_panel *plain = &panel->plain;
    const int64_t n_groups = fc_ceil_div(plain->count, FC_GROUP),
                  size = FC_GROUP * plain->n_columns;
    double low, high, greatest = 0, step = 0;
    for (int64_t group = 0; group < n_groups; group++) {
        const double *values = plain->values + group * size;
        FC_TRY(fc_points_bounds(run, &(fc_points){values, size, 1, false}, &low, &high));
        int exponent;
        frexp(greatest = FC_MAX(greatest, FC_MAX(-low, high)), &exponent);
        const double needed = ldexp(1, FC_MAX(exponent - 25, -500));
        if (needed > step && group > 0) /* the groups so far must lie on the coarser grid too */
            group = -1;
        else if (!FC_KERNEL(run->isa, fc_lie_on_grid)(values, size, needed))
            return FC_OK;
        step = needed;
    }
    panel->has_exact_squares = true;
    return FC_OK;
}

fc_status fc_self_panel_build(fc_run *run, fc_self_panel *panel, const fc_space *space,
                              const int32_t *rows, int64_t count) {
    *panel = (fc_self_panel){0};
    /* The bounds are those of the whole space, which a small part of it would not repay. */
    if (count * count >= space->n_rows && may_be_whole(space))
        FC_TRY(pack_if_whole(run, panel, space, rows, count));
    if (panel->pairs)
        return FC_OK;
    FC_TRY(fc_panel_build(run, &panel->plain, space, rows, 0, count));
    return is_wide_euclidean(space) && fc_dimensions(space) >= LEAST_FUSED_COLUMNS
               ? check_squares(run, panel)
               : FC_OK;
}

void fc_self_panel_free(fc_run *run, fc_self_panel *panel) {
    fc_panel_free(run, &panel->plain);
    FC_FREE_ALL(run, panel->pairs, panel->squares);
    *panel = (fc_self_panel){0};
}

void fc_self_tile(const fc_run *run, const fc_self_panel *panel, int64_t top, int64_t bottom,
                  int64_t begin, int64_t end, double *out, int64_t stride) {
    const fc_panel *plain = &panel->plain;
    if (panel->pairs) {
        FC_KERNEL(run->isa, fc_whole_tile)(panel, top, bottom, begin, end, out, stride);
        return;
    }
    if (panel->has_exact_squares && bottom - top > 2) {
        FC_KERNEL(run->isa, fc_fused_tile)(plain, top, bottom, begin, end, out, stride);
        return;
    }
    if (plain->space->metric->finishing == FC_HALF && plain->n_columns >= LEAST_FUSED_COLUMNS &&
        bottom - top > 2) {
        FC_KERNEL(run->isa, fc_chord_tile)(plain, top, bottom, begin, end, out, stride);
        return;
    }
    const int64_t step = fc_tile_width(plain->space);
    for (int64_t from = begin; from < end; from += step)
        fc_tile(run, plain->space, plain->rows, top, bottom - top, plain, from,
                FC_MIN(from + step, end), out + (from - begin), stride);
}

void fc_keep_later(const double *tile, int64_t stride, int64_t top, int64_t bottom, int64_t begin,
                   int64_t end, double *values, const int64_t *starts) {
    for (int64_t i = top, from; i < bottom && (from = FC_MAX(begin, i + 1)) < end; i++)
        memcpy(values + (starts[i] + from), tile + (i - top) * stride + (from - begin),
               (end - from) * sizeof *tile);
}
