/* Float32 products of sparse points with an inverted index (Gustavson, 1978).
 *
 * Invariant: the reduced distance, scaled, is within (1 - shrink) (A + B) + TINY of
 * A + B - 2 dot, where A and B are the squared lengths from the origin. Heavy columns are in
 * neither: half their squared gaps are taken off `dot`, short by under 2^-19 of them. A query takes
 * one step for each posting that it meets, and a few for each stretch of rows. */
#include "neighbors/postings.h"

#include <float.h>
#include <math.h>

#include "base/sort_rows.h"
#include "neighbors/merges.h"
#include "spaces/right_angle.h"

enum { MET_PER_STRETCH = 16 }; /* beyond this, vectors over all places are faster than a list */
enum { APART = 1024 };         /* keeps the scratch of workers on different pages */
#define TOO_FAR 0x1p100        /* a squared length whose products could overflow */
#define TINY 0x1p-90           /* more than all that underflow can lose */

/* The postings of one of a query's columns. */
typedef struct fc_term {
    const fc_posting *begin, *end;
    float value;
} fc_term;

typedef struct {
    fc_run *run;
    const fc_postings *index;
    fc_rows queries;
    fc_products_visit visit;
    void *context;
    int64_t batch_size, most_stored;
    fc_products all; /* its arrays are by worker and query, but `terms` and `places` by worker */
} join;

static fc_products room_of(const join *j, int worker, int64_t i) {
    const int64_t n = j->index->n_stretches, share = worker * j->batch_size + i;
    return (fc_products){.index = j->index,
                         .common =
                             j->all.common + share * (j->index->n_common + 1) + worker * APART,
                         .terms = j->all.terms + worker * (j->most_stored + APART),
                         .dots = j->all.dots + share * n * FC_STRETCH + worker * APART,
                         .least = j->all.least + share * n + worker * APART,
                         .met = j->all.met + share * n * MET_PER_STRETCH + worker * APART,
                         .places = j->all.places + worker * n * FC_STRETCH};
}

/* Leaves the columns that aren't common in `terms`, the longest first, and returns their number. */
static int64_t read_query(fc_products *p, const fc_space *space) {
    const fc_postings index = *p->index;
    const fc_cursor row = fc_cursor_of(space, p->row);
    const int64_t n_stored = fc_most_shifted(index.origin, row);
    int64_t n_terms = 0, n_common = 0, n_postings = 0, longest = 0, most = 0;
    double square = 0, heavy_square = 0;
    unsigned may_cancel = index.origin.count || index.heavy.count;
    FC_FOR_EACH_SHIFTED(x, index.origin, row) {
        const int64_t slot = fc_slot_of(&index, x.column);
        const int64_t start = index.starts[slot], count = index.starts[slot + 1] - start;
        const double scaled = x.value * index.scale;
        if (index.common[slot] == FC_HEAVY) {
            heavy_square += scaled * scaled;
            continue;
        }
        const float value = (float)scaled;
        FC_PREFETCH(index.lists + start);
        square += scaled * scaled;
        may_cancel |= index.signs[slot] & fc_sign_bit(-value);
        p->common[n_common] = (fc_posting){index.common[slot] - 1, value};
        n_common += index.common[slot] > 0;
        p->terms[n_terms] = (fc_term){index.lists + start, index.lists + start + count, value};
        longest = count > most ? n_terms : longest;
        most = FC_MAX(most, count);
        n_terms += count > 0;
        n_postings += count;
    }
    p->shrink = (float)FC_MAX(1 - (double)(n_stored + 16) * 0x1p-23, 0.5);
    const bool is_known = square + heavy_square <= TOO_FAR && p->shrink > 0.5;
    const bool has_angles = is_known && space->metric->finishing == FC_HALF && !may_cancel;
    p->square = is_known ? square : INFINITY;
    p->right_angle_terms = has_angles ? FC_RIGHT_ANGLE_TERMS - n_stored : -1;
    p->n_common = is_known ? n_common : 0;
    const bool needs_block = p->n_common || index.heavy.count;
    p->n_met = needs_block || n_postings > index.n_stretches * MET_PER_STRETCH ? -1 : 0;
    fc_read_heavy(&index.heavy, row, p->heavy, 1);
    if (!is_known || !n_terms)
        return 0;
    const fc_term first = p->terms[0];
    p->terms[0] = p->terms[longest];
    p->terms[longest] = first;
    return n_terms;
}

static void start_products(fc_products *p, const fc_space *space) {
    const fc_term *term = p->terms, *const last = term + read_query(p, space);
    float *restrict dots = p->dots;
    int32_t *restrict met = p->met;
    int64_t n_met = p->n_met;
    for (; n_met < 0 && term < last; term++) {
        const fc_term t = *term;
        for (const fc_posting *entry = t.begin; entry < t.end; entry++)
            dots[entry->where] += t.value * entry->value;
    }
    for (; term < last; term++) {
        const fc_term t = *term;
        const fc_posting *entry = t.begin;
        /* Even 0 leaves a mark. The first list can meet no place again. */
        for (; term == p->terms && entry < t.end; entry++)
            dots[met[n_met++] = entry->where] = t.value * entry->value + FLT_MIN;
        for (; entry < t.end; entry++) {
            const int32_t place = met[n_met] = entry->where;
            const float before = dots[place];
            dots[place] = before + (t.value * entry->value + FLT_MIN);
            n_met += !(fabsf(before) > 0);
        }
    }
    p->n_met = n_met;
}

FC_INLINE float lower_bound(const fc_products *p, int32_t place) {
    return p->shrink * p->index->squares[place] - 2 * p->dots[place];
}

/* Fills `least` for a query that lists its places. */
static void finish_listed(const fc_products products) {
    const fc_products *p = &products;
    for (int64_t stretch = 0; p->n_met >= 0 && stretch < p->index->n_stretches; stretch++)
        p->least[stretch] = p->shrink * p->index->least_squares[stretch];
    for (int64_t i = 0; i < p->n_met; i++) {
        float *least = &p->least[(uint32_t)p->met[i] / FC_STRETCH];
        const float lower = lower_bound(p, p->met[i]);
        *least = FC_MIN(*least, lower);
    }
}

static void clear_products(const fc_products p) {
    if (p.n_met < 0)
        memset(p.dots, 0, (size_t)p.index->n_stretches * FC_STRETCH * sizeof *p.dots);
    for (int64_t i = 0; i < p.n_met; i++)
        p.dots[p.met[i]] = 0;
}

static fc_status join_batch(const join *j, int64_t begin, int64_t end, int worker) {
    fc_products batch[FC_PROBE_BATCH];
    bool all_listed = true;
    for (int64_t i = 0; i < end - begin; i++) {
        batch[i] = room_of(j, worker, i);
        batch[i].row = fc_row_at(j->queries, begin + i);
        start_products(&batch[i], j->queries.space);
        all_listed &= batch[i].n_met >= 0;
    }
    if (!all_listed)
        FC_KERNEL(j->run->isa, fc_finish_products)(batch, (int)(end - begin));
    for (int64_t i = 0; i < end - begin; i++) {
        FC_TRY(j->visit(j->context, begin + i, &batch[i], worker));
        clear_products(batch[i]);
    }
    return FC_OK;
}

static fc_status join_batches(void *context, int64_t begin, int64_t end, int worker) {
    const join *j = context;
    for (int64_t first = begin; first < end; first += j->batch_size)
        FC_TRY(join_batch(j, first, FC_MIN(first + j->batch_size, end), worker));
    return FC_OK;
}

fc_status fc_postings_join(fc_run *run, const char *stage, const fc_postings *index,
                           fc_rows queries, fc_products_visit visit, void *context) {
    const int64_t batch_size =
        (index->n_common || index->heavy.count) && queries.count > 1 ? FC_PROBE_BATCH : 1;
    const int64_t n = index->n_stretches, shares = fc_workers(run) * batch_size;
    const int64_t gaps = fc_workers(run) * APART;
    const int64_t grain = FC_PROBE_BATCH * (1 + FC_MIN(256 / n, queries.count / 1024));
    join j = {run, index, queries, visit, context, .batch_size = batch_size};
    j.most_stored = fc_most_stored(queries) + index->origin.count;
    FC_NEW(run, j.all.terms, fc_workers(run) * j.most_stored + gaps);
    FC_NEW(run, j.all.common, shares * (index->n_common + 1) + gaps);
    FC_NEW_ZEROED(run, j.all.dots, shares * n * FC_STRETCH + gaps);
    FC_NEW(run, j.all.least, shares * n + gaps);
    FC_NEW(run, j.all.met, shares * n * MET_PER_STRETCH + gaps);
    FC_NEW(run, j.all.places, fc_workers(run) * n * FC_STRETCH);
    FC_TRY(stage ? fc_parallel_stage(run, stage, queries.count, grain, join_batches, &j)
                 : fc_parallel_for(run, queries.count, grain, join_batches, &j));
    FC_FREE_ALL(run, j.all.terms, j.all.common, j.all.dots, j.all.least, j.all.met, j.all.places);
    return FC_OK;
}

FC_INLINE double scaled_upper_bound(const fc_products *p, int64_t place) {
    const double squares = p->square + p->index->squares[place];
    return (squares * (2.0 - p->shrink) - 2.0 * p->dots[place] + TINY) * (1 + 0x1p-18);
}

static double upper_bound(const fc_products *p, int64_t place) {
    return scaled_upper_bound(p, place) / p->index->scale / p->index->scale;
}

/* What `lower_bound` can be for a place within this scaled limit. */
static float cutoff_of(const fc_products *p, double scaled) {
    const double cutoff = p->square < INFINITY ? scaled + TINY - p->square * p->shrink : INFINITY;
    return cutoff < FLT_MAX / 2 ? (float)(cutoff + fabs(cutoff) * 0x1p-23) : INFINITY;
}

static int64_t places_below(const fc_products *p, float cutoff) {
    const fc_postings *index = p->index;
    int64_t count = 0;
    for (int64_t first = 0; first < index->n_stretches; first += FC_STRETCH) {
        uint64_t open = 0;
        for (int64_t i = FC_MIN(index->n_stretches - first, FC_STRETCH) - 1; i >= 0; i--)
            open = 2 * open + (p->least[first + i] <= cutoff);
        for (; open; open &= open - 1) {
            const int64_t stretch = first + fc_lowest_bit(open);
            uint64_t bits = FC_KERNEL(index->isa, fc_places_below)(p, stretch, cutoff);
            for (; bits; bits &= bits - 1)
                p->places[count++] = (int32_t)(stretch * FC_STRETCH + fc_lowest_bit(bits));
        }
    }
    return count;
}

int64_t fc_places_maybe_within(const fc_products *p, double limit) {
    finish_listed(*p);
    return places_below(p, cutoff_of(p, limit * p->index->scale * p->index->scale));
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

/* From the k-th least estimate of scaled distances, a limit that takes in the rows with the k
 * least, and then the estimates of all rows that are as near as those. */
static double limit_above(const fc_products *p, double kth) {
    return kth + 16 * (1.0 - p->shrink) * (p->square + kth) + 4 * TINY;
}

static float kth_least(const fc_products *p, float *values, int64_t count, int64_t k) {
    return FC_KERNEL(p->index->isa, fc_kth_least)(values, count, k);
}

/* For rows of equal length. Where all that share nothing are at 1, and none is farther, only the
 * first k of those can count. */
static int64_t nearest_among_met(const fc_products products, int64_t k, float *room) {
    const fc_products *p = &products;
    const float squares = 2 * (float)p->square;
    int64_t count = p->n_met;
    memcpy(p->places, p->met, (size_t)count * sizeof *p->met);
    for (int64_t i = 0; i < count; i++)
        room[i] = fabsf(squares - 2 * p->dots[p->met[i]]) + FLT_MIN;
    for (int32_t place = 0; place < k; place++)
        if (p->dots[place] == 0) {
            p->places[count] = place;
            room[count++] = squares;
        }
    const fc_isa isa = p->index->isa;
    float cutoff = (float)limit_above(p, FC_KERNEL(isa, fc_above_kth)(room, count, k));
    count = FC_KERNEL(isa, fc_keep_at_most)(p->places, room, count, cutoff);
    if (count > k) {
        cutoff = (float)limit_above(p, kth_least(p, room, count, k));
        count = FC_KERNEL(isa, fc_keep_at_most)(p->places, room, count, cutoff);
    }
    FC_KERNEL(p->index->isa, fc_sort_rows)(p->places, count, p->index->rows.count, (int32_t *)room);
    return count;
}

/* Any k places give a limit. */
static double limit_of_listed(const fc_products *p, int64_t count, int64_t k, float *room) {
    for (int64_t i = 0; i < count; i++)
        room[i] = (float)(FC_MAX(scaled_upper_bound(p, p->places[i]), TINY) * (1 + 0x1p-23));
    return count < k ? INFINITY : kth_least(p, room, count, k);
}

int64_t fc_places_maybe_nearest(const fc_products *p, int64_t k, float *room) {
    const fc_postings *index = p->index;
    const bool has_limit = p->square < INFINITY && index->rows.count >= k;
    if (has_limit && p->n_met >= 0 && index->most_stored <= p->right_angle_terms)
        return nearest_among_met(*p, k, room);
    finish_listed(*p);
    if (!has_limit)
        return places_below(p, INFINITY);
    /* A guess, since no row need have a stretch's bound. */
    for (int64_t stretch = 0; stretch < index->n_stretches; stretch++)
        room[stretch] = FC_MAX(p->least[stretch] + (float)p->square, FLT_MIN);
    double limit = index->n_stretches < k
                       ? INFINITY
                       : limit_above(p, kth_least(p, room, index->n_stretches, k));
    double listed;
    int64_t count, kept = 0;
    do {
        listed = limit;
        count = places_below(p, cutoff_of(p, listed));
        limit = limit_of_listed(p, count, k, room);
    } while (limit > listed);
    const float cutoff = cutoff_of(p, limit);
    for (int64_t i = 0; i < count; i++)
        kept += lower_bound(p, p->places[kept] = p->places[i]) <= cutoff;
    return kept;
}
