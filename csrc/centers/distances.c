/* Lays the centres out in groups, for the kernel. O(n k d) time and O(k d) memory. */
#include "centers/distances.h"

#define LEAST_DISTANCE 0x1p50 /* in units of how far rounding moves the centre */

static fc_status measure(void *context, int64_t begin, int64_t end, int worker) {
    const fc_center_layout *job = context;
    FC_KERNEL(job->run->isa, fc_distances_to_groups)(job, begin, end, worker);
    return FC_OK;
}

fc_status fc_center_distances(fc_run *run, const fc_members *members, const fc_centers *centers,
                              bool rounded, double *out) {
    enum { GROUP = FC_MEASURED_CENTERS };
    const int64_t d = members->points.n_columns, k = centers->count;
    const double *anchors = centers->anchors, *offsets = centers->offsets;
    fc_center_layout job = {run, members, centers, rounded ? anchors : NULL, .out = out};
    FC_NEW_ZEROED(run, job.groups, fc_round_up(k, GROUP) * (d + 1));
    FC_NEW(run, job.scratch, fc_workers(run) * FC_MEASURED_ROWS * d);
    for (int64_t label = 0, at = 0; label < k; label++) {
        double *lane = job.groups + (label - label % GROUP) * (d + 1) + label % GROUP, square = 0;
        for (int64_t column = 0; column < d; column++, at++) {
            const double anchor = anchors[at] - (rounded ? anchors[column] : 0);
            const double position = lane[column * GROUP] = anchor + offsets[at];
            const double least = ((position - anchor) - offsets[at]) * LEAST_DISTANCE;
            square += rounded ? position * position : least * least;
            if (rounded)
                job.offset_square =
                    FC_MAX(job.offset_square, offsets[at] * offsets[at] * (double)d);
        }
        lane[d * GROUP] = square;
    }
    FC_TRY(fc_parallel_for(run, members->count, FC_MEASURED_ROWS, measure, &job));
    FC_FREE_ALL(run, job.groups, job.scratch);
    return FC_OK;
}
