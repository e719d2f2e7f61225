/* An inverted index of sparse points, and float32 products with it (Gustavson, 1978). The few
 * columns that many rows store make most of the products, so they are kept as a block for vectors.
 *
 * Invariant: the reduced distance, scaled, is within (1 - shrink) (A + B) + TINY of
 * A + B - 2 dot, where A and B are the squared lengths. Cost: memory is linear in the stored
 * values. A query takes one step for each posting that it meets, and a few for each stretch of
 * rows. */
#include "neighbors/postings.h"

#include <float.h>
#include <math.h>

#include "base/grouping.h"
#include "neighbors/nearest_heap.h"
#include "spaces/merge.h"
#include "spaces/right_angle.h"

/* A column is common if one row in COMMON_SHARE stores it, and while the block has at most
 * BLOCK_CELLS for each stored value. */
enum { COMMON_SHARE = 16, BLOCK_CELLS = 2 };
#define LONGEST 0x1p30  /* the longest indexed row, scaled */
#define TOO_FAR 0x1p100 /* a squared length whose products could overflow */
#define TINY 0x1p-90    /* more than all that underflow can lose */

/* The column's slot, or the empty one that it would take. */
FC_INLINE int64_t slot_of(const fc_postings *index, int32_t column) {
    if (!index->columns)
        return column;
    int64_t slot = (int64_t)((fc_mix((uint64_t)column) >> 32) * (uint64_t)index->n_slots >> 32);
    while (index->columns[slot] && index->columns[slot] != column + 1)
        slot = slot + 1 < index->n_slots ? slot + 1 : 0;
    return slot;
}

FC_INLINE uint8_t sign_bit(double value) { return (uint8_t)((value > 0) + 2 * (value < 0)); }

static double squared_length(const fc_space *space, int32_t row, double scale) {
    double total = 0;
    for (fc_cursor c = fc_cursor_of(space, row); c.at < c.end; c.at++) {
        const double value = fc_cursor_coordinate(&c) * scale;
        total += value * value;
    }
    return total;
}

/* Leaves each slot's count in starts[slot + 1], and sets the scale. */
static fc_status count_columns(fc_run *run, fc_postings *index) {
    const fc_space *space = index->rows.space;
    double greatest = 0x1p-800;
    for (int64_t place = 0; place < index->rows.count; place++) {
        const int32_t row = fc_row_at(index->rows, place);
        const double square = space->lengths ? 1 : squared_length(space, row, 1);
        greatest = FC_MAX(greatest, square);
        FC_FOR_EACH_STORED(at, &space->sparse, row) {
            const int64_t slot = slot_of(index, space->sparse.indices[at]);
            if (index->columns)
                index->columns[slot] = space->sparse.indices[at] + 1;
            index->starts[slot + 1]++;
        }
        if (place % 256 == 0)
            FC_TRY(fc_check(run));
    }
    index->scale = LONGEST / sqrt(greatest);
    return FC_OK;
}

static void choose_common(fc_postings *index, int64_t n_stored) {
    const int64_t n_places = index->n_stretches * FC_STRETCH;
    int64_t *counts = index->starts + 1, least = n_places / COMMON_SHARE;
    for (;; least += least / 2) {
        int64_t n_common = 0;
        for (int64_t slot = 0; slot < index->n_slots; slot++)
            n_common += counts[slot] >= least;
        if (n_common * n_places <= BLOCK_CELLS * n_stored)
            break;
    }
    for (int64_t slot = 0; slot < index->n_slots; slot++)
        if (counts[slot] >= least) {
            index->common[slot] = (int32_t)++index->n_common;
            counts[slot] = 0;
        }
}

static void post_row(fc_postings *index, int32_t place, int64_t *ends) {
    const fc_space *space = index->rows.space;
    const int32_t row = fc_row_at(index->rows, place);
    float *cells = index->block + place / FC_STRETCH * index->n_common * FC_STRETCH;
    for (fc_cursor c = fc_cursor_of(space, row); c.at < c.end; c.at++) {
        const int64_t slot = slot_of(index, c.rows.indices[c.at]), common = index->common[slot];
        const float value = (float)(fc_cursor_coordinate(&c) * index->scale);
        index->signs[slot] |= sign_bit(value);
        if (common)
            cells[(common - 1) * FC_STRETCH + place % FC_STRETCH] = value;
        else
            index->lists[ends[slot]++] = (fc_posting){place, value};
    }
    index->squares[place] = (float)squared_length(space, row, index->scale);
}

static fc_status post_rows(fc_run *run, fc_postings *index) {
    int64_t *ends;
    FC_NEW(run, ends, index->n_slots);
    memcpy(ends, index->starts, (size_t)index->n_slots * sizeof *ends);
    for (int64_t stretch = 0, place = 0; stretch < index->n_stretches; stretch++) {
        float least = INFINITY;
        for (; place < (stretch + 1) * FC_STRETCH; place++) {
            index->squares[place] = INFINITY;
            if (place < index->rows.count)
                post_row(index, (int32_t)place, ends);
            least = FC_MIN(least, index->squares[place]);
        }
        index->least_squares[stretch] = least;
        FC_TRY(fc_check(run));
    }
    fc_free(run, ends);
    return FC_OK;
}

fc_status fc_postings_build(fc_run *run, fc_rows rows, fc_postings *index) {
    const fc_sparse *sparse = &rows.space->sparse;
    int64_t n_stored = 0;
    for (int64_t i = 0; i < rows.count; i++)
        n_stored += sparse->indptr[fc_row_at(rows, i) + 1] - sparse->indptr[fc_row_at(rows, i)];
    *index = (fc_postings){.rows = rows,
                           .isa = run->isa,
                           .n_stretches = fc_ceil_div(FC_MAX(rows.count, 1), FC_STRETCH),
                           .n_slots = FC_MIN(sparse->n_columns, n_stored * 3 / 2 + 1)};
    if (index->n_slots < sparse->n_columns)
        FC_NEW_ZEROED(run, index->columns, index->n_slots);
    FC_NEW_ZEROED(run, index->common, index->n_slots);
    FC_NEW_ZEROED(run, index->signs, index->n_slots);
    FC_NEW_ZEROED(run, index->starts, index->n_slots + 1);
    FC_TRY(count_columns(run, index));
    choose_common(index, n_stored);
    fc_lengths_to_starts(index->starts, index->n_slots);
    FC_NEW(run, index->lists, index->starts[index->n_slots]);
    FC_NEW_ZEROED(run, index->block, index->n_stretches * index->n_common * FC_STRETCH);
    FC_NEW(run, index->squares, index->n_stretches * FC_STRETCH);
    FC_NEW(run, index->least_squares, index->n_stretches);
    return post_rows(run, index);
}

void fc_postings_free(fc_run *run, fc_postings *index) {
    FC_FREE_ALL(run, index->columns, index->common, index->starts, index->signs, index->lists,
                index->block, index->squares, index->least_squares);
    *index = (fc_postings){0};
}

typedef struct {
    fc_run *run;
    const fc_postings *index;
    fc_rows queries;
    fc_products_visit visit;
    void *context;
    int64_t batch_size;
    fc_products all; /* its arrays are by worker and query, but `places` by worker */
} join;

static fc_products room_of(const join *j, int worker, int64_t i) {
    const int64_t n = j->index->n_stretches, share = worker * j->batch_size + i;
    return (fc_products){.index = j->index,
                         .common = j->all.common + share * j->index->n_common,
                         .dots = j->all.dots + share * n * FC_STRETCH,
                         .least = j->all.least + share * n,
                         .touched = j->all.touched + share * n,
                         .places = j->all.places + worker * n * FC_STRETCH};
}

static void start_products(fc_products *p, const fc_space *space, int32_t row) {
    const fc_postings *index = p->index;
    fc_cursor c = fc_cursor_of(space, row);
    float *restrict dots = p->dots;
    uint8_t *restrict touched = p->touched;
    p->row = row;
    p->square = squared_length(space, row, index->scale);
    p->shrink = (float)FC_MAX(1 - (double)(c.end - c.at + 16) * 0x1p-23, 0.5);
    if (p->square > TOO_FAR || p->shrink == 0.5)
        p->square = INFINITY;
    const bool has_angles = space->metric->finishing == FC_HALF && p->square < INFINITY;
    p->right_angle_terms = has_angles ? FC_RIGHT_ANGLE_TERMS - (c.end - c.at) : -1;
    for (; c.at < c.end && p->square < INFINITY; c.at++) {
        const int64_t slot = slot_of(index, c.rows.indices[c.at]);
        const float value = (float)(fc_cursor_coordinate(&c) * index->scale);
        const fc_posting *entry = index->lists + index->starts[slot];
        const fc_posting *end = index->lists + index->starts[slot + 1];
        if (c.at + 2 < c.end) {
            FC_PREFETCH(index->starts + slot_of(index, c.rows.indices[c.at + 2]));
            FC_PREFETCH(index->lists + index->starts[slot_of(index, c.rows.indices[c.at + 1])]);
        }
        if (index->signs[slot] & sign_bit(-value)) /* terms could cancel */
            p->right_angle_terms = -1;
        if (index->common[slot])
            p->common[p->n_common++] = (fc_posting){index->common[slot] - 1, value};
        for (const fc_posting *each = entry; each < end; each++)
            dots[each->where] += value * each->value;
        for (; !p->n_common && entry < end; entry++) /* a common column touches every stretch */
            touched[(uint32_t)entry->where / FC_STRETCH] = 1;
    }
}

static void clear_products(const fc_products *p) {
    const size_t n = (size_t)p->index->n_stretches;
    if (p->n_common)
        memset(p->dots, 0, n * FC_STRETCH * sizeof *p->dots);
    else
        for (uint8_t *at = p->touched; (at = memchr(at, 1, n - (size_t)(at - p->touched))); at++)
            memset(p->dots + (at - p->touched) * FC_STRETCH, 0, FC_STRETCH * sizeof *p->dots);
    memset(p->touched, 0, n);
}

static fc_status join_batch(void *context, int64_t begin, int64_t end, int worker) {
    const join *j = context;
    fc_products batch[FC_PROBE_BATCH];
    for (int64_t i = 0; i < end - begin; i++) {
        batch[i] = room_of(j, worker, i);
        start_products(&batch[i], j->queries.space, fc_row_at(j->queries, begin + i));
    }
    FC_KERNEL(j->run->isa, fc_finish_products)(batch, (int)(end - begin));
    for (int64_t i = 0; i < end - begin; i++) {
        FC_TRY(j->visit(j->context, begin + i, &batch[i], worker));
        clear_products(&batch[i]);
    }
    return FC_OK;
}

fc_status fc_postings_join(fc_run *run, const char *stage, const fc_postings *index,
                           fc_rows queries, fc_products_visit visit, void *context) {
    const int64_t batch_size = index->n_common && queries.count > 1 ? FC_PROBE_BATCH : 1;
    const int64_t n = index->n_stretches, shares = fc_workers(run) * batch_size;
    join j = {run, index, queries, visit, context, .batch_size = batch_size};
    FC_NEW(run, j.all.common, shares * index->n_common);
    FC_NEW_ZEROED(run, j.all.dots, shares * n * FC_STRETCH);
    FC_NEW(run, j.all.least, shares * n);
    FC_NEW_ZEROED(run, j.all.touched, shares * n);
    FC_NEW(run, j.all.places, fc_workers(run) * n * FC_STRETCH);
    FC_TRY(stage ? fc_parallel_stage(run, stage, queries.count, batch_size, join_batch, &j)
                 : fc_parallel_for(run, queries.count, batch_size, join_batch, &j));
    FC_FREE_ALL(run, j.all.common, j.all.dots, j.all.least, j.all.touched, j.all.places);
    return FC_OK;
}

FC_INLINE double scaled_upper_bound(const fc_products *p, int64_t place) {
    const double squares = p->square + p->index->squares[place];
    return squares * (2.0 - p->shrink) - 2.0 * p->dots[place] + TINY;
}

static double upper_bound(const fc_products *p, int64_t place) {
    return scaled_upper_bound(p, place) / p->index->scale / p->index->scale;
}

int64_t fc_places_maybe_within(const fc_products *p, double limit) {
    const fc_postings *index = p->index;
    const double scaled = limit * index->scale * index->scale + TINY;
    const double cutoff = p->square < INFINITY ? scaled - p->square * p->shrink : INFINITY;
    const float rounded_up = cutoff < FLT_MAX ? nextafterf((float)cutoff, INFINITY) : INFINITY;
    int64_t count = 0;
    for (int64_t stretch = 0; stretch < index->n_stretches; stretch++) {
        if (p->least[stretch] > cutoff)
            continue;
        uint64_t bits = FC_KERNEL(index->isa, fc_places_below)(p, stretch, rounded_up);
        for (; bits; bits &= bits - 1)
            p->places[count++] = (int32_t)(stretch * FC_STRETCH + fc_lowest_bit(bits));
    }
    return count;
}

fc_status fc_places_within(fc_run *run, const fc_products *p, const fc_space *own, double limit,
                           int64_t *count) {
    const fc_rows rows = p->index->rows;
    const int64_t n_open = fc_places_maybe_within(p, limit);
    *count = 0;
    for (int64_t i = 0; i < n_open; i++) {
        const int32_t place = p->places[*count] = p->places[i];
        *count += upper_bound(p, place) <= limit ||
                  fc_reduced_distance(own, p->row, rows.space, fc_row_at(rows, place)) <= limit;
        if (i % 256 == 255)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

/* Any k places give a limit, and the k stretches with the least bounds hold good ones. */
double fc_limit_of_nearest(const fc_products *p, int64_t k, fc_neighbor *heap) {
    const fc_postings *index = p->index;
    if (p->square == INFINITY || index->rows.count < k)
        return INFINITY;
    int64_t size = 0;
    double limit = DBL_MAX;
    for (int32_t stretch = 0; stretch < index->n_stretches; stretch++) {
        const double least = FC_MAX(p->least[stretch] + p->square, 0);
        if (least <= limit)
            fc_offer(heap, &size, k, (fc_neighbor){least, stretch}, &limit);
    }
    const int64_t n_best = size;
    /* Each of k stretches has a place within this, so the others needn't be tried. */
    const float enough =
        size == k ? (float)(heap[0].reduced * (1 + 0x1p-20) - p->square * (1 - 0x1p-20)) : INFINITY;
    for (int64_t i = 0; i < n_best; i++)
        p->places[i] = heap[i].row;
    size = 0, limit = DBL_MAX;
    for (int64_t i = 0; i < n_best; i++) {
        uint64_t bits = FC_KERNEL(index->isa, fc_places_below)(p, p->places[i], enough);
        for (; bits; bits &= bits - 1) {
            const int64_t place = (int64_t)p->places[i] * FC_STRETCH + fc_lowest_bit(bits);
            const double most = scaled_upper_bound(p, place);
            if (most <= limit)
                fc_offer(heap, &size, k, (fc_neighbor){most, (int32_t)place}, &limit);
        }
    }
    return size == k ? upper_bound(p, heap[0].row) : INFINITY;
}
