/* The sums behind Rousseeuw's silhouette, from each pair's distance computed once.
 *
 * Rows are ordered by cluster and cut into blocks. Each block, as a strip, meets itself and all
 * later blocks; a round takes a few strips, and its blocks in parallel. A tile's column sums go to
 * the later block and its row sums to the strip, so every row meets the clusters in order, with
 * only one of them open at a time. n^2 / 2 distances, O(n d) memory for any number of clusters, and
 * one fixed order of addition. */
#include "validity/pair_sums.h"

#include <math.h>

#include "spaces/matrix.h"
#include "validity/near_sums.h"

/* Blocks are taken from the last, so that a round ends on its shortest tasks. */
static fc_status meet_strips(void *context, int64_t begin, int64_t end, int worker) {
    (void)begin;
    const fc_pair_job *job = context;
    const int64_t block = job->n_blocks - end;
    const int64_t stop = FC_MIN(job->first_strip + job->n_strips, block + 1);
    for (int64_t strip = job->first_strip; strip < stop; strip++)
        FC_TRY(FC_KERNEL(job->run->isa, fc_meet_block)(job, strip, block, worker));
    return fc_advance(job->run, stop - job->first_strip);
}

static fc_status sum_every_pair(fc_run *run, fc_pair_job job) {
    const fc_grouping *grouping = job.grouping;
    const int64_t n = job.panel.rows.plain.count;
    const int64_t n_blocks = job.n_blocks = fc_ceil_div(n, FC_PAIR_BLOCK);
    FC_NEW(run, job.cluster_at, n);
    FC_NEW_ZEROED(run, job.tallies, n_blocks);
    FC_NEW(run, job.meetings, FC_MIN(FC_PAIR_STRIPS, n_blocks) * n_blocks);
    FC_NEW_ZEROED(run, job.squares, n_blocks);
    for (int64_t cluster = 0; cluster < grouping->n_clusters; cluster++)
        for (int64_t at = grouping->starts[cluster]; at < grouping->starts[cluster + 1]; at++) {
            job.cluster_at[at] = (int32_t)cluster;
            job.tallies[at / FC_PAIR_BLOCK].nearest[at % FC_PAIR_BLOCK] = INFINITY;
            if (at % (1 << 16) == 0)
                FC_TRY(fc_check(run));
        }

    FC_TRY(fc_stage(run, "comparing pairs", n_blocks * (n_blocks + 1) / 2));
    for (; job.first_strip < n_blocks; job.first_strip += job.n_strips) {
        job.n_strips = FC_MIN(FC_PAIR_STRIPS, n_blocks - job.first_strip);
        FC_TRY(fc_parallel_for(run, n_blocks - job.first_strip, 1, meet_strips, &job));
        for (int64_t strip = job.first_strip; strip < job.first_strip + job.n_strips; strip++) {
            FC_KERNEL(run->isa, fc_close_strip)(&job, strip);
            job.sums->squares += job.squares[strip];
        }
    }
    FC_FREE_ALL(run, job.cluster_at, job.tallies, job.meetings, job.squares);
    return FC_OK;
}

/* One block would keep one thread busy, and measure its pairs twice. */
static fc_status sum_few_long_rows(fc_run *run, const fc_space *space, const fc_grouping *grouping,
                                   fc_pair_sums *sums) {
    const int64_t n = space->n_rows;
    double *matrix;
    FC_NEW(run, matrix, n * n);
    FC_TRY(fc_all_distances(run, space, space, matrix));
    FC_TRY(fc_sum_matrix(run, &(fc_points){matrix, n, n, FC_FLOAT64}, grouping, sums));
    fc_free(run, matrix);
    return FC_OK;
}

fc_status fc_sum_pairs(fc_run *run, const fc_space *space, const fc_grouping *grouping,
                       fc_pair_sums *sums) {
    const int64_t n = grouping->starts[grouping->n_clusters];
    const fc_finishing finishing = space->metric->finishing;
    const bool may_use_means = !sums->wants_others && fc_can(space, FC_HAS_MEANS);
    sums->shift = fc_distance(space, grouping->rows[0], space, grouping->rows[n - 1]);
    sums->squares = 0;
    if (fc_is_matrix(space) && space->layout != FC_CONDENSED && !space->ids)
        return fc_sum_matrix(run, &space->points, grouping, sums);
    if (may_use_means && finishing == FC_HALF && 2 * grouping->n_clusters <= n)
        return fc_sum_by_means(run, space, grouping, sums);
    if (space->n_rows <= FC_MIN(3 * FC_PAIR_BLOCK, fc_dimensions(space)) &&
        4 * n >= 3 * space->n_rows)
        return sum_few_long_rows(run, space, grouping, sums);
    fc_pair_job job = {.run = run, .grouping = grouping, .sums = sums};
    bool is_done = false;
    FC_TRY(fc_score_panel_build(run, &job.panel, space, grouping->rows, n));
    if (may_use_means && (finishing == FC_ROOT || finishing == FC_AS_IS) && !job.panel.rows.pairs)
        FC_TRY(fc_sum_near_clusters(run, &job.panel.rows.plain, grouping, sums, &is_done));
    if (!is_done)
        FC_TRY(sum_every_pair(run, job));
    fc_score_panel_free(run, &job.panel);
    return FC_OK;
}
