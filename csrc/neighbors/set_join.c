/* Chooses between the two set indexes by their estimated cost. Both give the same lists. */
#include "neighbors/set_index.h"

/* Planes may take this much, or 16 bytes for each item in the rows, whichever is more. */
#define BYTES_ALLOWED 64e6
#define BYTES_BEFORE_LISTING 4e6
#define LONG_ROW 16          /* items: in shorter rows, prefixes beat planes with lists */
#define ROWS_PER_RARE 1024   /* an item that fewer than one in so many have is quicker to list */
#define OUT_OF_CACHE 3       /* what so many planes cost, over a few */
#define RARE_NANOSECONDS 3.0 /* for each listed row */
#define CHUNK_NANOSECONDS 2e5
#define BUILDING_NANOSECONDS 30.0 /* for each item in the rows */

static fc_status measure_rows(fc_run *run, fc_set_index *index, int32_t *frequency) {
    const fc_sets *sets = &index->sets;
    for (int64_t row = 0; row < sets->n_rows; row++) {
        for (int64_t at = sets->indptr[row]; at < sets->indptr[row + 1]; at++)
            frequency[sets->indices[at]]++;
        index->sizes[row] = set_size(sets, row);
        if (row % 4096 == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

static double bytes_of_planes(const fc_sets *sets, const int32_t *frequency, int64_t rare_up_to) {
    int64_t count = 0;
    for (int64_t item = 0; item < sets->n_items; item++)
        count += frequency[item] > rare_up_to;
    return (double)count * (double)fc_round_up(sets->n_rows, PLANE_ROWS) / 8;
}

/* For queries like the rows: each length has counters of its own to start from. */
static double bytes_of_head_starts(const fc_sets *sets) {
    enum { LISTED = 4096 }; /* longer rows seldom share a length */
    bool is_seen[LISTED] = {true};
    int64_t count = 0;
    for (int64_t row = 0; row < sets->n_rows && !sets->weights; row++) {
        const int64_t length = set_length(sets, row);
        if (length >= LISTED || !is_seen[length])
            count += set_counter_digits(length) + 1;
        is_seen[length < LISTED ? length : 0] = true;
    }
    return (double)count * (double)fc_round_up(sets->n_rows, PLANE_ROWS) / 8;
}

/* False if the planes can't be made to fit. Weights are added in item order, so each needs one. */
static bool fit_planes(fc_run *run, fc_set_index *index, const int32_t *frequency) {
    const fc_sets *sets = &index->sets;
    const double room = (double)fc_bytes_left(run) / 4;
    const double fair = FC_MIN(16.0 * (double)sets->indptr[sets->n_rows], room);
    const bool may_list = !sets->weights && sets->indptr[sets->n_rows] >= LONG_ROW * sets->n_rows;
    const double allowed = may_list ? BYTES_BEFORE_LISTING : BYTES_ALLOWED;
    if (bytes_of_head_starts(sets) > 2 * room)
        return false;
    if (bytes_of_planes(sets, frequency, 0) <= FC_MAX(FC_MIN(allowed, room), fair))
        return true;
    if (!may_list)
        return false;
    int64_t rare_up_to = 1 + sets->n_rows / ROWS_PER_RARE;
    while (bytes_of_planes(sets, frequency, rare_up_to) > fair)
        rare_up_to *= 2;
    index->cost_per_query *= OUT_OF_CACHE;
    for (int64_t item = 0; item < sets->n_items; item++) {
        const double count = frequency[item] > rare_up_to ? 0 : frequency[item];
        index->cost_per_query += RARE_NANOSECONDS * count * count / (double)sets->n_rows;
    }
    index->planes.rare_up_to = rare_up_to;
    return true;
}

static void take_limit(fc_set_index *index, fc_set_limit limit) {
    index->limit = limit;
    index->least_similarity = FC_MAX((limit.is_distance ? 1 - limit.value : limit.value) - 1e-6, 0);
}

fc_status fc_set_index_build(fc_run *run, const fc_sets *sets, fc_set_limit limit,
                             fc_join_method method, fc_set_index **built) {
    fc_set_index *index;
    int32_t *frequency;
    FC_NEW_ZEROED(run, index, 1);
    FC_NEW_ZEROED(run, frequency, sets->n_items);
    FC_NEW_ZEROED(run, index->sizes, fc_round_up(sets->n_rows, PLANE_ROWS));
    index->sets = *sets;
    take_limit(index, limit);
    FC_TRY(measure_rows(run, index, frequency));

    double length = (double)sets->indptr[sets->n_rows] / (double)FC_MAX(sets->n_rows, 1);
    double per_item = sets->weights || sets->items_per_step ? 0.04 : 0.001;
    index->cost_per_query = 30 + (length + 8) * per_item * (double)sets->n_rows;
    /* Prefixes can't find rows that share nothing, nor compare on common steps. */
    index->uses_planes = method == FC_JOIN_BIT_PLANES || !sets->n_rows || sets->items_per_step ||
                         set_is_near(limit, (fc_overlap){0, 1});
    if (!index->uses_planes) {
        double cost;
        FC_TRY(set_prefixes_rank(run, index, frequency));
        FC_TRY(set_prefixes_cost(run, index, &cost));
        /* Fitting the planes can raise their cost. */
        index->uses_planes = method == FC_JOIN_AUTO && index->cost_per_query < cost &&
                             fit_planes(run, index, frequency) && index->cost_per_query < cost;
        if (!index->uses_planes)
            index->cost_per_query = 30 + cost;
    }
    /* Where all rows are near each other no item matters, and none needs a plane. */
    for (int64_t item = 0; set_is_near(limit, (fc_overlap){0, 1}) && item < sets->n_items; item++)
        frequency[item] = 0;
    FC_TRY(index->uses_planes ? set_planes_build(run, index, frequency)
                              : set_prefixes_build(run, index));
    fc_free(run, frequency);
    *built = index;
    return FC_OK;
}

void fc_set_index_free(fc_run *run, fc_set_index *index) {
    FC_FREE_ALL(run, index->sizes, index->planes.bits, index->planes.of_item,
                index->planes.rare_starts, index->planes.rare_rows, index->prefixes.rank,
                index->prefixes.starts, index->prefixes.postings, index);
}

fc_status fc_set_index_narrow(fc_run *run, const fc_set_index *wide, fc_set_limit limit,
                              int64_t n_queries, fc_set_index **narrow) {
    const double building = BUILDING_NANOSECONDS * (double)wide->sets.indptr[wide->sets.n_rows];
    *narrow = NULL;
    /* Planes cost the same under any limit, while prefixes get cheaper. */
    if (set_is_near(wide->limit, (fc_overlap){0, 1}) ||
        (wide->uses_planes && wide->cost_per_query * (double)n_queries > building))
        return FC_OK;
    FC_NEW(run, *narrow, 1);
    **narrow = *wide;
    take_limit(*narrow, limit);
    return FC_OK;
}

fc_status fc_set_join(fc_run *run, const char *stage, const fc_set_index *index,
                      const fc_sets *queries, const int32_t *rows, int64_t n_queries,
                      fc_set_visit visit, void *context) {
    set_join join = {run, index, queries, rows, n_queries, 0, 1, stage, visit, context};
    for (int64_t i = 0; i < n_queries; i++)
        join.longest = FC_MAX(join.longest, set_length(queries, set_query_row(&join, i)));
    /* The visit may do a little work for each indexed row. */
    double per_query = index->cost_per_query + 0.02 * (double)index->sets.n_rows;
    join.grain += (int64_t)(CHUNK_NANOSECONDS / per_query);
    return index->uses_planes ? set_planes_join(&join) : set_prefixes_join(&join);
}
