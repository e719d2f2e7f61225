/* Lays the centres out about their mean, for the kernel. O(n k d) time and O(k d) memory. */
#include "centers/distances.h"

static fc_status measure(void *context, int64_t begin, int64_t end, int worker) {
    const fc_center_products *job = context;
    FC_KERNEL(job->run->isa, fc_distances_by_products)(job, begin, end, worker);
    return FC_OK;
}

fc_status fc_center_distances(fc_run *run, const fc_members *members, const fc_centers *centers,
                              double *out) {
    enum { GROUP = FC_MEASURED_CENTERS };
    const int64_t d = members->points.n_columns, k = centers->count;
    const double *anchors = centers->anchors, *offsets = centers->offsets;
    fc_center_products job = {run, members, centers, .out = out};
    FC_NEW_ZEROED(run, job.middle, d);
    FC_NEW_ZEROED(run, job.groups, fc_round_up(k, GROUP) * (d + 1));
    FC_NEW(run, job.scratch, fc_workers(run) * FC_MEASURED_ROWS * d);
    for (int64_t at = 0; at < k * d; at += d)
        for (int64_t column = 0; column < d; column++)
            job.middle[column] += (anchors[at + column] - anchors[column]) + offsets[at + column];
    for (int64_t column = 0; column < d; column++)
        job.middle[column] /= (double)k;
    for (int64_t label = 0, at = 0; label < k; label++) {
        double *lane = job.groups + (label - label % GROUP) * (d + 1) + label % GROUP, square = 0;
        for (int64_t column = 0; column < d; column++, at++) {
            const double value =
                ((anchors[at] - anchors[column]) + offsets[at]) - job.middle[column];
            lane[column * GROUP] = value;
            square += value * value;
        }
        lane[d * GROUP] = square;
    }
    FC_TRY(fc_parallel_for(run, members->count, FC_MEASURED_ROWS, measure, &job));
    FC_FREE_ALL(run, job.middle, job.groups, job.scratch);
    return FC_OK;
}
