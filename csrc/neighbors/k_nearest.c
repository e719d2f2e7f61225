/* The k nearest rows, exactly, in the order of (distance, row).
 *
 * No list can hold more than the first k copies of a row, so only those are searched. The probe
 * then picks the filtered join or an index. Beyond the lists themselves, memory is linear, but for
 * a matrix of at most 32 MiB. */
#include "neighbors/k_nearest.h"

#include <string.h>

#include "base/sort.h"
#include "neighbors/sieve.h"
#include "spaces/copies.h"
#include "spaces/matrix.h"

enum { MOST_LISTED = 1 << 24, SCATTERED = 16, LADDER_QUERIES = 8, FEW_DISTINCT = 3 };
enum { QUERIES_TO_ROUND = 20 }; /* fewer go faster through the sieve */
enum { LONG_ROW = 64, LISTED_PART = 10, MOST_MATRIX_ROWS = 2048 };
enum { LONG_LIST = 128, CELLS_PER_LISTED = 5000, CELLS_PER_PAIR = 32 };
enum { APART = 512 }; /* keeps the scratch of workers on different pages */

/* Queries that lie far apart would drag their batch through much of the tree, so each first finds
 * its limit alone. */
static void find_limits(void *context, fc_batch *batch) {
    const fc_shortlisting *s = context;
    FC_KERNEL(s->run->isa, fc_start_shortlists)(context, batch);
    const fc_space *space = s->search->queries.space;
    const int64_t d = fc_dimensions(space), k = s->search->ranked.k;
    fc_neighbor *found = s->found + batch->worker * (k + APART);
    FC_FOR_EACH_BIT(slot, batch->members) {
        const double *point =
            fc_coordinates(space, batch->rows[slot], 0, d, s->points + batch->worker * (d + APART));
        if (fc_check(s->run) == FC_OK &&
            fc_kd_nearest(s->run, &s->index->tree, point, k, INFINITY, found) == k)
            batch->limits[slot] = fc_with_ties(found[k - 1].reduced);
    }
}

static fc_status search_index(fc_run *run, const fc_k_search *search, fc_index index,
                              const int32_t *names) {
    const int64_t k = search->ranked.k, workers = fc_workers(run);
    const bool by_ladder = k < FC_MOST_RUNGS && search->queries.count >= LADDER_QUERIES &&
                           fc_has_coordinates(index.space);
    fc_shortlisting s = {run, search, &index, names,
                         .crowded = by_ladder ? FC_CROWDED_ON_LADDER : k + k / 2 + 6};
    s.room = fc_round_up(s.crowded + FC_BLOCK, FC_RANK_LANES);
    const int64_t of_batch = FC_BLOCK * s.room + APART, of_one = s.room + APART;
    fc_shortlists all = {0};
    FC_NEW(run, s.lists, workers);
    FC_NEW(run, s.points, workers * (fc_dimensions(index.space) + APART));
    FC_NEW(run, s.found, workers * (k + APART));
    FC_NEW_ZEROED(run, all.reduced, workers * of_batch);
    FC_NEW(run, all.rows, workers * of_batch);
    FC_NEW(run, all.keys, workers * of_one);
    FC_NEW(run, all.sorted, workers * of_one);
    if (by_ladder)
        FC_NEW(run, all.ladder, workers);
    for (int64_t w = 0; w < workers; w++)
        s.lists[w] = (fc_shortlists){all.reduced + w * of_batch, all.rows + w * of_batch,
                                     all.keys + w * of_one, all.sorted + w * of_one,
                                     by_ladder ? all.ladder + w : NULL};
    const bool are_scattered =
        index.method == FC_TREE &&
        search->queries.count * (by_ladder ? 4 : 1) * SCATTERED < search->among.count;
    const fc_visitor visitor = {
        &s, .start = are_scattered ? find_limits : FC_KERNEL(run->isa, fc_start_shortlists),
        .meet = FC_KERNEL(run->isa, fc_shortlist),
        .finish = FC_KERNEL(run->isa, fc_write_shortlists), .measures = true};
    FC_TRY(fc_search(run, FC_NEAREST_STAGE, &index,
                     fc_searches_itself(search) ? NULL : &search->queries, &visitor));
    FC_FREE_ALL(run, s.lists, s.points, s.found, all.reduced, all.rows, all.keys, all.sorted,
                all.ladder);
    return FC_OK;
}

fc_status fc_k_nearest_indexed(fc_run *run, const fc_k_search *search, const fc_index *index) {
    return search_index(run, search, *index, index->rows);
}

fc_status fc_k_nearest_within(fc_run *run, const fc_k_search *search, const fc_index *wide,
                              double radius) {
    fc_index index;
    FC_TRY(
        fc_index_narrow(run, &index, wide, search->among, search->queries, radius, search->method));
    FC_TRY(fc_k_nearest_indexed(run, search, &index));
    fc_index_free(run, &index);
    return FC_OK;
}

fc_status fc_k_nearest_places(fc_run *run, const fc_index *tree, fc_ranked ranked) {
    const fc_rows rows = {tree->space, tree->rows, tree->tree.panel.count};
    int32_t *places;
    FC_NEW(run, places, tree->n_blocks * FC_BLOCK);
    for (int64_t place = 0; place < tree->n_blocks * FC_BLOCK; place++)
        places[place] = (int32_t)place;
    FC_TRY(search_index(run, &(fc_k_search){rows, rows, FC_TREE, ranked}, *tree, places));
    fc_free(run, places);
    return FC_OK;
}

void fc_hand_in(fc_rows queries, fc_ranked by_position, fc_ranked by_row) {
    const int64_t k = by_row.k;
    for (int64_t i = 0; i < queries.count; i++) {
        const int64_t row = fc_row_at(queries, i);
        *fc_kth_distance(by_row, row) = *fc_kth_distance(by_position, i);
        if (by_row.rows) {
            memcpy(by_row.distances + row * k, by_position.distances + i * k, k * sizeof(double));
            memcpy(by_row.rows + row * k, by_position.rows + i * k, k * sizeof(int32_t));
        }
    }
}

/* Where the lists of all queries would take too much memory, they search a share at a time. */
fc_status fc_k_nearest_rounded(fc_run *run, const fc_k_search *search, const fc_prepared *among) {
    const fc_frame *frame = &among->rounded.frame;
    const fc_rows queries = search->queries;
    const int64_t k = search->ranked.k,
                  share = FC_MIN(FC_MAX(MOST_LISTED / k, 1024), queries.count);
    const bool is_self = fc_searches_itself(search) && queries.count == share;
    fc_prepared part;
    fc_ranked ranked = {.k = k};
    int32_t *listed;
    FC_NEW(run, ranked.distances, share * k);
    FC_NEW(run, ranked.rows, share * k);
    FC_NEW(run, listed, share);
    for (int64_t first = 0; first < queries.count; first += share) {
        const fc_rows asking = {queries.space, listed, FC_MIN(share, queries.count - first)};
        for (int64_t i = 0; i < asking.count; i++)
            listed[i] = fc_row_at(queries, first + i);
        if (!is_self)
            FC_TRY(fc_prepare(run, frame, asking, search->among.count, &part));
        FC_TRY(fc_top_k(
            run, &(fc_top_k_search){among, is_self ? NULL : &part, .stage = FC_NEAREST_STAGE},
            ranked));
        fc_hand_in(asking, ranked, search->ranked);
        if (!is_self)
            fc_prepared_free(run, &part);
    }
    FC_FREE_ALL(run, listed, ranked.distances, ranked.rows);
    return FC_OK;
}

static fc_status round_and_search(fc_run *run, const fc_k_search *search, const fc_frame *frame) {
    fc_prepared among;
    FC_TRY(fc_prepare(run, frame, search->among, search->queries.count, &among));
    FC_TRY(fc_k_nearest_rounded(run, search, &among));
    fc_prepared_free(run, &among);
    return FC_OK;
}

/* The join spends as long on each listed row as a scan does on thousands of cells. */
static bool lists_are_long(const fc_k_search *search) {
    const int64_t k = search->ranked.k, d = fc_dimensions(search->among.space);
    return k >= LONG_LIST && k * CELLS_PER_LISTED >= search->among.count * (d + CELLS_PER_PAIR);
}

static fc_status stream_in_batches(fc_run *run, fc_k_search search) {
    const fc_rows all = search.queries;
    int32_t batch[FC_SIEVE_QUERIES];
    for (int64_t first = 0; first < all.count; first += FC_SIEVE_QUERIES) {
        search.queries = (fc_rows){all.space, batch, FC_MIN(FC_SIEVE_QUERIES, all.count - first)};
        for (int64_t i = 0; i < search.queries.count; i++)
            batch[i] = fc_row_at(all, first + i);
        FC_TRY(fc_k_nearest_streamed(run, &search, NULL));
    }
    return FC_OK;
}

fc_status fc_search_exactly(fc_run *run, fc_k_search search) {
    if (fc_can(search.among.space, FC_HAS_SET_JOIN))
        return fc_k_nearest_sets(run, search, NULL);
    if (fc_can(search.among.space, FC_HAS_POSTINGS))
        return fc_k_nearest_sparse(run, search);
    const bool streams = fc_streaming_pays(&search), is_free = search.method == FC_ANY_METHOD;
    const fc_search_shape shape = {search.among, search.queries, search.ranked.k, INFINITY,
                                   .counts = false};
    fc_frame frame = {0};
    if (!(streams && is_free && search.queries.count < QUERIES_TO_ROUND))
        FC_TRY(fc_probe(run, &shape, &search.method, &frame));
    if (frame.origin && is_free && lists_are_long(&search))
        search.method = FC_SCAN;
    if (streams && frame.origin)
        FC_TRY(fc_k_nearest_streamed(run, &search, &frame));
    else if (streams && is_free &&
             (search.queries.count <= FC_SIEVE_QUERIES ||
              (search.method == FC_ANY_METHOD && fc_too_few_for_pivots(&shape))))
        FC_TRY(stream_in_batches(run, search));
    else if (frame.origin && search.method != FC_SCAN)
        FC_TRY(round_and_search(run, &search, &frame));
    else
        FC_TRY(fc_k_nearest_within(run, &search, NULL, INFINITY));
    fc_free(run, frame.origin);
    return FC_OK;
}

/* `asking` may be NULL. It gets the rows that need a search of their own: the kept ones, or a new
 * list of the first copies if those are far fewer. */
static fc_status thin_copies(fc_run *run, const fc_space *space, int64_t k, fc_rows *kept,
                             fc_rows *asking, int32_t **stand_ins) {
    int32_t *firsts, *originals, *n_copies;
    int64_t count = 0;
    FC_NEW(run, firsts, space->n_rows);
    FC_TRY(fc_first_copies(run, space, firsts));
    FC_NEW(run, originals, space->n_rows);
    memcpy(originals, firsts, space->n_rows * sizeof *firsts);
    FC_NEW_ZEROED(run, n_copies, space->n_rows);
    for (int32_t row = 0; row < space->n_rows; row++)
        if (firsts[row] == row || ++n_copies[firsts[row]] < k)
            firsts[row] = row;
    for (int32_t row = 0; row < space->n_rows; row++) {
        n_copies[count] = row;
        count += firsts[row] == row;
    }
    *kept = (fc_rows){space, n_copies, count};
    int64_t n_distinct = 0;
    for (int32_t row = 0; row < space->n_rows; row++)
        n_distinct += originals[row] == row;
    const bool ask_once = asking && n_distinct * FEW_DISTINCT <= count;
    if (asking)
        *asking = ask_once ? (fc_rows){space, firsts, 0} : *kept;
    for (int32_t row = 0; ask_once && row < space->n_rows; row++)
        if (originals[row] == row)
            firsts[asking->count++] = row;
    *stand_ins = ask_once ? originals : firsts;
    if (!ask_once)
        fc_free(run, originals);
    return FC_OK;
}

fc_status fc_thin_copies(fc_run *run, const fc_space *space, int64_t k, fc_rows *kept,
                         int32_t **stand_ins) {
    return thin_copies(run, space, k, kept, NULL, stand_ins);
}

/* The first copy's list, with this row in front and the first copy in its due place. */
static void list_late_copy(fc_ranked ranked, int32_t row, int32_t first) {
    *fc_kth_distance(ranked, row) = *fc_kth_distance(ranked, first);
    if (!ranked.rows)
        return;
    const int64_t k = ranked.k;
    const int32_t *of_first = ranked.rows + first * k;
    int32_t *own = ranked.rows + row * k;
    const double *distances =
        memcpy(ranked.distances + row * k, ranked.distances + first * k, k * sizeof *distances);
    int64_t from = 1, to = 1;
    own[0] = row;
    /* Rows that aren't copies may be at distance 0 too, and come before the first copy. */
    for (; from < k && distances[from] == 0 && of_first[from] < first; from++)
        own[to++] = of_first[from];
    if (to < k)
        own[to++] = first;
    for (; to < k; from++)
        if (of_first[from] != row)
            own[to++] = of_first[from];
}

typedef struct {
    fc_ranked ranked;
    const int32_t *stand_ins;
} late_copies;

static fc_status list_late_copies(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const late_copies late = *(late_copies *)context;
    for (int32_t row = (int32_t)begin; row < end; row++)
        if (late.stand_ins[row] != row)
            list_late_copy(late.ranked, row, late.stand_ins[row]);
    return FC_OK;
}

fc_status fc_list_late_copies(fc_run *run, fc_ranked ranked, int64_t n_rows,
                              const int32_t *stand_ins) {
    return fc_parallel_for(run, n_rows, 1 + (1 << 16) / ranked.k, list_late_copies,
                           &(late_copies){ranked, stand_ins});
}

/* Copies that would cost the queries more than finding them does show up in a random sample, as two
 * rows that are equally far from a query. If each row has one copy on average, a sample of 4 times
 * the root of their number holds 8 such pairs. */
static fc_status may_meet_copies(fc_run *run, const fc_k_search *search, bool *may) {
    const int64_t n = search->among.count;
    const int64_t count = FC_MIN(3 * search->queries.count, (int64_t)(4 * sqrt((double)n)));
    *may = search->queries.count > FC_BLOCK;
    if (!*may || (fc_dimensions(search->among.space) < LONG_ROW ? 8 : 2) * count > n)
        return FC_OK;
    int32_t *asking, *sampled;
    double *reduced;
    uint64_t *keys;
    FC_NEW(run, asking, count);
    FC_NEW(run, sampled, count);
    FC_NEW(run, reduced, count);
    FC_NEW(run, keys, count);
    for (int64_t i = 0; i < count; i++) {
        asking[i] = fc_row_at(search->queries, 0);
        sampled[i] = (int32_t)(fc_mix(i) % n);
    }
    fc_measure_pairs(run, search->queries.space, asking, search->among.space, sampled, count,
                     reduced);
    memcpy(keys, reduced, count * sizeof *keys);
    FC_TRY(fc_sort_by_key(run, keys, sampled, count));
    *may = false;
    for (int64_t i = 1; i < count; i++)
        *may |= keys[i] == keys[i - 1] && sampled[i] != sampled[i - 1];
    FC_FREE_ALL(run, asking, sampled, reduced, keys);
    return FC_OK;
}

/* Each listed pair is measured, and a scattered one takes several times as long as one of a tile.
 * So where the lists hold a good share of all pairs, they are read off the whole matrix. */
static bool matrix_pays(fc_run *run, const fc_k_search *search) {
    const int64_t n = search->among.count;
    const int64_t d = fc_dimensions(search->among.space), k = search->ranked.k;
    const double shortlists = (double)fc_workers(run) * (double)(k + 64) * 1024; /* at most */
    return fc_searches_itself(search) && search->method == FC_ANY_METHOD && d >= LONG_ROW &&
           n <= FC_MIN(LISTED_PART * k, MOST_MATRIX_ROWS) &&
           16.0 * (double)n * (double)(n + d) + shortlists <= (double)fc_bytes_left(run);
}

static fc_status search_matrix(fc_run *run, fc_k_search search) {
    const fc_space *space = search.among.space;
    double *values;
    FC_NEW(run, values, space->n_rows * space->n_rows);
    FC_TRY(fc_all_distances(run, space, space, values));
    const fc_space matrix = fc_matrix_space(values, space->n_rows);
    search.queries = search.among = fc_all_rows(&matrix);
    FC_TRY(fc_k_nearest_within(run, &search, NULL, INFINITY));
    fc_free(run, values);
    return FC_OK;
}

static fc_status search_thinned(fc_run *run, fc_k_search search) {
    if (matrix_pays(run, &search))
        return search_matrix(run, search);
    const bool is_self = fc_searches_itself(&search);
    int32_t *stand_ins;
    bool thins;
    FC_TRY(may_meet_copies(run, &search, &thins));
    if (!thins)
        return search.queries.count ? fc_search_exactly(run, search) : FC_OK;
    FC_TRY(thin_copies(run, search.among.space, search.ranked.k, &search.among,
                       is_self ? &search.queries : NULL, &stand_ins));
    FC_TRY(fc_search_exactly(run, search));
    if (is_self)
        FC_TRY(fc_list_late_copies(run, search.ranked, search.among.space->n_rows, stand_ins));
    if (is_self && search.queries.rows != search.among.rows)
        fc_free(run, (void *)search.queries.rows);
    FC_FREE_ALL(run, stand_ins, (void *)search.among.rows);
    return FC_OK;
}

static fc_status search_in_best_form(fc_run *run, fc_k_search search) {
    fc_space compact = {0};
    if (fc_searches_itself(&search) && search.method == FC_ANY_METHOD)
        FC_TRY(fc_compact_for_lists(run, search.among.space, search.ranked.k, &compact));
    if (compact.n_rows)
        search.queries.space = search.among.space = &compact;
    FC_TRY(search_thinned(run, search));
    fc_compact_rows_free(run, &compact);
    return FC_OK;
}

fc_status fc_nearest(fc_run *run, const fc_space *queries, const fc_space *space, fc_method method,
                     fc_ranked ranked) {
    return search_in_best_form(
        run, (fc_k_search){fc_all_rows(queries), fc_all_rows(space), method, ranked});
}

fc_status fc_k_distances(fc_run *run, fc_rows rows, int64_t k, fc_method method,
                         double *distances) {
    return search_in_best_form(
        run, (fc_k_search){rows, fc_all_rows(rows.space), method, {k, distances, NULL}});
}
