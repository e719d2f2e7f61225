/* Finds copies with a hash table that threads share. A slot ends up holding the lowest of its rows,
 * whatever the order in which they came. */
#include "spaces/copies.h"

#include <string.h>

#include "base/pages.h"
#include "spaces/merge.h"

/* The first difference of two sparse rows that is not 0, if any. */
static double first_gap(const fc_space *space, int64_t a, int64_t b) {
    FC_FOR_EACH_GAP(gap, space, a, space, b, if (gap != 0) return gap);
    return 0;
}

bool fc_row_precedes(const fc_space *space, int32_t a, int32_t b) {
    for (int64_t column = 0; column < fc_dimensions(space); column++) {
        const double x = fc_coordinate(space, a, column), y = fc_coordinate(space, b, column);
        if (x != y && !(isnan(x) && isnan(y)))
            return x < y || isnan(y);
    }
    const double gap = fc_is_sparse(space) ? first_gap(space, a, b) : 0;
    if (gap != 0)
        return gap < 0;
    if (fc_has_sets(space)) {
        const int64_t *indptr = space->sets.indptr;
        const int32_t *items = space->sets.indices;
        int64_t i = indptr[a], j = indptr[b];
        for (; i < indptr[a + 1] && j < indptr[b + 1]; i++, j++)
            if (items[i] != items[j])
                return items[i] < items[j];
        if (i < indptr[a + 1] || j < indptr[b + 1])
            return j < indptr[b + 1];
    }
    return a < b;
}

typedef struct {
    const char *bytes;
    size_t size; /* for sets and float32, a multiple of 4 */
} stored_row;

static stored_row stored(const fc_space *space, int64_t row) {
    if (fc_has_sets(space)) {
        const int64_t *span = space->sets.indptr + row;
        return (stored_row){(const char *)(space->sets.indices + span[0]),
                            (span[1] - span[0]) * sizeof(int32_t)};
    }
    const size_t size = space->points.n_columns * fc_value_size(&space->points);
    return (stored_row){(const char *)space->points.values + row * size, size};
}

FC_INLINE uint64_t hash_at(uint64_t word, uint64_t place) {
    return fc_mix(word + place * 0x632be59bd9b4e019u);
}

/* Adding 0 turns -0 into 0, so that equal values have equal bits. */
FC_INLINE uint64_t bits_of_double(double value) {
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The same for two floats. No item has the bits of -0. */
FC_INLINE uint64_t bits_of_halves(uint64_t word) {
    const uint64_t low = word & UINT32_MAX, high = word ^ low;
    return (low == 1u << 31 ? 0 : low) | (high == (uint64_t)1 << 63 ? 0 : high);
}

static uint64_t hash_of(const fc_space *space, int64_t row) {
    uint64_t hash = 0, word;
    if (fc_is_sparse(space)) {
        for (fc_cursor c = fc_cursor_of(space, row); c.at < c.end; c.at++)
            if ((word = bits_of_double(fc_cursor_coordinate(&c))))
                hash += hash_at(word, (uint64_t)c.rows.indices[c.at]);
        return fc_mix(hash);
    }
    if (fc_has_coordinates(space) && (space->lengths || space->points.storage != FC_FLOAT32)) {
        enum { PIECE = 64 };
        double scratch[PIECE];
        for (int64_t first = 0, d = space->points.n_columns; first < d; first += PIECE) {
            const int64_t count = FC_MIN(PIECE, d - first);
            const double *x = fc_coordinates(space, row, first, count, scratch);
            for (int64_t c = 0; c < count; c++)
                hash += hash_at(bits_of_double(x[c]), first + c);
        }
        return fc_mix(hash);
    }
    const stored_row halves = stored(space, row);
    size_t at = 0;
    for (; at + 8 <= halves.size; at += 8) {
        memcpy(&word, halves.bytes + at, 8);
        hash += hash_at(bits_of_halves(word), at);
    }
    word = 0;
    if (at < halves.size)
        memcpy(&word, halves.bytes + at, 4);
    return fc_mix(hash + bits_of_halves(word));
}

typedef struct {
    const fc_space *space;
    _Atomic uint64_t *slots; /* 0, or half of the hash above the row + 1 */
    uint64_t n_slots;        /* at most 2^32 */
    bool empty_sets_differ;
    uint32_t *slot_of; /* by row; then overwritten with the result */
} table;

static bool are_copies(const fc_space *space, int64_t a, int64_t b) {
    if (fc_is_sparse(space))
        return first_gap(space, a, b) == 0;
    const stored_row x = stored(space, a), y = stored(space, b);
    const int64_t d = fc_dimensions(space);
    /* Bytes are quicker to compare in a long row, but unequal ones may hold equal coordinates. */
    if ((fc_has_sets(space) || space->lengths || d > 4) && x.size == y.size &&
        memcmp(x.bytes, y.bytes, x.size) == 0)
        return true;
    bool equal = fc_has_coordinates(space);
    for (int64_t column = 0; column < d; column++)
        equal &= fc_coordinate(space, a, column) == fc_coordinate(space, b, column);
    return equal;
}

static uint32_t insert(const table *t, uint64_t hash, int64_t row) {
    const uint64_t entry = hash << 32 | (uint64_t)(row + 1);
    for (uint64_t at = (hash >> 32) * t->n_slots >> 32;; at = at + 1 < t->n_slots ? at + 1 : 0) {
        uint64_t held = atomic_load_explicit(&t->slots[at], memory_order_relaxed);
        if (!held && atomic_compare_exchange_strong(&t->slots[at], &held, entry))
            return (uint32_t)at;
        if (held >> 32 == entry >> 32 && are_copies(t->space, (uint32_t)held - 1, row)) {
            while (entry < held && !atomic_compare_exchange_weak(&t->slots[at], &held, entry)) {
            }
            return (uint32_t)at;
        }
    }
}

/* A set that is empty, or of no weight, is far even from its copies. */
static bool stands_alone(const fc_space *space, int64_t row) {
    const fc_sets *sets = &space->sets;
    if (!fc_has_sets(space))
        return false;
    return sets->weights ? fc_sets_overlap(sets, row, sets, row).shared == 0
                         : sets->indptr[row] == sets->indptr[row + 1];
}

static fc_status insert_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    enum { AHEAD = 32 };
    const table *t = context;
    uint64_t hashes[AHEAD];
    for (int64_t first = begin; first < end; first += AHEAD) {
        const int64_t count = FC_MIN(AHEAD, end - first);
        for (int64_t i = 0; i < count; i++) {
            hashes[i] = hash_of(t->space, first + i);
            FC_PREFETCH(&t->slots[(hashes[i] >> 32) * t->n_slots >> 32]);
        }
        for (int64_t i = 0, row = first; i < count; i++, row++)
            t->slot_of[row] = t->empty_sets_differ && stands_alone(t->space, row)
                                  ? UINT32_MAX
                                  : insert(t, hashes[i], row);
    }
    return FC_OK;
}

static fc_status look_up_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const table *t = context;
    for (int64_t row = begin; row < end; row++) {
        const uint32_t at = t->slot_of[row];
        t->slot_of[row] =
            at == UINT32_MAX
                ? (uint32_t)row
                : (uint32_t)atomic_load_explicit(&t->slots[at], memory_order_relaxed) - 1;
    }
    return FC_OK;
}

static fc_status find_firsts(fc_run *run, const fc_space *space, bool empty_sets_differ,
                             int32_t *firsts) {
    const int64_t n = space->n_rows;
    table t = {.space = space,
               .n_slots = (uint64_t)n * 2,
               .empty_sets_differ = empty_sets_differ,
               .slot_of = (uint32_t *)firsts};
    if (fc_is_matrix(space)) {
        for (int32_t row = 0; row < n; row++)
            firsts[row] = row;
        return FC_OK;
    }
    FC_NEW_ZEROED(run, t.slots, (int64_t)t.n_slots);
    FC_TOUCH(run, t.slots, (int64_t)t.n_slots);
    const int64_t width =
        fc_is_sparse(space) ? 4 * space->sparse.indptr[n] / FC_MAX(n, 1) : fc_dimensions(space);
    FC_TRY(fc_parallel_for(run, n, 32 + (1 << 15) / (8 + width), insert_rows, &t));
    FC_TRY(fc_parallel_for(run, n, 1 << 16, look_up_rows, &t));
    fc_free(run, (void *)t.slots);
    return FC_OK;
}

fc_status fc_first_copies(fc_run *run, const fc_space *space, int32_t *firsts) {
    return find_firsts(run, space, true, firsts);
}

fc_status fc_count_distinct(fc_run *run, const fc_space *space, int64_t *count) {
    fc_space as_stored = *space;
    int32_t *firsts;
    as_stored.lengths = NULL;
    FC_NEW(run, firsts, space->n_rows);
    FC_TRY(find_firsts(run, &as_stored, false, firsts));
    *count = 0;
    for (int32_t row = 0; row < space->n_rows; row++)
        *count += firsts[row] == row;
    fc_free(run, firsts);
    return FC_OK;
}
