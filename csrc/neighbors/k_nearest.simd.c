/* Shortlists in place of heaps, whose branches no processor can predict.
 *
 * A query appends every row within its limit. For a small k, ladder.h keeps that limit tight and
 * the nearest in order. Otherwise, when the list is crowded, a few of its values are ranked by
 * counting, and the least that has k at or below it becomes the limit. Rows that may tie with the
 * k-th always stay, until a sort by (distance, row) decides. */
#include "neighbors/ladder.h"
#include "spaces/pairs.h"

enum {
    LANES = FC_RANK_LANES,
    MOST_COUNTED = 512,
    LEAST_DEALT = 96,
    FULLEST_BIN = 48,
    MANY_SPARE = 4,
    FETCHED_AT_ONCE = 5,
    FINITE_KEY = 0x7fefffff
};

typedef struct {
    double *reduced;
    int32_t *rows;
    int64_t count;
} shortlist;

FC_INLINE shortlist list_of(const fc_shortlisting *s, const fc_batch *batch, uint32_t slot) {
    const fc_shortlists *lists = &s->lists[batch->worker];
    return (shortlist){lists->reduced + slot * s->room, lists->rows + slot * s->room,
                       batch->tallies[slot]};
}

/* The upper halves of the values, which order as they do. It runs on into the list's spare room. */
FC_INLINE void make_keys(shortlist list, int32_t *restrict keys) {
    for (int64_t first = 0; first < list.count; first += LANES) {
        uint64_t bits[LANES];
        memcpy(bits, list.reduced + first, sizeof bits);
        for (int lane = 0; lane < LANES; lane++)
            keys[first + lane] = (int32_t)(bits[lane] >> 32 & INT32_MAX);
    }
}

FC_INLINE void count_greater(const int32_t *keys, int64_t count, const int32_t *pivots,
                             int32_t *restrict n_greater) {
    int32_t sums[LANES] = {0};
    for (int64_t i = 0; i < count; i++)
        FC_KEEP_LOOP for (int lane = 0; lane < LANES; lane++) sums[lane] += keys[i] > pivots[lane];
    memcpy(n_greater, sums, sizeof sums);
}

FC_INLINE bool comes_before(const fc_sorted_row *a, const fc_sorted_row *b) {
    return a->distance < b->distance || (a->distance == b->distance && a->row < b->row);
}

static int compare_rows(const void *a, const void *b) {
    return comes_before(b, a) - comes_before(a, b);
}

FC_INLINE fc_sorted_row entry_of(const fc_space *space, shortlist list, int32_t i) {
    const bool is_root = space->metric->finishing == FC_ROOT;
    return (fc_sorted_row){is_root ? sqrt(list.reduced[i]) : fc_finish(space, list.reduced[i]),
                           list.rows[i], i};
}

/* Nearly sorts the list, into as many equal bins as it has rows. False if one would be too full. */
static bool deal_out(const fc_space *space, shortlist list, int32_t *starts,
                     fc_sorted_row *sorted) {
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < list.count; i++)
        least = FC_MIN(least, list.reduced[i]), most = FC_MAX(most, list.reduced[i]);
    const double scale = (double)(list.count - 1) / (most - least);
    if (!(scale > 0 && scale < INFINITY))
        return false;
    memset(starts, 0, list.count * sizeof *starts);
    for (int64_t i = 0; i < list.count; i++)
        if (++starts[(int32_t)((list.reduced[i] - least) * scale)] > FULLEST_BIN)
            return false;
    for (int64_t bin = 1; bin < list.count; bin++)
        starts[bin] += starts[bin - 1];
    for (int32_t i = (int32_t)list.count - 1; i >= 0; i--)
        sorted[--starts[(int32_t)((list.reduced[i] - least) * scale)]] = entry_of(space, list, i);
    return true;
}

/* Counting on rounded keys leaves only ties and close calls out of order. */
FC_INLINE void count_out(const fc_space *space, shortlist list, int32_t *keys,
                         fc_sorted_row *sorted) {
    const bool is_long = list.count > MOST_COUNTED;
    int32_t n_greater[LANES];
    make_keys(list, keys);
    const int32_t places = list.count <= 32 ? 31 : MOST_COUNTED - 1;
    for (int32_t first = 0; first < list.count; first += LANES)
        FC_KEEP_LOOP for (int lane = 0; lane < LANES; lane++) keys[first + lane] =
            (keys[first + lane] & ~places) | (first + lane);
    for (int32_t first = 0; first < list.count; first += LANES) {
        count_greater(keys, is_long ? 0 : list.count, keys + first, n_greater);
        for (int32_t i = first; i < FC_MIN(first + LANES, list.count); i++)
            sorted[is_long ? i : list.count - 1 - n_greater[i - first]] = entry_of(space, list, i);
    }
    if (is_long)
        qsort(sorted, (size_t)list.count, sizeof *sorted, compare_rows);
}

FC_INLINE void insert_before(fc_sorted_row *sorted, int64_t at, fc_sorted_row entry) {
    for (; at > 0 && comes_before(&entry, &sorted[at - 1]); at--)
        sorted[at] = sorted[at - 1];
    sorted[at] = entry;
}

/* Only the first k are sure to be in order. */
static fc_sorted_row *sort_list(const fc_shortlisting *s, int worker, shortlist list) {
    fc_sorted_row *sorted = s->lists[worker].sorted;
    int32_t *keys = s->lists[worker].keys;
    const int64_t k = s->search->ranked.k;
    if (k < FC_MOST_RUNGS && list.count > MANY_SPARE * k + LANES) /* mostly ties, so few get in */
        for (int32_t i = 0; i < list.count; i++)
            sorted[i] = entry_of(s->index->space, list, i);
    else if (list.count < LEAST_DEALT || !deal_out(s->index->space, list, keys, sorted))
        count_out(s->index->space, list, keys, sorted);
    for (int64_t i = 1; i < list.count; i++)
        if (sorted[FC_MIN(i, k) - 1].distance >= sorted[i].distance)
            insert_before(sorted, FC_MIN(i, k), sorted[i]);
    return sorted;
}

static void keep_exactly_k(const fc_shortlisting *s, int worker, shortlist *list, double *limit) {
    fc_sorted_row *sorted = sort_list(s, worker, *list);
    list->count = s->search->ranked.k;
    for (int64_t i = 0; i < list->count; i++)
        sorted[i].distance = list->reduced[sorted[i].from];
    for (int64_t i = 0; i < list->count; i++) {
        list->reduced[i] = sorted[i].distance;
        list->rows[i] = sorted[i].row;
    }
    /* Where only the k-th distance is wanted, no further tie can change it. */
    const double last = list->reduced[list->count - 1];
    const double bound = s->search->ranked.rows ? fc_with_ties(last) : nextafter(last, -1);
    *limit = FC_MIN(*limit, bound);
}

FC_INLINE void drop_beyond(double bound, shortlist *list) {
    double *reduced = list->reduced;
    int32_t *rows = list->rows;
    int64_t kept = 0;
    for (int64_t i = 0, count = list->count; i < count; i++) {
        const double value = reduced[kept] = reduced[i];
        rows[kept] = rows[i];
        kept += value <= bound;
    }
    list->count = kept;
}

static void thin(const fc_shortlisting *s, int worker, shortlist *list, double *limit) {
    int32_t *keys = s->lists[worker].keys, pivots[LANES], n_greater[LANES];
    const int32_t spare = (int32_t)(list->count - s->search->ranked.k);
    int32_t least = FINITE_KEY;
    make_keys(*list, keys);
    for (int lane = 0; lane < LANES; lane++)
        pivots[lane] = keys[lane * list->count / LANES];
    count_greater(keys, list->count, pivots, n_greater);
    FC_KEEP_LOOP for (int lane = 0; lane < LANES; lane++) {
        const int32_t pivot = pivots[lane] | (n_greater[lane] > spare ? INT32_MAX : 0);
        least = FC_MIN(least, pivot);
    }
    const uint64_t bits = (uint64_t)least << 32 | UINT32_MAX;
    double bound;
    memcpy(&bound, &bits, sizeof bound);
    bound = fc_with_ties(bound);
    *limit = FC_MIN(*limit, bound);
    drop_beyond(bound, list);
    if (list->count >= s->crowded)
        keep_exactly_k(s, worker, list, limit);
}

static void append_measured(const fc_shortlisting *s, int32_t query, int64_t first, uint32_t near,
                            double limit, shortlist *list) {
    int32_t asking[FC_BLOCK] = {0}, found[FC_BLOCK] = {0}, names[FC_BLOCK], count = 0;
    double reduced[FC_BLOCK];
    FC_FOR_EACH_BIT(i, near) {
        asking[count] = query;
        names[count] = s->names[first + i];
        found[count++] = s->index->rows[first + i];
    }
    fc_measure_pairs(s->run, s->search->queries.space, asking, s->index->space, found, count,
                     reduced);
    for (int i = 0; i < count; i++) {
        list->reduced[list->count] = reduced[i];
        list->rows[list->count] = names[i];
        list->count += reduced[i] <= limit;
    }
}

FC_INLINE void prefetch_list(fc_ranked ranked, int64_t row) {
    for (int64_t i = 0, k = ranked.k; ranked.rows && i < FC_MIN(k, 64) + 7; i += 8) {
        FC_PREFETCH(ranked.distances + row * k + FC_MIN(i, k - 1));
        FC_PREFETCH(ranked.rows + row * k + FC_MIN(i, k - 1));
    }
}

void FC_SIMD(fc_start_shortlists)(void *context, fc_batch *batch) {
    const fc_shortlisting *s = context;
    fc_ladder *ladder = s->lists[batch->worker].ladder;
    if (!ladder)
        return;
    fc_empty_lines(ladder->rungs, s->search->ranked.k + 1);
    fc_empty_lines(ladder->waiting, FC_MOST_RUNGS);
    ladder->unfetched = s->search->ranked.rows && s->names == s->index->rows ? batch->members : 0;
}

/* A crowded list starts again from its k nearest. */
static void start_again(const fc_shortlisting *s, fc_batch *batch, uint32_t slot, shortlist *list) {
    fc_ladder *ladder = s->lists[batch->worker].ladder;
    keep_exactly_k(s, batch->worker, list, &batch->limits[slot]);
    for (int64_t i = 0; i < FC_MOST_RUNGS; i++) {
        ladder->waiting[i][slot] = fc_float_of_bits(FC_NO_KEY);
        ladder->rungs[i][slot] =
            i < list->count ? fc_ladder_key(list->reduced[i], i) : fc_float_of_bits(FC_NO_KEY);
    }
}

FC_INLINE void shortlist_block(bool by_ladder, const fc_shortlisting *s, fc_batch *batch,
                               uint32_t queries, int64_t block, const uint32_t *near) {
    fc_ladder *ladder = s->lists[batch->worker].ladder;
    const int32_t *rows = s->names + block * FC_BLOCK;
    const double *line = batch->reduced;
    int64_t n_waiting[FC_BLOCK / VF_LANES] = {0};
    FC_FOR_EACH_BIT(slot, queries) {
        shortlist list = list_of(s, batch, slot);
        const int64_t before = list.count;
        if (line && near[slot] != UINT32_MAX) {
            int64_t at = before;
            FC_FOR_EACH_BIT(i, near[slot]) {
                const double reduced = line[i];
                if (by_ladder)
                    ladder->waiting[at - before][slot] = fc_ladder_key(reduced, at);
                list.reduced[at] = reduced;
                list.rows[at++] = rows[i];
            }
            list.count = at;
        } else if (line) {
            float keys[FC_BLOCK];
            memcpy(list.reduced + before, line, FC_BLOCK * sizeof *line);
            memcpy(list.rows + before, rows, FC_BLOCK * sizeof *rows);
            list.count += FC_BLOCK;
            for (int i = 0; by_ladder && i < FC_BLOCK; i++)
                keys[i] = fc_ladder_key(line[i], before + i);
            if (by_ladder)
                FC_UNROLL for (int i = 0; i < FC_BLOCK; i++) ladder->waiting[i][slot] = keys[i];
        } else {
            append_measured(s, batch->rows[slot], block * FC_BLOCK, near[slot], batch->limits[slot],
                            &list);
            for (int64_t at = before; by_ladder && at < list.count; at++)
                ladder->waiting[at - before][slot] = fc_ladder_key(list.reduced[at], at);
        }
        line = line ? line + FC_BLOCK : NULL;
        n_waiting[slot / VF_LANES] = FC_MAX(n_waiting[slot / VF_LANES], list.count - before);
        if (list.count >= s->crowded && by_ladder)
            start_again(s, batch, slot, &list);
        else if (list.count >= s->crowded)
            thin(s, batch->worker, &list, &batch->limits[slot]);
        batch->tallies[slot] = list.count;
    }
    if (!by_ladder)
        return;
    /* The results lie scattered, and all at once would be more than the processor can wait for. */
    for (int i = 0; i < FETCHED_AT_ONCE && ladder->unfetched; i++) {
        prefetch_list(s->search->ranked, batch->rows[fc_lowest_bit(ladder->unfetched)]);
        ladder->unfetched &= ladder->unfetched - 1;
    }
    for (int lane = 0; lane < FC_BLOCK; lane += VF_LANES)
        fc_climb(ladder, s->search->ranked.k + 1, lane, n_waiting[lane / VF_LANES]);
    fc_limit_by_rung(ladder, s->search->ranked.k - 1, batch->limits);
}

void FC_SIMD(fc_shortlist)(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                           const uint32_t *near) {
    const fc_shortlisting *s = context;
    if (s->lists[batch->worker].ladder)
        shortlist_block(true, s, batch, queries, block, near);
    else
        shortlist_block(false, s, batch, queries, block, near);
}

/* The first k rows hold enough that aren't listed yet. */
static void add_disjoint_sets(int64_t k, fc_sorted_row *sorted, int64_t count, int32_t *is_listed) {
    memset(is_listed, 0, k * sizeof *is_listed);
    for (int64_t i = 0; i < count; i++)
        if (sorted[i].row < k)
            is_listed[sorted[i].row] = true;
    for (int32_t row = 0; count < k; row++)
        if (!is_listed[row])
            sorted[count++] = (fc_sorted_row){1, row, 0};
}

FC_INLINE void put_first(int32_t row, fc_sorted_row *sorted, int64_t k) {
    int64_t at = 0;
    while (at < k - 1 && sorted[at].row != row)
        at++;
    for (; at > 0; at--)
        sorted[at] = sorted[at - 1];
    sorted[0] = (fc_sorted_row){0, row, 0};
}

/* False if ties or close calls leave the order in doubt. */
FC_INLINE bool write_from_ladder(const fc_shortlisting *s, const fc_ladder *ladder, uint32_t slot,
                                 shortlist list, int64_t row) {
    const fc_space *space = s->index->space;
    const fc_ranked ranked = s->search->ranked;
    const int64_t k = ranked.k;
    if (!fc_has_gap_above(ladder, k - 1, slot))
        return false;
    if (!ranked.rows) {
        ranked.distances[row] =
            entry_of(space, list, (int32_t)fc_place_on(ladder, k - 1, slot)).distance;
        return k == 1 || fc_has_gap_above(ladder, k - 2, slot);
    }
    double *distances = ranked.distances + row * k, before = -1;
    int32_t *rows = ranked.rows + row * k;
    bool rises = true;
    for (int64_t i = 0; i < k; i++) {
        const fc_sorted_row entry = entry_of(space, list, (int32_t)fc_place_on(ladder, i, slot));
        rises &= before < entry.distance;
        before = distances[i] = entry.distance;
        rows[i] = entry.row;
    }
    return rises && (s->search->queries.space != space || rows[0] == row);
}

fc_status FC_SIMD(fc_write_shortlists)(void *context, fc_batch *batch) {
    const fc_shortlisting *s = context;
    const fc_ladder *ladder = s->lists[batch->worker].ladder;
    const fc_ranked ranked = s->search->ranked;
    const int64_t k = ranked.k;
    FC_FOR_EACH_BIT(slot, batch->members) {
        const int64_t row =
            s->names == s->index->rows ? batch->rows[slot] : batch->block * FC_BLOCK + slot;
        shortlist list = list_of(s, batch, slot);
        if (!ladder)
            prefetch_list(ranked, row);
        if (ladder && write_from_ladder(s, ladder, slot, list, row))
            continue;
        if (ladder && list.count > k)
            drop_beyond(fc_with_ties(fc_bound_on(ladder, k - 1, slot)), &list);
        fc_sorted_row *sorted = sort_list(s, batch->worker, list);
        if (list.count < k && fc_has_sets(s->index->space) && s->index->radius == FC_BELOW_ONE)
            add_disjoint_sets(k, sorted, list.count, s->lists[batch->worker].keys);
        else
            for (int64_t i = list.count; i < k; i++)
                sorted[i] = (fc_sorted_row){INFINITY, -1, 0};
        if (s->search->queries.space == s->index->space)
            put_first((int32_t)row, sorted, k);
        for (int64_t i = 0; ranked.rows && i < k; i++) {
            ranked.distances[row * k + i] = sorted[i].distance;
            ranked.rows[row * k + i] = sorted[i].row;
        }
        *fc_kth_distance(ranked, row) = sorted[k - 1].distance;
        if (k > MOST_COUNTED)
            FC_TRY(fc_check(s->run));
    }
    return FC_OK;
}
