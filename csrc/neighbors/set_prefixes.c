/* The inverted index with a prefix filter (Chaudhuri, Ganti and Kaushik), for many rare items.
 *
 * With items taken rarest first, all that two rows share lies at or after their first common item.
 * Near rows share at least theta of each one's size, so that item is in the prefix of both: the
 * part from which the rest still weighs theta of the row. Only prefixes are indexed and probed,
 * and each candidate that the rests allow is then checked exactly. Without weights, a long list is
 * sorted by length and rest, so that most of it is ruled out a run at a time. */
#include "neighbors/set_index.h"

#include "base/sort.h"
#include "base/sort_rows.h"

enum { PROBES = 256, PREFETCH_AHEAD = 6, WORTH_SORTING = 48 };

static int64_t longest_row(const fc_sets *sets) {
    int64_t longest = 0;
    for (int64_t row = 0; row < sets->n_rows; row++)
        longest = FC_MAX(longest, set_length(sets, row));
    return longest;
}

static fc_status new_prefix_scratch(fc_run *run, const fc_set_index *index, int64_t longest,
                                    set_prefix *scratch) {
    *scratch = (set_prefix){0};
    FC_NEW(run, scratch->ranks, longest);
    FC_NEW(run, scratch->spare, longest);
    FC_NEW(run, scratch->rests, longest);
    FC_NEW(run, scratch->marks, longest);
    if (index->sets.weights)
        FC_NEW(run, scratch->weight_of_rank, index->sets.n_items);
    return FC_OK;
}

static void free_prefix_scratch(fc_run *run, set_prefix *scratch) {
    FC_FREE_ALL(run, scratch->ranks, scratch->spare, scratch->rests, scratch->marks,
                scratch->weight_of_rank);
}

/* Items that the index lacks count as the rarest, and are left out. */
int64_t set_find_prefix(const fc_run *run, const fc_set_index *index, const fc_sets *sets,
                        int64_t row, double size, const set_prefix *scratch) {
    const int32_t *items = sets->indices + sets->indptr[row];
    int64_t known = 0, prefix = 0;
    for (; known < set_length(sets, row) && items[known] < index->sets.n_items; known++) {
        int32_t rank = scratch->ranks[known] = index->prefixes.rank[items[known]];
        if (scratch->weight_of_rank)
            scratch->weight_of_rank[rank] = sets->weights[items[known]];
    }
    FC_KERNEL(run->isa, fc_sort_rows)(scratch->ranks, known, index->sets.n_items, scratch->spare);
    double rest = 0;
    uint64_t marks = 0;
    for (int64_t i = known - 1; i >= 0; i--) {
        rest += scratch->weight_of_rank ? scratch->weight_of_rank[scratch->ranks[i]] : 1;
        scratch->rests[i] = rest;
        scratch->marks[i] = marks |= set_mark(scratch->ranks[i]);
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
    set_prefix scratch;
    int32_t *seen;
    double collisions = 0;
    FC_TRY(new_prefix_scratch(run, index, longest_row(sets), &scratch));
    FC_NEW_ZEROED(run, seen, sets->n_items);
    for (int64_t probe = 0; probe < n_probes; probe++) {
        int64_t row = probe * sets->n_rows / n_probes;
        for (int64_t i = set_find_prefix(run, index, sets, row, index->sizes[row], &scratch); i--;)
            collisions += 2.0 * seen[scratch.ranks[i]]++;
        FC_TRY(fc_check(run));
    }
    double postings = collisions / n_probes * sets->n_rows / n_probes;
    double length = (double)sets->indptr[sets->n_rows] / sets->n_rows;
    *per_query = 20 * length + postings * (sets->weights ? 2 + 0.2 * length : 1 + 0.1 * length);
    free_prefix_scratch(run, &scratch);
    fc_free(run, seen);
    return FC_OK;
}

static fc_status find_runs(fc_run *run, const fc_set_index *index) {
    const int64_t *starts = index->prefixes.starts;
    int64_t longest = 0;
    uint64_t *keys;
    int32_t *order;
    set_posting *unsorted;
    for (int64_t rank = 0; rank < index->sets.n_items; rank++)
        longest = FC_MAX(longest, starts[rank + 1] - starts[rank]);
    FC_NEW(run, keys, longest);
    FC_NEW(run, order, longest);
    FC_NEW(run, unsorted, longest);
    for (int64_t rank = 0; rank < index->sets.n_items; rank++) {
        set_posting *list = index->prefixes.postings + starts[rank];
        const int64_t count = starts[rank + 1] - starts[rank];
        if (count < WORTH_SORTING)
            continue;
        for (int32_t i = 0; i < count; i++) {
            const uint64_t length = (uint64_t)list[i].length;
            keys[i] = length << 32 | (uint32_t)((double)length * (1.00001 - list[i].rest));
            unsorted[order[i] = i] = list[i];
        }
        FC_TRY(fc_sort_by_key(run, keys, order, count));
        for (int64_t i = count - 1; i >= 0; i--) {
            list[i] = unsorted[order[i]];
            if (i + 1 < count && keys[i] == keys[i + 1] && list[i].rest == list[i + 1].rest)
                list[i].n_alike += list[i + 1].n_alike;
        }
        FC_TRY(fc_check(run));
    }
    FC_FREE_ALL(run, keys, order, unsorted);
    return FC_OK;
}

fc_status set_prefixes_build(fc_run *run, fc_set_index *index) {
    const fc_sets *sets = &index->sets;
    set_prefixes *prefixes = &index->prefixes;
    set_prefix scratch;
    FC_TRY(new_prefix_scratch(run, index, longest_row(sets), &scratch));
    /* Counted two places up, so that filling through the next place leaves the starts. */
    FC_NEW_ZEROED(run, prefixes->starts, sets->n_items + 2);
    for (int filling = 0; filling < 2; filling++) {
        for (int32_t row = 0; row < sets->n_rows; row++) {
            double size = index->sizes[row];
            for (int64_t i = set_find_prefix(run, index, sets, row, size, &scratch); i--;) {
                int64_t at = prefixes->starts[scratch.ranks[i] + 2 - filling]++;
                if (filling)
                    prefixes->postings[at] =
                        (set_posting){scratch.marks[i], row, (int32_t)set_length(sets, row),
                                      (float)(scratch.rests[i] / size + 1e-6), 1};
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
    return sets->weights ? FC_OK : find_runs(run, index);
}

fc_status set_probes_new(fc_run *run, const fc_set_index *index, int64_t longest,
                         set_probe **probes) {
    FC_NEW(run, *probes, fc_workers(run));
    for (set_probe *probe = *probes; probe < *probes + fc_workers(run); probe++) {
        FC_TRY(new_prefix_scratch(run, index, longest, &probe->prefix));
        FC_NEW_ZEROED(run, probe->in_query, index->sets.n_items);
        FC_NEW_ZEROED(run, probe->met, index->sets.n_rows);
        FC_NEW(run, probe->near, index->sets.n_rows + 1);
        FC_NEW(run, probe->spare, index->sets.n_rows);
    }
    return FC_OK;
}

void set_probes_free(fc_run *run, set_probe *probes) {
    for (set_probe *probe = probes; probe < probes + fc_workers(run); probe++) {
        free_prefix_scratch(run, &probe->prefix);
        FC_FREE_ALL(run, probe->in_query, probe->met, probe->near, probe->spare);
    }
    fc_free(run, probes);
}

typedef struct {
    const set_join *join;
    const int32_t *order;
    set_probe *scratch;
} prefix_join;

static int64_t keep_near(const fc_set_index *index, const set_probe *scratch, int64_t count,
                         double size) {
    const fc_sets sets = index->sets;
    const uint8_t *in_query = scratch->in_query;
    int32_t *near = scratch->near;
    int64_t n_near = 0;
    for (int64_t c = 0; c < count; c++) {
        if (near[c] < 0) {
            near[n_near++] = ~near[c];
            continue;
        }
        if (c + PREFETCH_AHEAD < count && near[c + PREFETCH_AHEAD] >= 0)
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

static fc_status join_queries(void *context, int64_t begin, int64_t end, int worker) {
    const prefix_join *job = context;
    const set_join *join = job->join;
    const fc_set_index *index = join->index;
    const set_probe *scratch = &job->scratch[worker];
    for (int64_t i = begin; i < end; i++) {
        int64_t row = job->order[i];
        double size = set_size(join->queries, row);
        int64_t prefix =
            set_find_prefix(join->run, index, join->queries, row, size, &scratch->prefix);
        int64_t n_candidates =
            FC_KERNEL(join->run->isa, set_gather_candidates)(index, scratch, prefix, size);
        set_flag_items(index, join->queries, row, scratch->in_query, 1);
        int64_t count = keep_near(index, scratch, n_candidates, size);
        set_flag_items(index, join->queries, row, scratch->in_query, 0);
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
    int32_t *order;
    set_probe *scratch;
    FC_TRY(order_queries(join, &order));
    FC_TRY(set_probes_new(run, join->index, join->longest, &scratch));
    FC_TRY(fc_parallel_stage(run, join->stage, join->n_queries, join->grain, join_queries,
                             &(prefix_join){join, order, scratch}));
    set_probes_free(run, scratch);
    fc_free(run, order);
    return FC_OK;
}
