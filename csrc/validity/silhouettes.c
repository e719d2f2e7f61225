/* The distances from a few rows to all are measured once, and added up for every clustering.
 * Cost: O(n^2 (d + clusterings)) time for each set, and O(n) memory for each thread. */
#include "validity/silhouettes.h"

#include <math.h>
#include <string.h>

#include "spaces/tile.h"

typedef struct {
    fc_run *run;
    fc_space space;
    const double *rests;
    const int32_t *labels;
    int64_t n, n_clusterings, k, n_blocks;
    int32_t *sizes;  /* by set, clustering and cluster */
    double *scratch; /* by worker: a line for each row, then for each cluster */
    fc_panel *panels;
    double *totals; /* by set, block and clustering */
} scoring;

static double sum_silhouettes(const double *sums, const int32_t *sizes, int64_t k,
                              const int32_t *labels, int64_t count) {
    double nearest[FC_SCORED_ROWS], total = 0;
    for (int64_t i = 0; i < count; i++)
        nearest[i] = INFINITY;
    for (int32_t label = 0; label < k; label++)
        for (int64_t i = 0; sizes[label] && i < count; i++) {
            const double mean = sums[label * FC_SCORED_ROWS + i] / sizes[label];
            nearest[i] = FC_MIN(nearest[i], labels[i] == label ? INFINITY : mean);
        }
    for (int64_t i = 0; i < count; i++) {
        const int32_t mates = sizes[labels[i]] - 1;
        const double within = sums[labels[i] * FC_SCORED_ROWS + i] / FC_MAX(mates, 1);
        const double scale = FC_MAX(within, nearest[i]);
        if (mates && scale > 0 && scale < INFINITY)
            total += (nearest[i] - within) / scale;
    }
    return total;
}

static fc_status score_block(void *context, int64_t task, int64_t end, int worker) {
    (void)end;
    const scoring *job = context;
    const int64_t n = job->n, k = job->k, set = task / job->n_blocks;
    const int64_t first = task % job->n_blocks * FC_SCORED_ROWS;
    const int64_t count = FC_MIN(n - first, FC_SCORED_ROWS);
    double *lines = job->scratch + worker * (n + k) * FC_SCORED_ROWS;
    double *sums = lines + n * FC_SCORED_ROWS;
    int32_t rows[FC_SCORED_ROWS];
    for (int64_t i = 0; i < FC_SCORED_ROWS; i++)
        rows[i] = (int32_t)(set * n + first + FC_MIN(i, count - 1));
    fc_panel_pack(job->panels + worker, rows, 0, FC_SCORED_ROWS);
    fc_reduced_tile(job->run, &job->space, NULL, set * n, n, job->panels + worker, 0,
                    FC_SCORED_ROWS, lines, FC_SCORED_ROWS);
    FC_KERNEL(job->run->isa, fc_finish_lines)(lines, n, job->rests[set]);
    for (int64_t c = 0, at = set * job->n_clusterings; c < job->n_clusterings; c++, at++) {
        memset(sums, 0, (size_t)k * FC_SCORED_ROWS * sizeof *sums);
        FC_KERNEL(job->run->isa, fc_add_by_label)(lines, job->labels + at * n, n, sums);
        job->totals[task * job->n_clusterings + c] =
            sum_silhouettes(sums, job->sizes + at * k, k, job->labels + at * n + first, count);
    }
    return FC_OK;
}

fc_status fc_mean_silhouettes(fc_run *run, const fc_points *points, int64_t n_sets,
                              const double *rests, const int32_t *labels, int64_t n_clusterings,
                              int32_t most_clusters, double *out) {
    const int64_t n = points->n_rows / n_sets, k = most_clusters, n_scores = n_sets * n_clusterings;
    scoring job = {run,   fc_euclidean_space(*points),
                   rests, labels,
                   n,     n_clusterings,
                   k,     .n_blocks = fc_ceil_div(n, FC_SCORED_ROWS)};
    FC_NEW_ZEROED(run, job.sizes, n_scores * k);
    FC_NEW(run, job.scratch, fc_workers(run) * (n + k) * FC_SCORED_ROWS);
    FC_NEW(run, job.totals, n_scores * job.n_blocks);
    FC_NEW(run, job.panels, fc_workers(run));
    for (int worker = 0; worker < fc_workers(run); worker++)
        FC_TRY(fc_panel_init(run, job.panels + worker, &job.space, FC_SCORED_ROWS));
    for (int64_t at = 0; at < n_scores; at++)
        for (int64_t i = 0; i < n; i++)
            job.sizes[at * k + labels[at * n + i]]++;
    FC_TRY(fc_parallel_for(run, n_sets * job.n_blocks, 1, score_block, &job));
    memset(out, 0, (size_t)n_scores * sizeof *out);
    for (int64_t task = 0; task < n_sets * job.n_blocks; task++)
        for (int64_t c = 0; c < n_clusterings; c++)
            out[task / job.n_blocks * n_clusterings + c] +=
                job.totals[task * n_clusterings + c] / (double)n;
    for (int worker = 0; worker < fc_workers(run); worker++)
        fc_panel_free(run, job.panels + worker);
    FC_FREE_ALL(run, job.sizes, job.scratch, job.totals, job.panels);
    return FC_OK;
}
