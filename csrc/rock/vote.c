/* A rising list of labelling rows is one run for each cluster, so a vote is a few searches. */
#include "rock/vote.h"

typedef struct {
    const fc_voters *voters;
    const fc_graph *near;
    int32_t *labels;
} ballot;

static int64_t run_length(const int32_t *cluster_of, const int32_t *near, int64_t count) {
    const int32_t cluster = cluster_of[near[0]];
    if (cluster_of[near[count - 1]] == cluster)
        return count;
    int64_t last = 0, step = 1;
    while (last + step < count && cluster_of[near[last + step]] == cluster) {
        last += step;
        step *= 2;
    }
    while (step /= 2)
        last += last + step < count && cluster_of[near[last + step]] == cluster ? step : 0;
    return last + 1;
}

static fc_status vote(void *context, int64_t row, const int32_t *near, int64_t count, int worker) {
    (void)worker;
    const ballot *job = context;
    int32_t winner = -1;
    double highest = 0;
    for (int64_t at = 0, length; at < count; at += length) {
        int32_t cluster = job->voters->cluster_of[near[at]];
        length = run_length(job->voters->cluster_of, near + at, count - at);
        double score = (double)length / job->voters->expected[cluster];
        winner = score > highest ? cluster : winner;
        highest = FC_MAX(highest, score);
    }
    job->labels[row] = winner;
    return FC_OK;
}

static fc_status vote_rows(void *context, int64_t begin, int64_t end, int worker) {
    const fc_graph *near = ((ballot *)context)->near;
    for (int64_t row = begin; row < end; row++)
        vote(context, row, near->indices + near->indptr[row],
             near->indptr[row + 1] - near->indptr[row], worker);
    return FC_OK;
}

fc_status fc_rock_vote_graph(fc_run *run, const fc_voters *voters, const fc_graph *near,
                             int32_t *labels) {
    return fc_parallel_for(run, near->n_rows, 1024, vote_rows, &(ballot){voters, near, labels});
}

fc_status fc_rock_vote_sets(fc_run *run, const fc_voters *voters, const fc_set_index *index,
                            const fc_sets *sets, const int32_t *rows, int64_t n_rows,
                            int32_t *labels) {
    return fc_set_join(run, "labelling", index, sets, rows, n_rows, vote,
                       &(ballot){voters, NULL, labels});
}
