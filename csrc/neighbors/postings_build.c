/* Builds the inverted index of sparse points, in memory linear in the stored values. The few
 * columns that many rows store make most of the products, so they are kept as a block for vectors.
 */
#include "neighbors/postings.h"

#include <math.h>
#include <string.h>

#include "base/grouping.h"
#include "neighbors/merges.h"

/* A column is common if one row in COMMON_SHARE stores it, and while the block has at most
 * BLOCK_CELLS for each stored value. */
enum { COMMON_SHARE = 16, BLOCK_CELLS = 2 };
#define LONGEST 0x1p30 /* the longest indexed row, scaled */

#define FOR_EACH_VALUE(x, index, place)     \
    FC_FOR_EACH_SHIFTED(x, (index)->origin, \
                        fc_cursor_of((index)->rows.space, fc_row_at((index)->rows, place)))

/* Leaves each slot's count in starts[slot + 1], and sets the scale. */
static fc_status count_columns(fc_run *run, fc_postings *index) {
    double greatest = 0x1p-800;
    for (int64_t place = 0; place < index->rows.count; place++) {
        double square = 0;
        FOR_EACH_VALUE(x, index, place) {
            const int64_t slot = fc_slot_of(index, x.column);
            if (index->columns)
                index->columns[slot] = x.column + 1;
            index->starts[slot + 1]++;
            square += x.value * x.value;
        }
        greatest = FC_MAX(greatest, square);
        if (place % 256 == 0)
            FC_TRY(fc_check(run));
    }
    index->scale = LONGEST / sqrt(greatest);
    return FC_OK;
}

static void choose_common(fc_postings *index, int64_t n_stored) {
    const int64_t n_places = index->n_stretches * FC_STRETCH;
    int64_t *counts = index->starts + 1, least = n_places / COMMON_SHARE;
    for (int i = 0; i < index->heavy.count; i++) {
        const int64_t slot = fc_slot_of(index, index->heavy.columns[i]);
        index->common[slot] = FC_HEAVY;
        counts[slot] = 0;
    }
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
    const fc_postings own = *index;
    float *cells = own.block + place / FC_STRETCH * own.n_common * FC_STRETCH;
    double square = 0;
    FOR_EACH_VALUE(x, &own, place) {
        const int64_t slot = fc_slot_of(&own, x.column), common = own.common[slot];
        if (common == FC_HEAVY)
            continue;
        const double scaled = x.value * own.scale;
        const float value = (float)scaled;
        square += scaled * scaled;
        own.signs[slot] |= fc_sign_bit(value);
        if (common)
            cells[(common - 1) * FC_STRETCH + place % FC_STRETCH] = value;
        else
            own.lists[ends[slot]++] = (fc_posting){place, value};
    }
    own.squares[place] = (float)square;
    fc_read_heavy(&own.heavy, fc_cursor_of(own.rows.space, fc_row_at(own.rows, place)),
                  own.heavy_block + place / FC_STRETCH * own.heavy.count * FC_STRETCH +
                      place % FC_STRETCH,
                  FC_STRETCH);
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
    fc_origin origin;
    FC_TRY(fc_origin_choose(run, rows.space, rows.rows, rows.count, &origin));
    const fc_sparse *sparse = &rows.space->sparse;
    const int64_t n_stored =
        fc_count_stored(sparse, rows.rows, rows.count) + rows.count * origin.count;
    *index = (fc_postings){.rows = rows,
                           .origin = origin,
                           .heavy = fc_heavy_choose(rows.space, rows.rows, rows.count, origin),
                           .isa = run->isa,
                           .most_stored = fc_most_stored(rows),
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
    FC_NEW_ZEROED(run, index->heavy_block,
                  index->n_stretches * index->heavy.count * FC_STRETCH + FC_STRETCH);
    FC_NEW(run, index->squares, index->n_stretches * FC_STRETCH);
    FC_NEW(run, index->least_squares, index->n_stretches);
    FC_TRY(post_rows(run, index));
    return FC_OK;
}

void fc_postings_free(fc_run *run, fc_postings *index) {
    FC_FREE_ALL(run, index->columns, index->common, index->starts, index->signs, index->lists,
                index->block, index->heavy_block, index->squares, index->least_squares);
    fc_origin_free(run, &index->origin);
    *index = (fc_postings){0};
}
