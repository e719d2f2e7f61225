/* An item's support is the share of a cluster's rows that have it, and its lift is that over its
 * share of all rows. Items of lift above 1 rank by support * log(lift); where there are none, as in
 * a lone cluster, by support. Ties go to the lower item.
 *
 * The typical row has the greatest ratio of mean intersection to mean union with the cluster's
 * rows. Ties go to the lower row.
 *
 * O(items in the data) time. Each worker keeps one counter an item, which is 0 between clusters. */
#include "items/profile.h"

#include <math.h>

#include "base/grouping.h"

enum { CELLS_PER_CHUNK = 1 << 18, ROWS_PER_CHECK = 1024, ROWS_AHEAD = 8 };

typedef struct {
    int32_t *counts; /* by item */
    int32_t *seen;   /* the items whose count isn't 0 */
    double *scores;  /* of the best items so far */
} scratch;

typedef struct {
    fc_run *run;
    const fc_sets *sets;
    const fc_profile *out;
    int64_t *starts; /* by cluster, into members */
    int32_t *members, *overall;
    scratch *scratches;
} profile_job;

static fc_status count_rows(void *context, int64_t begin, int64_t end, int worker) {
    const profile_job *job = context;
    const int32_t *indices = job->sets->indices;
    int32_t *counts = job->scratches[worker].counts;
    for (int64_t at = job->sets->indptr[begin], stop = job->sets->indptr[end]; at < stop; at++)
        counts[indices[at]]++;
    return FC_OK;
}

/* A cluster's rows lie scattered, so their starts and then their items are fetched ahead. */
FC_INLINE void fetch_ahead(const fc_sets *sets, const int32_t *rows, int64_t left) {
    if (left > 2 * ROWS_AHEAD) {
        FC_PREFETCH(sets->indptr + rows[2 * ROWS_AHEAD]);
        FC_PREFETCH(sets->indices + sets->indptr[rows[ROWS_AHEAD]]);
        FC_PREFETCH(sets->indices + sets->indptr[rows[ROWS_AHEAD] + 1]);
    }
}

static fc_status count_members(const profile_job *job, const int32_t *rows, int64_t size,
                               scratch work, int64_t *n_seen) {
    const fc_sets sets = *job->sets;
    int64_t count = 0;
    for (int64_t i = 0; i < size; i++) {
        fetch_ahead(&sets, rows + i, size - i);
        for (int64_t at = sets.indptr[rows[i]]; at < sets.indptr[rows[i] + 1]; at++) {
            int32_t item = sets.indices[at];
            if (!work.counts[item]++)
                work.seen[count++] = item;
        }
        if ((i + 1) % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(job->run));
    }
    *n_seen = count;
    return FC_OK;
}

static fc_status find_typical(const profile_job *job, const int32_t *rows, int64_t size,
                              scratch work, int64_t n_seen, int32_t *typical) {
    const fc_sets sets = *job->sets;
    double total = 0, best = -1;
    for (int64_t i = 0; i < n_seen; i++)
        total += work.counts[work.seen[i]] * (sets.weights ? sets.weights[work.seen[i]] : 1);
    *typical = -1;
    for (int64_t i = 0; i < size; i++) {
        fetch_ahead(&sets, rows + i, size - i);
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

/* Returns how many of `top` were filled. */
static int64_t rank_items(const profile_job *job, int64_t size, scratch work, int64_t n_seen,
                          bool by_lift, int32_t *top) {
    const int64_t n_top = job->out->n_top;
    int64_t filled = 0;
    for (int64_t i = 0; i < n_seen; i++) {
        const int32_t item = work.seen[i];
        double score = work.counts[item];
        if (by_lift) {
            int64_t found = work.counts[item] * job->sets->n_rows;
            int64_t expected = job->overall[item] * size;
            if (found <= expected)
                continue;
            score *= log((double)found / (double)expected);
        }
        int64_t place = filled;
        for (; place > 0; place--) {
            double above = work.scores[place - 1];
            if (above > score || (above == score && top[place - 1] < item))
                break;
            if (place < n_top) {
                top[place] = top[place - 1];
                work.scores[place] = above;
            }
        }
        if (place < n_top) {
            top[place] = item;
            work.scores[place] = score;
            filled += filled < n_top;
        }
    }
    return filled;
}

static fc_status profile_some(void *context, int64_t begin, int64_t end, int worker) {
    const profile_job *job = context;
    const fc_profile *out = job->out;
    const scratch work = job->scratches[worker];
    for (int64_t cluster = begin; cluster < end; cluster++) {
        const int32_t *rows = job->members + job->starts[cluster];
        int64_t size = job->starts[cluster + 1] - job->starts[cluster], n_seen;
        out->sizes[cluster] = size;
        FC_TRY(count_members(job, rows, size, work, &n_seen));
        FC_TRY(find_typical(job, rows, size, work, n_seen, &out->typical_rows[cluster]));
        const int64_t first = cluster * out->n_top;
        int32_t *top = out->items + first;
        int64_t filled = rank_items(job, size, work, n_seen, true, top);
        if (!filled)
            filled = rank_items(job, size, work, n_seen, false, top);
        for (int64_t place = 0; place < out->n_top; place++) {
            if (place >= filled)
                top[place] = -1;
            out->inside[first + place] = place < filled ? work.counts[top[place]] : 0;
            out->overall[first + place] = place < filled ? job->overall[top[place]] : 0;
        }
        for (int64_t i = 0; i < n_seen; i++)
            work.counts[work.seen[i]] = 0;
    }
    return FC_OK;
}

fc_status fc_profile_clusters(fc_run *run, const fc_sets *sets, const int32_t *labels,
                              const fc_profile *profile) {
    profile_job job = {run, sets, profile, NULL, NULL, NULL, NULL};
    const int n_workers = fc_workers(run);
    FC_NEW(run, job.starts, profile->n_clusters + 1);
    FC_TRY(fc_group_by_row(run, labels, NULL, sets->n_rows, profile->n_clusters, job.starts,
                           &job.members));
    FC_NEW(run, job.scratches, n_workers);
    for (int worker = 0; worker < n_workers; worker++) {
        FC_NEW_ZEROED(run, job.scratches[worker].counts, sets->n_items);
        FC_NEW(run, job.scratches[worker].seen, sets->n_items);
        FC_NEW(run, job.scratches[worker].scores, profile->n_top);
    }

    const int64_t n_chunks = 1 + sets->indptr[sets->n_rows] / CELLS_PER_CHUNK;
    FC_TRY(fc_parallel_for(run, sets->n_rows, 1 + sets->n_rows / n_chunks, count_rows, &job));
    FC_NEW_ZEROED(run, job.overall, sets->n_items);
    for (int worker = 0; worker < n_workers; worker++) {
        for (int64_t item = 0; item < sets->n_items; item++) {
            job.overall[item] += job.scratches[worker].counts[item];
            job.scratches[worker].counts[item] = 0;
        }
    }
    FC_TRY(fc_parallel_stage(run, "describing clusters", profile->n_clusters,
                             1 + profile->n_clusters / n_chunks, profile_some, &job));

    for (int worker = 0; worker < n_workers; worker++) {
        fc_free(run, job.scratches[worker].counts);
        fc_free(run, job.scratches[worker].seen);
        fc_free(run, job.scratches[worker].scores);
    }
    fc_free(run, job.scratches);
    fc_free(run, job.overall);
    fc_free(run, job.members);
    fc_free(run, job.starts);
    return FC_OK;
}
