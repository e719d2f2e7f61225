/* Items are ranked as ranking.h says. The typical row has the greatest ratio of mean intersection
 * to mean union with the cluster's rows. Ties go to the lower row.
 *
 * O(items in the data) time. Each worker keeps one counter an item, which is 0 between clusters. */
#include "items/profile.h"

#include "base/grouping.h"
#include "items/counts.h"
#include "items/ranking.h"

enum { CELLS_PER_CHUNK = 1 << 18, ROWS_PER_CHECK = 1024, APART = 16 };

typedef struct {
    fc_run *run;
    const fc_sets *sets;
    const fc_profile *out;
    int64_t *starts; /* by cluster, into members */
    int32_t *members, *overall;
    fc_item_tally *tallies;
    int64_t *tops;  /* by worker, n_top + APART each */
    double *scores; /* the same */
} profile_job;

static fc_status count_rows(void *context, int64_t begin, int64_t end, int worker) {
    const profile_job *job = context;
    const int32_t *indices = job->sets->indices;
    int32_t *counts = job->tallies[worker].counts;
    for (int64_t at = job->sets->indptr[begin], stop = job->sets->indptr[end]; at < stop; at++)
        counts[indices[at]]++;
    return FC_OK;
}

static fc_status find_typical(const profile_job *job, const int32_t *rows, int64_t size,
                              fc_item_tally work, int32_t *typical) {
    const fc_sets sets = *job->sets;
    double total = 0, best = -1;
    for (int64_t i = 0; i < work.n_seen; i++)
        total += work.counts[work.seen[i]] * (sets.weights ? sets.weights[work.seen[i]] : 1);
    *typical = -1;
    for (int64_t i = 0; i < size; i++) {
        fc_fetch_sets_ahead(&sets, rows + i, size - i);
        const int64_t begin = sets.indptr[rows[i]], end = sets.indptr[rows[i] + 1];
        double shared = 0, own = 0;
        if (sets.weights) {
            for (int64_t at = begin; at < end; at++) {
                shared += sets.weights[sets.indices[at]] * work.counts[sets.indices[at]];
                own += sets.weights[sets.indices[at]];
            }
        } else {
            int64_t whole = 0;
            for (int64_t at = begin; at < end; at++)
                whole += work.counts[sets.indices[at]];
            shared = (double)whole;
            own = (double)(end - begin);
        }
        double likeness = shared > 0 ? shared / (own * (double)size + total - shared) : 0;
        if (likeness > best) {
            best = likeness;
            *typical = rows[i];
        }
        if ((i + 1) % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static fc_status profile_some(void *context, int64_t begin, int64_t end, int worker) {
    const profile_job *job = context;
    const fc_profile *out = job->out;
    const int64_t n_top = out->n_top, own = worker * (n_top + APART);
    fc_item_tally work = job->tallies[worker];
    for (int64_t cluster = begin; cluster < end; cluster++) {
        const int32_t *rows = job->members + job->starts[cluster];
        const int64_t size = out->sizes[cluster] = job->starts[cluster + 1] - job->starts[cluster];
        FC_TRY(fc_tally_items(job->run, job->sets, rows, size, &work));
        FC_TRY(find_typical(job, rows, size, work, &out->typical_rows[cluster]));
        fc_ranking best = {n_top, job->tops + own, job->scores + own, (double)size,
                           .n_rows = (double)job->sets->n_rows};
        for (const int32_t *item = work.seen; item < work.seen + work.n_seen; item++)
            fc_rank_item(&best, *item, work.counts[*item], job->overall[*item]);
        for (int64_t place = 0, at = cluster * n_top; place < n_top; place++, at++) {
            const int32_t item = out->items[at] =
                place < best.filled ? (int32_t)best.top[place] : -1;
            out->inside[at] = item < 0 ? 0 : work.counts[item];
            out->overall[at] = item < 0 ? 0 : job->overall[item];
        }
        fc_item_tally_clear(&work);
    }
    return FC_OK;
}

fc_status fc_profile_clusters(fc_run *run, const fc_sets *sets, const int32_t *labels,
                              const fc_profile *profile) {
    profile_job job = {run, sets, .out = profile};
    const int n_workers = fc_workers(run);
    FC_NEW(run, job.starts, profile->n_clusters + 1);
    FC_TRY(fc_group_by_row(run, labels, NULL, sets->n_rows, profile->n_clusters, job.starts,
                           &job.members));
    FC_TRY(fc_item_tallies_init(run, &job.tallies, sets->n_items));
    FC_NEW(run, job.tops, n_workers * (profile->n_top + APART));
    FC_NEW(run, job.scores, n_workers * (profile->n_top + APART));

    const int64_t n_chunks = 1 + sets->indptr[sets->n_rows] / CELLS_PER_CHUNK;
    FC_TRY(fc_parallel_for(run, sets->n_rows, 1 + sets->n_rows / n_chunks, count_rows, &job));
    FC_NEW_ZEROED(run, job.overall, sets->n_items);
    for (int worker = 0; worker < n_workers; worker++) {
        for (int64_t item = 0; item < sets->n_items; item++) {
            job.overall[item] += job.tallies[worker].counts[item];
            job.tallies[worker].counts[item] = 0;
        }
    }
    FC_TRY(fc_parallel_stage(run, "describing clusters", profile->n_clusters,
                             1 + profile->n_clusters / n_chunks, profile_some, &job));

    fc_item_tallies_free(run, job.tallies);
    FC_FREE_ALL(run, job.tops, job.scores, job.overall, job.members, job.starts);
    return FC_OK;
}
