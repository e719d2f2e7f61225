/* The postings' bounds leave each query little more than k rows, which are measured and sorted.
 * Ties go to the query itself, and then to the lower row. */
#include "neighbors/k_nearest.h"

#include "base/sort.h"
#include "neighbors/postings.h"

typedef struct {
    fc_run *run;
    const fc_space *own;
    fc_ranked ranked;
    fc_neighbor *heaps; /* by worker */
    uint64_t *keys;     /* by worker and place: 0 for itself, else 1 + the bits of the distance */
} ranking;

static fc_status rank_nearest(void *context, int64_t position, const fc_products *p, int worker) {
    (void)position;
    const ranking *r = context;
    const fc_rows rows = p->index->rows;
    const int64_t k = r->ranked.k;
    const int64_t *starts = rows.space->sparse.indptr;
    uint64_t *keys = r->keys + worker * rows.count;
    const int64_t n_open =
        fc_places_maybe_within(p, fc_limit_of_nearest(p, k, r->heaps + worker * k));
    int64_t count = 0;
    for (int64_t i = 0, n_copies = 0, n_strangers = 0; i < n_open; i++) {
        const int32_t row = fc_row_at(rows, p->places[i]);
        const bool is_self = r->own == rows.space && row == p->row;
        const bool is_stranger =
            !p->dots[p->places[i]] && starts[row + 1] - starts[row] <= p->right_angle_terms;
        if ((n_copies >= k && !is_self) || (is_stranger && n_strangers++ >= k))
            continue;
        const double distance = is_stranger ? 1 : fc_distance(r->own, p->row, rows.space, row);
        memcpy(&keys[count], &distance, sizeof distance);
        keys[count] += !is_self;
        p->places[count++] = row;
        n_copies += distance == 0;
        if (count % 256 == 0)
            FC_TRY(fc_check(r->run));
    }
    FC_TRY(fc_sort_by_key(r->run, keys, p->places, count));
    for (int64_t i = r->ranked.rows ? 0 : k - 1; i < k; i++) {
        double *distance = fc_kth_distance(r->ranked, p->row) - (k - 1 - i);
        *distance = INFINITY;
        if (i < count)
            memcpy(distance, &(uint64_t){keys[i] - (keys[i] > 0)}, sizeof *distance);
        if (r->ranked.rows)
            r->ranked.rows[p->row * k + i] = i < count ? p->places[i] : -1;
    }
    return FC_OK;
}

fc_status fc_k_nearest_posted(fc_run *run, fc_k_search search, const fc_postings *index) {
    const fc_rows rows = search.among, queries = search.queries;
    ranking r = {run, queries.space, .ranked = search.ranked};
    FC_NEW(run, r.heaps, fc_workers(run) * search.ranked.k);
    FC_NEW(run, r.keys, fc_workers(run) * rows.count);
    FC_TRY(fc_postings_join(run, FC_NEAREST_STAGE, index, queries, rank_nearest, &r));
    FC_FREE_ALL(run, r.heaps, r.keys);
    return FC_OK;
}

fc_status fc_k_nearest_sparse(fc_run *run, fc_k_search search) {
    fc_postings index;
    FC_TRY(fc_postings_build(run, search.among, &index));
    FC_TRY(fc_k_nearest_posted(run, search, &index));
    fc_postings_free(run, &index);
    return FC_OK;
}
