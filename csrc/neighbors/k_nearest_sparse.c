/* The postings' bounds leave each query little more than k rows, which are measured and sorted.
 * Ties go to the query itself, and then to the lower row. */
#include "neighbors/k_nearest.h"

#include "base/sort.h"
#include "base/sort_rows.h"
#include "neighbors/merges.h"
#include "neighbors/postings.h"

enum { AT_ONCE = 64, FEW = 32 };

typedef struct {
    fc_run *run;
    const fc_space *own;
    fc_ranked ranked;
    fc_merger *mergers; /* by worker */
    float *bounds;      /* by worker and place */
    uint64_t *keys;     /* by worker and place: 0 for itself, else 1 + the bits of the distance */
    atomic_bool *is_listed; /* by row; NULL unless rows list their own kind */
} ranking;

FC_INLINE uint64_t key_of(double distance) {
    uint64_t bits;
    memcpy(&bits, &distance, sizeof bits);
    return bits + 1;
}

/* Sorts by the keys' leading bits without a branch, and keeps the order of those that tie. */
static void nearly_sort(const fc_run *run, uint64_t *keys, int32_t *rows, int count) {
    uint64_t old_keys[FEW];
    int32_t old_rows[FEW], order[FEW], spare[FEW];
    for (int i = 0; i < count; i++) {
        old_keys[i] = keys[i];
        old_rows[i] = rows[i];
        order[i] = (int32_t)(keys[i] >> 32 & -FEW) + i;
    }
    FC_KERNEL(run->isa, fc_sort_rows)(order, count, INT32_MAX, spare);
    for (int i = 0; i < count; i++) {
        keys[i] = old_keys[order[i] & (FEW - 1)];
        rows[i] = old_rows[order[i] & (FEW - 1)];
    }
}

/* Near rows often list each other, and reading a short list is quicker than merging long rows. */
FC_INLINE bool recall_key(const ranking *r, int32_t row, int32_t query, uint64_t *key) {
    const int64_t k = r->ranked.k;
    int32_t at = 0;
    if (!atomic_load_explicit(&r->is_listed[row], memory_order_acquire))
        return false;
    for (int32_t i = 0; i < k; i++)
        at |= r->ranked.rows[row * k + i] == query ? i : 0;
    *key = at ? key_of(r->ranked.distances[row * k + at]) : *key;
    return at;
}

static fc_status rank_nearest(void *context, int64_t position, const fc_products *p, int worker) {
    (void)position;
    const ranking *r = context;
    const fc_rows rows = p->index->rows;
    const int64_t k = r->ranked.k, n_places = p->index->n_stretches * FC_STRETCH;
    const int64_t *starts = rows.space->sparse.indptr;
    uint64_t *keys = r->keys + worker * rows.count;
    const int64_t n_open = fc_places_maybe_nearest(p, k, r->bounds + worker * n_places);
    const bool recalls = r->is_listed && starts[p->row + 1] - starts[p->row] > k;
    int64_t count = 0;
    for (int64_t i = 0, n_copies = 0, n_strangers = 0; i < n_open;) {
        int32_t waiting[AT_ONCE], where[AT_ONCE], n_waiting = 0;
        double reduced[AT_ONCE];
        for (; i < n_open && n_waiting < AT_ONCE; i++) {
            const int32_t row = fc_row_at(rows, p->places[i]);
            const bool is_self = r->own == rows.space && row == p->row;
            const bool is_stranger =
                !p->dots[p->places[i]] && starts[row + 1] - starts[row] <= p->right_angle_terms;
            if ((n_copies >= k && !is_self) || (is_stranger && n_strangers++ >= k))
                continue;
            keys[count] = is_self ? 0 : key_of(1);
            const bool is_known = recalls && recall_key(r, row, p->row, &keys[count]);
            where[n_waiting] = (int32_t)count;
            waiting[n_waiting] = p->places[count++] = row;
            n_waiting += !is_self & !is_stranger & !is_known;
        }
        FC_KERNEL(r->run->isa, fc_merge_squares)(r->mergers[worker], r->own, p->row, rows.space,
                                                 waiting, n_waiting, reduced);
        for (int j = 0; j < n_waiting; j++) {
            keys[where[j]] = key_of(fc_finish(rows.space, reduced[j]));
            n_copies += reduced[j] == 0;
        }
        if (i < n_open)
            FC_TRY(fc_check(r->run));
    }
    if (count <= FEW)
        nearly_sort(r->run, keys, p->places, (int)count);
    FC_TRY(fc_sort_by_key(r->run, keys, p->places, count));
    for (int64_t i = r->ranked.rows ? 0 : k - 1; i < k; i++) {
        double *distance = fc_kth_distance(r->ranked, p->row) - (k - 1 - i);
        *distance = INFINITY;
        if (i < count)
            memcpy(distance, &(uint64_t){keys[i] - (keys[i] > 0)}, sizeof *distance);
        if (r->ranked.rows)
            r->ranked.rows[p->row * k + i] = i < count ? p->places[i] : -1;
    }
    if (r->is_listed)
        atomic_store_explicit(&r->is_listed[p->row], true, memory_order_release);
    return FC_OK;
}

fc_status fc_k_nearest_posted(fc_run *run, fc_k_search search, const fc_postings *index) {
    const fc_rows rows = search.among, queries = search.queries;
    ranking r = {run, queries.space, .ranked = search.ranked};
    FC_TRY(fc_new_mergers(run, fc_most_stored(queries), index->most_stored, &r.mergers));
    FC_NEW(run, r.bounds, fc_workers(run) * index->n_stretches * FC_STRETCH);
    FC_NEW(run, r.keys, fc_workers(run) * rows.count);
    if (queries.space == rows.space && r.ranked.rows)
        FC_NEW_ZEROED(run, r.is_listed, rows.space->n_rows);
    FC_TRY(fc_postings_join(run, FC_NEAREST_STAGE, index, queries, rank_nearest, &r));
    fc_free_mergers(run, r.mergers);
    FC_FREE_ALL(run, r.bounds, r.keys, (void *)r.is_listed);
    return FC_OK;
}

fc_status fc_k_nearest_sparse(fc_run *run, fc_k_search search) {
    fc_postings index;
    FC_TRY(fc_postings_build(run, search.among, &index));
    FC_TRY(fc_k_nearest_posted(run, search, &index));
    fc_postings_free(run, &index);
    return FC_OK;
}
