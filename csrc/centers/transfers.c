/* After Hartigan, "Clustering Algorithms" (1975). A row pulls its own mean towards it, so in a
 * small cluster or in many columns it may gain by leaving for a mean that is a little farther.
 *
 * Each row has one rival cluster. A round makes the best moves together, up to a share of each
 * cluster, and is kept if the cost has fallen. Cost: one search, and O(n d) a round. Ties go to the
 * first row. */
#include "centers/transfers.h"

#include <math.h>

#include "base/sort.h"
#include "centers/errors.h"
#include "centers/means.h"
#include "centers/nearest.h"

enum { SLICES = 6, MOST_ROUNDS = 6 };
#define MOVING_SHARE 0.125

typedef struct {
    fc_run *run;
    const fc_members *members;
    fc_centers means;
    double *weights, *room;   /* by cluster */
    int32_t *labels, *rivals; /* by row, as are the rest */
    double *errors, *rival_errors;
    int32_t *order;
    uint64_t *keys;
} transfer;

/* The nearest other mean, unless that is in the same slice as the row's own. */
static fc_status find_rivals(transfer *job) {
    const fc_members *members = job->members;
    const int64_t k = job->means.count, n_slices = FC_MIN(k, SLICES);
    int32_t *found = job->order;
    for (int64_t i = 0; i < members->count; i++)
        job->rivals[i] = job->labels[i], job->rival_errors[i] = INFINITY;
    for (int64_t s = 0; s < n_slices; s++) {
        const int32_t first = (int32_t)(s * k / n_slices), end = (int32_t)((s + 1) * k / n_slices);
        const fc_centers slice =
            fc_some_centers(&job->means, first, end - first, members->points.n_columns);
        FC_TRY(fc_nearest_centers(job->run, members, &slice, false, found));
        FC_TRY(fc_row_errors(job->run, members, found, &slice, job->errors));
        for (int64_t i = 0; i < members->count; i++)
            if (first + found[i] != job->labels[i] && job->errors[i] < job->rival_errors[i])
                job->rivals[i] = first + found[i], job->rival_errors[i] = job->errors[i];
    }
    return FC_OK;
}

static fc_status update_means(transfer *job, double *cost) {
    FC_TRY(fc_cluster_means(job->run, job->members, job->labels, &job->means, job->weights));
    FC_TRY(fc_row_errors(job->run, job->members, job->labels, &job->means, job->errors));
    *cost = 0;
    for (int64_t i = 0; i < job->members->count; i++)
        *cost += fc_member_weight(job->members, i) * job->errors[i];
    return FC_OK;
}

static fc_status move_rows(transfer *job, int64_t *n_gaining) {
    FC_TRY(fc_row_errors(job->run, job->members, job->rivals, &job->means, job->rival_errors));
    int64_t count = 0;
    for (int32_t i = 0; i < job->members->count; i++) {
        const double weight = fc_member_weight(job->members, i);
        const double own = job->weights[job->labels[i]], other = job->weights[job->rivals[i]];
        const double gain = weight * (own / (own - weight) * job->errors[i] -
                                      other / (other + weight) * job->rival_errors[i]);
        if (own > 1.01 * weight && gain > 0) {
            job->keys[count] = ~fc_key_of_double(gain);
            job->order[count++] = i;
        }
    }
    FC_TRY(fc_sort_by_key(job->run, job->keys, job->order, count));
    for (int32_t label = 0; label < job->means.count; label++)
        job->room[label] = MOVING_SHARE * job->weights[label];
    for (const int32_t *row = job->order; row < job->order + count; row++) {
        const int32_t from = job->labels[*row], to = job->rivals[*row];
        const double weight = fc_member_weight(job->members, *row);
        if (job->room[from] >= 0 && job->room[to] >= 0) {
            job->room[from] -= weight, job->room[to] -= weight;
            job->labels[*row] = to, job->rivals[*row] = from;
        }
    }
    *n_gaining = count;
    return FC_OK;
}

fc_status fc_transfer_rows(fc_run *run, const fc_members *members, int32_t *labels,
                           fc_centers *means) {
    const int64_t n = members->count, k = means->count, d = members->points.n_columns;
    transfer job = {run, members, *means, .labels = labels};
    FC_NEW(run, job.means.anchors, k * d);
    FC_NEW(run, job.means.offsets, k * d);
    FC_NEW(run, job.weights, k);
    FC_NEW(run, job.room, k);
    FC_NEW(run, job.rivals, n);
    FC_NEW(run, job.errors, n);
    FC_NEW(run, job.rival_errors, n);
    FC_NEW(run, job.order, n);
    FC_NEW(run, job.keys, n);
    fc_copy_centers(&job.means, 0, means, 0, k, d);
    FC_TRY(find_rivals(&job));
    double cost, least = INFINITY;
    for (int64_t round = 0, n_gaining = 1; n_gaining; round++) {
        FC_TRY(update_means(&job, &cost));
        if (cost >= least)
            break;
        least = cost;
        fc_copy_centers(means, 0, &job.means, 0, k, d);
        if (round == MOST_ROUNDS)
            break;
        FC_TRY(move_rows(&job, &n_gaining));
    }
    FC_FREE_ALL(run, job.means.anchors, job.means.offsets, job.weights, job.room, job.rivals);
    FC_FREE_ALL(run, job.errors, job.rival_errors, job.order, job.keys);
    return FC_OK;
}
