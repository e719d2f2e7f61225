/* Medians by Hoare's selection, with sampled pivots and a partition without branches: O(n d)
 * expected time and O(n) memory. Where the weight splits exactly in half between two values, the
 * median is their midpoint, as for an even count of copies. */
#include "centers/medians.h"

#include <math.h>
#include <string.h>

#define COLUMNS_AT_ONCE 4
#define PIVOT_SAMPLE 31
#define ROWS_AHEAD 16
#define ROWS_PER_CHECK (1 << 16)
#define HALF_TOLERANCE 0x1p-36 /* so that equal weights such as 0.1 still split in half */

fc_status fc_medians_open(fc_run *run, fc_median_state *state, const fc_members *members,
                          const int32_t *labels, int32_t k) {
    *state = (fc_median_state){.members = members, .labels = labels, .k = k};
    FC_NEW(run, state->stale, k);
    FC_NEW(run, state->starts, (int64_t)k + 2);
    FC_NEW(run, state->positions, members->count);
    FC_NEW(run, state->values, members->count * FC_MIN(members->points.n_columns, COLUMNS_AT_ONCE));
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
    double wanted = total / 2, tolerance = total * HALF_TOLERANCE;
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

static fc_status update_cluster(void *context, int64_t label, int64_t end, int worker) {
    (void)end, (void)worker;
    update *job = context;
    fc_median_state *state = job->state;
    if (!atomic_exchange(&state->stale[label], false))
        return FC_OK;
    const fc_members *members = state->members;
    int64_t d = members->points.n_columns;
    int64_t start = state->starts[label], count = state->starts[label + 1] - start;
    const int32_t *positions = state->positions + start;
    double *values = state->values + start * FC_MIN(d, COLUMNS_AT_ONCE);
    double *weights = state->weights ? state->weights + start : NULL, total = 0;
    for (int64_t i = 0; i < count; i++)
        total += fc_member_weight(members, positions[i]);
    job->weights[label] = total;

    fc_storage storage = members->points.storage;
    for (int64_t first = 0; count && first < d; first += COLUMNS_AT_ONCE) {
        int64_t width = FC_MIN(d - first, COLUMNS_AT_ONCE), skipped = first * fc_size_of(storage);
        for (int64_t i = 0; i < count; i++) {
            if (i + ROWS_AHEAD < count)
                FC_PREFETCH((const char *)fc_member(members, positions[i + ROWS_AHEAD]) + skipped);
            const void *row = fc_member(members, positions[i]);
            for (int64_t c = 0; c < width; c++)
                values[c * count + i] = fc_cell(row, first + c, storage);
            if (i % ROWS_PER_CHECK == 0)
                FC_TRY(fc_check(job->run));
        }
        for (int64_t c = 0, at = label * d + first; c < width; c++, at++) {
            for (int64_t i = 0; weights && i < count; i++)
                weights[i] = members->weights[positions[i]];
            select_median(values + c * count, weights, count, total, job->medians->anchors + at,
                          job->medians->offsets + at);
            FC_TRY(fc_check(job->run));
        }
    }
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
