/* The k nearest sets. Where rows share little, as baskets do, each query goes once through the
 * inverted index, under a limit that tightens. Otherwise the set join, which needs a radius, widens
 * for the queries that have too few neighbours. Each radius is exact for those that it settles. */
#include "neighbors/k_nearest.h"
#include "neighbors/methods.h"
#include "neighbors/set_index.h"

enum { PILOTS = 32, PILOT_RADII = 4, QUERIES_FOR_PILOTS = 1024 };
#define LITTLE_OVERLAP 2.0 /* items that two random rows share */

typedef struct {
    fc_run *run;
    fc_k_search search;
    const fc_set_index *index;
    set_probe *probes;  /* by worker */
    set_match *matches; /* k for each worker */
} matching;

/* The row's place among the rising rows, or -1. */
static int32_t place_of(fc_rows rows, int32_t row) {
    int64_t low = 0;
    for (int64_t count = rows.count; count > 1; count -= count / 2)
        low += fc_row_at(rows, low + count / 2) <= row ? count / 2 : 0;
    return fc_row_at(rows, low) == row ? (int32_t)low : -1;
}

/* Fills up the list with the first rows that share nothing. */
static void add_disjoint(uint8_t *is_listed, int32_t itself, int64_t k, set_match *best) {
    int64_t count = 0;
    for (; count < k && best[count].shared; count++)
        is_listed[best[count].row] = true;
    for (int32_t place = 0; count < k; place++)
        if (!is_listed[place] && place != itself)
            best[count++].row = place;
    for (int64_t i = 0; i < k; i++)
        is_listed[best[i].row] = false;
}

static fc_status match_queries(void *context, int64_t begin, int64_t end, int worker) {
    const matching *m = context;
    const fc_rows queries = m->search.queries, among = m->search.among;
    const fc_ranked ranked = m->search.ranked;
    const fc_sets *sets = &queries.space->sets;
    const set_probe *probe = &m->probes[worker];
    const int64_t first = queries.space == among.space, k = ranked.k - first;
    set_match *best = m->matches + worker * ranked.k;
    for (int64_t i = begin; i < end; i++) {
        const int32_t row = fc_row_at(queries, i), itself = first ? place_of(among, row) : -1;
        const int64_t length = set_length(sets, row);
        const int64_t prefix =
            set_find_prefix(m->run, m->index, sets, row, (double)length, &probe->prefix);
        set_flag_items(m->index, sets, row, probe->in_query, 1);
        FC_KERNEL(m->run->isa, set_best_matches)(m->index, probe, prefix, length, itself,
                                                 ranked.rows != NULL, k, best);
        set_flag_items(m->index, sets, row, probe->in_query, 0);
        double *last = fc_kth_distance(ranked, row);
        for (int64_t j = ranked.rows ? 0 : k - 1; j < k; j++)
            last[j + 1 - k] = fc_jaccard_distance((fc_overlap){best[j].shared, best[j].either});
        if (!ranked.rows)
            continue;
        add_disjoint(probe->met, itself, k, best);
        for (int64_t j = 0; j < k; j++)
            ranked.rows[row * ranked.k + first + j] = fc_row_at(among, best[j].row);
        if (first) {
            ranked.rows[row * ranked.k] = row;
            ranked.distances[row * ranked.k] = 0;
        }
    }
    return FC_OK;
}

static fc_status match_by_index(fc_run *run, fc_k_search search, const fc_set_index *index) {
    matching m = {run, .search = search, .index = index};
    int64_t longest = 0;
    for (int64_t i = 0; i < search.queries.count; i++)
        longest =
            FC_MAX(longest, set_length(&search.queries.space->sets, fc_row_at(search.queries, i)));
    FC_TRY(set_probes_new(run, m.index, longest, &m.probes));
    FC_NEW(run, m.matches, fc_workers(run) * search.ranked.k);
    FC_TRY(fc_parallel_stage(run, FC_NEAREST_STAGE, search.queries.count, 16, match_queries, &m));
    set_probes_free(run, m.probes);
    fc_free(run, m.matches);
    return FC_OK;
}

static fc_status suits_matching(fc_run *run, fc_rows rows, bool *suits) {
    const fc_sets *sets = &rows.space->sets;
    const int64_t count = FC_MIN(rows.count, 4096);
    int32_t *frequency;
    double n_shared = 0;
    *suits = false;
    if (sets->weights || sets->items_per_step)
        return FC_OK;
    FC_NEW_ZEROED(run, frequency, sets->n_items);
    for (int64_t i = 0; i < count; i++) {
        const int32_t row = fc_row_at(rows, i * rows.count / count);
        for (int64_t at = sets->indptr[row]; at < sets->indptr[row + 1]; at++)
            n_shared += frequency[sets->indices[at]]++;
    }
    *suits = 2 * n_shared < LITTLE_OVERLAP * (double)(count * count);
    fc_free(run, frequency);
    return FC_OK;
}

static int compare_radii(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* A radius far above a row's k-distance lists a crowd, so the k-distances of a few rows, found by a
 * scan, are tried as radii too. A radius below `least` would settle hardly any row. */
static fc_status pilot_radii(fc_run *run, fc_k_search search, double *radii, double *least) {
    int32_t pilots[PILOTS];
    double found[PILOTS];
    for (int i = 0; i < PILOTS; i++)
        pilots[i] = fc_row_at(search.queries, i * search.queries.count / PILOTS);
    search.queries = (fc_rows){search.queries.space, pilots, PILOTS};
    search.method = FC_SCAN;
    FC_TRY(fc_k_nearest_within(run, &search, NULL, FC_BELOW_ONE));
    for (int i = 0; i < PILOTS; i++)
        found[i] = *fc_kth_distance(search.ranked, pilots[i]);
    qsort(found, PILOTS, sizeof *found, compare_radii);
    *least = FC_MIN(found[0], FC_BELOW_ONE);
    for (int i = 0; i < PILOT_RADII; i++)
        radii[i] = FC_MIN(found[(2 * i + 1) * PILOTS / (2 * PILOT_RADII)], FC_BELOW_ONE);
    return FC_OK;
}

static fc_status widen_radii(fc_run *run, fc_k_search search, const fc_index *kept) {
    double radii[] = {[PILOT_RADII] = 0.2, 0.4, 0.5, 0.6, 0.67, 0.75, 0.8, 0.84, 0.88, 0.91, 0.95,
                      FC_BELOW_ONE};
    const size_t n_radii = sizeof radii / sizeof *radii;
    double least = 0;
    int32_t *open;
    FC_NEW(run, open, search.queries.count);
    if (search.queries.count >= QUERIES_FOR_PILOTS)
        FC_TRY(pilot_radii(run, search, radii, &least));
    qsort(radii, n_radii, sizeof *radii, compare_radii);
    for (size_t round = 0; round < n_radii && search.queries.count; round++) {
        if (radii[round] < least || radii[round] == (round ? radii[round - 1] : 0))
            continue;
        /* A scan for a few queries costs less than another index. */
        const bool scans = search.method == FC_SCAN || (search.method == FC_ANY_METHOD && !kept &&
                                                        search.queries.count <= PILOTS);
        search.method = scans ? FC_SCAN : search.method;
        FC_TRY(fc_k_nearest_within(run, &search, kept, scans ? FC_BELOW_ONE : radii[round]));
        int64_t n_open = 0;
        for (int64_t i = 0; i < search.queries.count; i++) {
            const int32_t row = fc_row_at(search.queries, i);
            if (*fc_kth_distance(search.ranked, row) > 1)
                open[n_open++] = row;
        }
        search.queries = (fc_rows){search.queries.space, open, n_open};
    }
    fc_free(run, open);
    return FC_OK;
}

static fc_status index_all(fc_run *run, fc_rows rows, bool matches, fc_index *index) {
    *index = (fc_index){FC_LISTS, rows.space, FC_BELOW_ONE, .limit = FC_BELOW_ONE};
    return fc_lists_build(run, index, rows, matches ? FC_JOIN_INVERTED : FC_JOIN_AUTO);
}

fc_status fc_index_sets(fc_run *run, fc_rows rows, fc_index *index) {
    bool matches;
    FC_TRY(suits_matching(run, rows, &matches));
    return index_all(run, rows, matches, index);
}

fc_status fc_k_nearest_sets(fc_run *run, fc_k_search search, const fc_index *kept) {
    const int64_t k = search.ranked.k, n_others = k - (search.queries.space == search.among.space);
    bool matches = search.method == FC_ANY_METHOD && n_others && k <= search.among.count;
    if (matches && kept && !kept->sets->uses_planes && !kept->sets->sets.weights)
        return match_by_index(run, search, kept->sets);
    matches &= !kept && search.queries.count > PILOTS;
    if (matches)
        FC_TRY(suits_matching(run, search.among, &matches));
    if (!matches)
        return widen_radii(run, search, kept);
    fc_index index;
    FC_TRY(index_all(run, search.among, true, &index));
    FC_TRY(match_by_index(run, search, index.sets));
    fc_index_free(run, &index);
    return FC_OK;
}
