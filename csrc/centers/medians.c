/* Medians of strips of columns by the kernel's search. What that leaves goes to Hoare's selection,
 * with sampled pivots and a partition without branches: O(n d)
 * expected time and O(n) memory. Where the weight splits exactly in half between two values, the
 * median is their midpoint, as for an even count of copies. */
#include "centers/medians.h"

#include <math.h>
#include <string.h>

#define COLUMNS_AT_ONCE 4
#define PIVOT_SAMPLE 31
#define ROWS_AHEAD 16
#define ROWS_PER_CHECK (1 << 16)

static int64_t scratch_columns(int64_t d) {
    return d >= FC_MEDIAN_STRIP ? FC_MEDIAN_STRIP : FC_MIN(d, COLUMNS_AT_ONCE);
}

fc_status fc_medians_open(fc_run *run, fc_median_state *state, const fc_members *members,
                          const int32_t *labels, int32_t k) {
    *state = (fc_median_state){.members = members, .labels = labels, .k = k};
    FC_NEW(run, state->stale, k);
    FC_NEW(run, state->starts, (int64_t)k + 2);
    FC_NEW(run, state->positions, members->count);
    FC_NEW(run, state->values, members->count * scratch_columns(members->points.n_columns));
    if (members->weights)
        FC_NEW(run, state->weights, members->count);
    for (int32_t label = 0; label < k; label++)
        atomic_init(&state->stale[label], true);
    return FC_OK;
}

void fc_medians_close(fc_run *run, fc_median_state *state) {
    FC_FREE_ALL(run, (void *)state->stale, state->starts, state->positions, state->values,
                state->weights);
}

/* A value near the quantile `share`, a little towards the middle so that the short side is kept. */
static double choose_pivot(const double *values, int64_t count, double share) {
    double sorted[PIVOT_SAMPLE];
    int size = count > 2000 ? PIVOT_SAMPLE : count > 100 ? 7 : 1;
    for (int i = 0; i < size; i++) {
        double value = values[(fc_mix((uint64_t)(count * 32 + i)) >> 32) * (uint64_t)count >> 32];
        int slot = i;
        for (; slot > 0 && sorted[slot - 1] > value; slot--)
            sorted[slot] = sorted[slot - 1];
        sorted[slot] = value;
    }
    return sorted[(int)((0.1 + 0.8 * FC_MAX(0, FC_MIN(share, 1))) * size)];
}

/* Moves the values below `limit` to the front, and returns their count and weight. */
FC_INLINE int64_t partition(double *values, double *weights, int64_t count, double limit,
                            double *front_weight) {
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[front];
        values[front] = value;
        if (weights) {
            double weight = weights[i];
            weights[i] = weights[front];
            weights[front] = weight;
        }
        front += value < limit;
    }
    *front_weight = weights ? 0 : (double)front;
    for (int64_t i = 0; weights && i < front; i++)
        *front_weight += weights[i];
    return front;
}

static void select_median(double *values, double *weights, int64_t count, double total,
                          double *anchor, double *offset) {
    double wanted = total / 2, tolerance = total * FC_HALF_TOLERANCE;
    double next_above = INFINITY; /* the least value that was cut off on the right */
    for (;;) {
        double pivot = choose_pivot(values, count, wanted / total), front_weight;
        int64_t front = partition(values, weights, count, pivot, &front_weight);
        bool front_is_pivot = front == 0;
        if (front_is_pivot)
            front = partition(values, weights, count, nextafter(pivot, INFINITY), &front_weight);
        if (front < count && front_weight < wanted - tolerance) {
            values += front;
            weights = weights ? weights + front : NULL;
            count -= front;
            wanted -= front_weight;
            total -= front_weight;
        } else if (front_is_pivot) {
            *anchor = pivot;
            *offset = 0;
            if (front_weight > wanted + tolerance)
                return;
            for (int64_t i = front; i < count; i++)
                next_above = FC_MIN(next_above, values[i]);
            if (next_above < INFINITY)
                *offset = (next_above - pivot) / 2;
            return;
        } else {
            count = front;
            total = front_weight;
            next_above = pivot;
        }
    }
}

typedef struct {
    fc_run *run;
    fc_median_state *state;
    fc_centers *medians;
    double *weights;
} update;

static void gather_weights(const fc_median_rows *rows) {
    for (int64_t i = 0; rows->weights && i < rows->count; i++)
        rows->weights[i] = rows->members->weights[rows->positions[i]];
}

/* Leaves the weights in their order. */
static fc_status select_columns(fc_run *run, const fc_median_rows *rows, int64_t first,
                                int64_t width, double *anchors, double *offsets) {
    const fc_members *members = rows->members;
    const fc_storage storage = members->points.storage;
    const int64_t count = rows->count, skipped = first * fc_size_of(storage);
    const int32_t *positions = rows->positions;
    double *values = rows->values;
    for (int64_t i = 0; i < count; i++) {
        if (i + ROWS_AHEAD < count)
            FC_PREFETCH((const char *)fc_member(members, positions[i + ROWS_AHEAD]) + skipped);
        const void *row = fc_member(members, positions[i]);
        for (int64_t c = 0; c < width; c++)
            values[c * count + i] = fc_cell(row, first + c, storage);
        if (i % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    for (int64_t c = 0; c < width; c++) {
        select_median(values + c * count, rows->weights, count, rows->total, anchors + first + c,
                      offsets + first + c);
        gather_weights(rows);
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}

/* The last strip may overlap the one before. */
static fc_status search_strips(fc_run *run, const fc_median_rows *rows, double *anchors,
                               double *offsets) {
    const int64_t d = rows->members->points.n_columns;
    for (int64_t column = 0, unchecked = 0; column < d; column += FC_MEDIAN_STRIP) {
        const int64_t first = FC_MIN(column, d - FC_MEDIAN_STRIP);
        const unsigned open =
            FC_KERNEL(run->isa, fc_strip_medians)(rows, first, anchors + first, offsets + first);
        for (unsigned left = open; left; left &= left - 1)
            FC_TRY(select_columns(run, rows, first + fc_lowest_bit(left), 1, anchors, offsets));
        if ((unchecked += rows->count) >= ROWS_PER_CHECK / FC_MEDIAN_STRIP) {
            FC_TRY(fc_check(run));
            unchecked = 0;
        }
    }
    return FC_OK;
}

static fc_status update_cluster(void *context, int64_t label, int64_t end, int worker) {
    (void)end, (void)worker;
    update *job = context;
    fc_median_state *state = job->state;
    if (!atomic_exchange(&state->stale[label], false))
        return FC_OK;
    const int64_t d = state->members->points.n_columns, start = state->starts[label];
    fc_median_rows rows = {state->members,
                           state->positions + start,
                           state->starts[label + 1] - start,
                           state->values + start * scratch_columns(d),
                           state->weights ? state->weights + start : NULL,
                           .lightest = INFINITY};
    for (int64_t i = 0; i < rows.count; i++) {
        const double weight = fc_member_weight(rows.members, rows.positions[i]);
        rows.total += weight;
        rows.lightest = FC_MIN(rows.lightest, weight);
    }
    job->weights[label] = rows.total;
    if (!rows.count)
        return FC_OK;
    gather_weights(&rows);
    double *anchors = job->medians->anchors + label * d,
           *offsets = job->medians->offsets + label * d;
    if (d >= FC_MEDIAN_STRIP)
        return search_strips(job->run, &rows, anchors, offsets);
    for (int64_t first = 0; first < d; first += COLUMNS_AT_ONCE)
        FC_TRY(select_columns(job->run, &rows, first, FC_MIN(d - first, COLUMNS_AT_ONCE), anchors,
                              offsets));
    return FC_OK;
}

fc_status fc_update_medians(fc_run *run, fc_median_state *state, fc_centers *medians,
                            double *weights) {
    const fc_members *members = state->members;
    int64_t *starts = state->starts;
    memset(starts, 0, ((size_t)state->k + 2) * sizeof *starts);
    for (int64_t i = 0; i < members->count; i++)
        starts[state->labels[i] + 2] += fc_member_weight(members, i) > 0;
    for (int64_t label = 0; label < state->k; label++)
        starts[label + 2] += starts[label + 1];
    for (int64_t i = 0; i < members->count; i++) {
        if (fc_member_weight(members, i) > 0)
            state->positions[starts[state->labels[i] + 1]++] = (int32_t)i;
        if (i % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    update job = {run, state, medians, weights};
    return fc_parallel_for(run, state->k, 1, update_cluster, &job);
}

fc_status fc_cluster_medians(fc_run *run, const fc_members *members, const int32_t *labels,
                             fc_centers *medians, double *weights) {
    fc_median_state state;
    FC_TRY(fc_medians_open(run, &state, members, labels, medians->count));
    FC_TRY(fc_update_medians(run, &state, medians, weights));
    fc_medians_close(run, &state);
    return FC_OK;
}
