/* The inverted index with a prefix filter (Chaudhuri, Ganti and Kaushik), for many rare items.
 *
 * With items taken rarest first, all that two rows share lies at or after their first common item.
 * Near rows share at least theta of each one's size, so that item is in the prefix of both: the
 * part from which the rest still weighs theta of the row. Only prefixes are indexed and probed,
 * and each candidate that the rests allow is then checked exactly. */
#include "neighbors/set_index.h"

#include "base/sort.h"
#include "base/sort_rows.h"

enum { PROBES = 256, PREFETCH_AHEAD = 6 };

typedef struct {
    int32_t *ranks, *spare;
    double *weight_of_rank; /* the items of the row in hand; NULL without weights */
    double *rests;
} prefix_scratch;

static int64_t longest_row(const fc_sets *sets) {
    int64_t longest = 0;
    for (int64_t row = 0; row < sets->n_rows; row++)
        longest = FC_MAX(longest, set_length(sets, row));
    return longest;
}

static fc_status new_prefix_scratch(fc_run *run, const fc_set_index *index, int64_t longest,
                                    prefix_scratch *scratch) {
    *scratch = (prefix_scratch){0};
    FC_NEW(run, scratch->ranks, longest);
    FC_NEW(run, scratch->spare, longest);
    FC_NEW(run, scratch->rests, longest);
    if (index->sets.weights)
        FC_NEW(run, scratch->weight_of_rank, index->sets.n_items);
    return FC_OK;
}

static void free_prefix_scratch(fc_run *run, prefix_scratch *scratch) {
    FC_FREE_ALL(run, scratch->ranks, scratch->spare, scratch->rests, scratch->weight_of_rank);
}

/* Leaves the row's prefix in scratch->ranks, with the weight from each item on in scratch->rests,
 * and returns its length. Items that the index lacks count as the rarest, and are left out. */
static int64_t find_prefix(const fc_run *run, const fc_set_index *index, const fc_sets *sets,
                           int64_t row, double size, const prefix_scratch *scratch) {
    const int32_t *items = sets->indices + sets->indptr[row];
    int64_t known = 0, prefix = 0;
    for (; known < set_length(sets, row) && items[known] < index->sets.n_items; known++) {
        int32_t rank = scratch->ranks[known] = index->prefixes.rank[items[known]];
        if (scratch->weight_of_rank)
            scratch->weight_of_rank[rank] = sets->weights[items[known]];
    }
    FC_KERNEL(run->isa, fc_sort_rows)(scratch->ranks, known, index->sets.n_items, scratch->spare);
    double rest = 0;
    for (int64_t i = known - 1; i >= 0; i--) {
        rest += scratch->weight_of_rank ? scratch->weight_of_rank[scratch->ranks[i]] : 1;
        scratch->rests[i] = rest;
        prefix += rest > 0 && rest >= index->least_similarity * size;
    }
    return prefix;
}

fc_status set_prefixes_rank(fc_run *run, fc_set_index *index, const int32_t *frequency) {
    const int64_t n_items = index->sets.n_items;
    uint64_t *keys;
    int32_t *items;
    FC_NEW(run, index->prefixes.rank, n_items);
    FC_NEW(run, keys, n_items);
    FC_NEW(run, items, n_items);
    for (int32_t item = 0; item < n_items; item++) {
        keys[item] = frequency[item];
        items[item] = item;
    }
    FC_TRY(fc_sort_by_key(run, keys, items, n_items));
    for (int32_t rank = 0; rank < n_items; rank++)
        index->prefixes.rank[items[rank]] = rank;
    FC_FREE_ALL(run, keys, items);
    return FC_OK;
}

/* From the collisions between the prefixes of a few evenly spaced rows. */
fc_status set_prefixes_cost(fc_run *run, const fc_set_index *index, double *per_query) {
    const fc_sets *sets = &index->sets;
    const int64_t n_probes = FC_MIN(sets->n_rows, FC_MAX(PROBES, sets->n_rows / 64));
    prefix_scratch scratch;
    int32_t *seen;
    double collisions = 0;
    FC_TRY(new_prefix_scratch(run, index, longest_row(sets), &scratch));
    FC_NEW_ZEROED(run, seen, sets->n_items);
    for (int64_t probe = 0; probe < n_probes; probe++) {
        int64_t row = probe * sets->n_rows / n_probes;
        for (int64_t i = find_prefix(run, index, sets, row, index->sizes[row], &scratch); i--;)
            collisions += 2.0 * seen[scratch.ranks[i]]++;
        FC_TRY(fc_check(run));
    }
    double postings = collisions / n_probes * sets->n_rows / n_probes;
    double length = (double)sets->indptr[sets->n_rows] / sets->n_rows;
    *per_query = 20 * length + postings * (2 + 0.2 * length);
    free_prefix_scratch(run, &scratch);
    fc_free(run, seen);
    return FC_OK;
}

fc_status set_prefixes_build(fc_run *run, fc_set_index *index) {
    const fc_sets *sets = &index->sets;
    set_prefixes *prefixes = &index->prefixes;
    prefix_scratch scratch;
    FC_TRY(new_prefix_scratch(run, index, longest_row(sets), &scratch));
    /* Counted two places up, so that filling through the next place leaves the starts. */
    FC_NEW_ZEROED(run, prefixes->starts, sets->n_items + 2);
    for (int filling = 0; filling < 2; filling++) {
        for (int32_t row = 0; row < sets->n_rows; row++) {
            double size = index->sizes[row];
            for (int64_t i = find_prefix(run, index, sets, row, size, &scratch); i--;) {
                int64_t at = prefixes->starts[scratch.ranks[i] + 2 - filling]++;
                if (filling)
                    prefixes->postings[at] =
                        (set_posting){row, (float)(scratch.rests[i] / size + 1e-6)};
            }
            if (row % 256 == 0)
                FC_TRY(fc_check(run));
        }
        for (int64_t rank = 0; !filling && rank <= sets->n_items; rank++)
            prefixes->starts[rank + 1] += prefixes->starts[rank];
        if (!filling)
            FC_NEW(run, prefixes->postings, prefixes->starts[sets->n_items + 1]);
    }
    free_prefix_scratch(run, &scratch);
    return FC_OK;
}

typedef struct {
    prefix_scratch prefix;
    uint8_t *in_query, *met; /* by item; by indexed row */
    set_posting *candidates;
    int32_t *near, *spare;
} probe_scratch;

typedef struct {
    const set_join *join;
    const int32_t *order;
    probe_scratch *scratch;
} prefix_join;

/* Lists the rows met in the prefix's postings whose rests leave room for enough overlap. */
static int64_t gather_candidates(const fc_set_index *index, const probe_scratch *scratch,
                                 int64_t prefix, double size) {
    const double share = index->least_similarity / (1 + index->least_similarity);
    const set_prefixes prefixes = index->prefixes;
    set_posting *candidates = scratch->candidates;
    uint8_t *met = scratch->met;
    int64_t n_met = 0, n_kept = 0;
    for (int64_t i = 0; i < prefix; i++) {
        const int64_t *range = prefixes.starts + scratch->prefix.ranks[i], first_new = n_met;
        for (int64_t at = range[0], end = range[1]; at < end; at++) {
            set_posting posting = candidates[n_met] = prefixes.postings[at];
            n_met += !met[posting.row];
            met[posting.row] = 1;
        }
        for (int64_t c = first_new; c < n_met; c++) {
            double other = index->sizes[candidates[c].row];
            double most = FC_MIN(scratch->prefix.rests[i], candidates[c].rest * other);
            scratch->near[n_kept] = candidates[c].row;
            n_kept += most >= share * (size + other);
        }
    }
    for (int64_t c = 0; c < n_met; c++)
        met[candidates[c].row] = 0;
    return n_kept;
}

static int64_t keep_near(const fc_set_index *index, const probe_scratch *scratch, int64_t count,
                         double size) {
    const fc_sets sets = index->sets;
    const uint8_t *in_query = scratch->in_query;
    int32_t *near = scratch->near;
    int64_t n_near = 0;
    for (int64_t c = 0; c < count; c++) {
        if (c + PREFETCH_AHEAD < count)
            FC_PREFETCH(sets.indices + sets.indptr[near[c + PREFETCH_AHEAD]]);
        int32_t row = near[c], n_shared = 0;
        const int32_t *item = sets.indices + sets.indptr[row];
        const int32_t *end = sets.indices + sets.indptr[row + 1];
        double shared = 0;
        for (; sets.weights && item < end; item++)
            shared += in_query[*item] * sets.weights[*item];
        for (; item < end; item++)
            n_shared += in_query[*item];
        shared += n_shared;
        near[n_near] = row;
        n_near +=
            set_is_near(index->limit, (fc_overlap){shared, size + index->sizes[row] - shared});
    }
    return n_near;
}

static void mark_items(const set_join *join, int64_t row, uint8_t *in_query, uint8_t mark) {
    const fc_sets *queries = join->queries;
    for (int64_t at = queries->indptr[row]; at < queries->indptr[row + 1]; at++)
        if (queries->indices[at] < join->index->sets.n_items)
            in_query[queries->indices[at]] = mark;
}

static fc_status join_queries(void *context, int64_t begin, int64_t end, int worker) {
    const prefix_join *job = context;
    const set_join *join = job->join;
    const fc_set_index *index = join->index;
    const probe_scratch *scratch = &job->scratch[worker];
    for (int64_t i = begin; i < end; i++) {
        int64_t row = job->order[i];
        double size = set_size(join->queries, row);
        int64_t prefix = find_prefix(join->run, index, join->queries, row, size, &scratch->prefix);
        int64_t n_candidates = gather_candidates(index, scratch, prefix, size);
        mark_items(join, row, scratch->in_query, 1);
        int64_t count = keep_near(index, scratch, n_candidates, size);
        mark_items(join, row, scratch->in_query, 0);
        FC_KERNEL(join->run->isa, fc_sort_rows)(scratch->near, count, index->sets.n_rows,
                                                scratch->spare);
        FC_TRY(join->visit(join->context, row, scratch->near, count, worker));
        if (n_candidates > 4096)
            FC_TRY(fc_check(join->run));
    }
    return FC_OK;
}

/* Queries with the same rarest item meet the same rows, so together they find them in cache. */
static fc_status order_queries(const set_join *join, int32_t **order) {
    const fc_sets *queries = join->queries;
    uint64_t *rarest;
    FC_NEW(join->run, *order, join->n_queries);
    FC_NEW(join->run, rarest, join->n_queries);
    for (int64_t i = 0; i < join->n_queries; i++) {
        int64_t row = set_query_row(join, i), least = join->index->sets.n_items;
        for (int64_t at = queries->indptr[row]; at < queries->indptr[row + 1]; at++)
            if (queries->indices[at] < join->index->sets.n_items)
                least = FC_MIN(least, join->index->prefixes.rank[queries->indices[at]]);
        (*order)[i] = (int32_t)row;
        rarest[i] = least;
        if (i % 4096 == 0)
            FC_TRY(fc_check(join->run));
    }
    FC_TRY(fc_sort_by_key(join->run, rarest, *order, join->n_queries));
    fc_free(join->run, rarest);
    return FC_OK;
}

fc_status set_prefixes_join(const set_join *join) {
    fc_run *run = join->run;
    const fc_sets *sets = &join->index->sets;
    int32_t *order;
    probe_scratch *scratch;
    FC_TRY(order_queries(join, &order));
    FC_NEW(run, scratch, fc_workers(run));
    for (probe_scratch *s = scratch; s < scratch + fc_workers(run); s++) {
        FC_TRY(new_prefix_scratch(run, join->index, join->longest, &s->prefix));
        FC_NEW_ZEROED(run, s->in_query, sets->n_items);
        FC_NEW_ZEROED(run, s->met, sets->n_rows);
        FC_NEW(run, s->candidates, sets->n_rows + 1);
        FC_NEW(run, s->near, sets->n_rows);
        FC_NEW(run, s->spare, sets->n_rows);
    }
    FC_TRY(fc_parallel_stage(run, join->stage, join->n_queries, join->grain, join_queries,
                             &(prefix_join){join, order, scratch}));
    for (probe_scratch *s = scratch; s < scratch + fc_workers(run); s++) {
        free_prefix_scratch(run, &s->prefix);
        FC_FREE_ALL(run, s->in_query, s->met, s->candidates, s->near, s->spare);
    }
    FC_FREE_ALL(run, scratch, order);
    return FC_OK;
}
