/* Lloyd, "Least squares quantization in PCM" (1982), with the bounds of Hamerly, "Making k-means
 * even faster" (2010), folded into one number a row.
 *
 * Invariant: every other centre is at least leads[i] - spent[labels[i]] farther from row i than its
 * own. A step adds the centres' moves to `spent`, and only rows left without a lead are measured.
 * Cost: at most O(n k d) a step, and O(n + k d) memory. Ties go to the first centre. */
#include "centers/lloyd.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/heap.h"
#include "base/sort.h"
#include "centers/errors.h"
#include "centers/means.h"
#include "centers/medians.h"
#include "centers/nearest.h"

typedef struct {
    fc_run *run;
    const fc_members *members;
    fc_centers *centers, previous;
    bool spherical;
    int32_t *labels;
    double *leads;
    double *spent;   /* by cluster: what all steps so far may have taken from a lead */
    double *moves;   /* by cluster, in the last step */
    double *weights; /* by cluster, as of the last update */

    fc_center_search search;
    fc_cell_sums cells;
    fc_median_state medians;
} lloyd;

FC_INLINE void relabel(lloyd *fit, int64_t row, int32_t label) {
    if (fit->centers->manhattan && fit->labels[row] != label) {
        fc_medians_touch(&fit->medians, fit->labels[row]);
        fc_medians_touch(&fit->medians, label);
    }
    fit->labels[row] = label;
}

static fc_status assign_rows(void *context, int64_t begin, int64_t end, int worker) {
    lloyd *fit = context;
    int32_t doubtful[FC_NEAREST_BATCH], found[FC_NEAREST_BATCH], *labels = fit->labels;
    double fresh_leads[FC_NEAREST_BATCH], *leads = fit->leads;
    int count = 0;
    const double *spent = fit->spent;
    for (int64_t i = begin; i < end; i++) {
        doubtful[count] = (int32_t)i;
        count += !(leads[i] > spent[labels[i]]);
    }
    if (count == 0)
        return FC_OK;
    fc_nearest_batch(&fit->search, doubtful, count, worker, found, fresh_leads);
    for (int i = 0; i < count; i++) {
        leads[doubtful[i]] = fresh_leads[i] + spent[found[i]] * (1 - 2 * DBL_EPSILON);
        relabel(fit, doubtful[i], found[i]);
    }
    return FC_OK;
}

static fc_status assign_and_sum(void *context, int64_t begin, int64_t end, int worker) {
    lloyd *fit = context;
    for (int64_t start = begin; start < end; start += fit->search.grain) {
        assign_rows(fit, start, FC_MIN(start + fit->search.grain, end), worker);
        FC_TRY(fc_check(fit->run));
    }
    return fc_sum_chunk(fit->run, &fit->cells, begin >> fit->cells.chunk_bits);
}

static fc_status reassign(lloyd *fit, bool update_follows) {
    int64_t n = fit->members->count;
    fc_center_search_prepare(&fit->search, fit->moves);
    /* Summing a chunk at once saves a pass over memory, if chunks are enough to share out. */
    if (update_follows && fit->cells.n_chunks >= 16 * fc_workers(fit->run))
        return fc_parallel_for(fit->run, n, (int64_t)1 << fit->cells.chunk_bits, assign_and_sum,
                               fit);
    return fc_parallel_for(fit->run, n, fit->search.grain, assign_rows, fit);
}

/* Spherical k-means (Dhillon and Modha, 2001). A centre that has length 1 already keeps its bits,
 * so that the iteration can stop. One whose rows cancel out stays where it was. */
static fc_status to_unit_length(void *context, int64_t label, int64_t end, int worker) {
    (void)end, (void)worker;
    lloyd *fit = context;
    const int64_t d = fit->members->points.n_columns;
    const fc_centers own = fc_some_centers(fit->centers, label, 1, d);
    const double length =
        sqrt(FC_KERNEL(fit->run->isa, fc_size_of_center)(own.anchors, own.offsets, d).high);
    if (length < 0x1p-40)
        fc_copy_centers(fit->centers, label, &fit->previous, label, 1, d);
    else if (fabs(length - 1) > 0x1p-40)
        for (int64_t column = 0; column < d; column++)
            own.offsets[column] =
                (own.anchors[column] + own.offsets[column]) / length - own.anchors[column];
    return FC_OK;
}

static fc_status keep_on_sphere(lloyd *fit) {
    return fit->spherical ? fc_parallel_for(fit->run, fit->centers->count, 1, to_unit_length, fit)
                          : FC_OK;
}

static fc_status update(lloyd *fit) {
    FC_TRY(fit->centers->manhattan
               ? fc_update_medians(fit->run, &fit->medians, fit->centers, fit->weights)
               : fc_update_means(fit->run, &fit->cells, fit->centers, fit->weights));
    return keep_on_sphere(fit);
}

/* The rows with the `count` largest positive errors: largest first, and the first of equals. */
static fc_status find_farthest(fc_run *run, const double *errors, int64_t n, int32_t *count,
                               int32_t **rows) {
    fc_heap largest;
    FC_TRY(fc_heap_init(run, &largest, *count));
    for (int32_t slot = 0; slot < *count; slot++)
        fc_heap_set(&largest, slot, 0);
    for (int64_t i = 0; i < n; i++)
        if (errors[i] > largest.entries[0].key)
            fc_heap_set(&largest, largest.entries[0].id, errors[i]);
    double cutoff = largest.entries[0].key;
    fc_heap_free(run, &largest);

    uint64_t *keys;
    FC_NEW(run, keys, 2 * (int64_t)*count);
    FC_NEW(run, *rows, 2 * (int64_t)*count);
    int64_t found = 0, at_cutoff = 0;
    for (int64_t i = 0; i < n; i++)
        if (errors[i] > cutoff || (cutoff > 0 && errors[i] == cutoff && at_cutoff++ < *count)) {
            keys[found] = ~fc_key_of_double(errors[i]);
            (*rows)[found++] = (int32_t)i;
        }
    FC_TRY(fc_sort_by_key(run, keys, *rows, found));
    fc_free(run, keys);
    *count = (int32_t)FC_MIN(found, *count);
    return FC_OK;
}

/* Gives the clusters without weight the rows that were farthest from their centres. */
static fc_status relocate(lloyd *fit, bool *any_moved) {
    int64_t n = fit->members->count;
    int32_t count = 0, *rows;
    for (int32_t label = 0; label < fit->centers->count; label++)
        count += fit->weights[label] == 0;
    *any_moved = false;
    if (count == 0)
        return FC_OK;

    double *errors;
    FC_NEW(fit->run, errors, n);
    FC_TRY(fc_row_errors(fit->run, fit->members, fit->labels, &fit->previous, errors));
    for (int64_t i = 0; i < n; i++)
        if (fc_member_weight(fit->members, i) == 0)
            errors[i] = 0;
    FC_TRY(find_farthest(fit->run, errors, n, &count, &rows));
    for (int32_t label = 0, taken = 0; taken < count; label++)
        if (fit->weights[label] == 0) {
            fit->leads[rows[taken]] = 0;
            relabel(fit, rows[taken++], label);
        }
    FC_FREE_ALL(fit->run, rows, errors);
    *any_moved = count > 0;
    return update(fit);
}

/* Adds to `spent`, and returns the sum of the centres' squared moves. */
static double measure_step(lloyd *fit) {
    const fc_centers *now = fit->centers, *before = &fit->previous;
    int64_t d = fit->members->points.n_columns;
    double shift = 0, longest = 0, next_longest = 0;
    for (int64_t label = 0; label < now->count; label++) {
        double squares = 0, steps = 0, offsets = 0;
        for (int64_t at = label * d; at < (label + 1) * d; at++) {
            double step =
                (now->anchors[at] - before->anchors[at]) + (now->offsets[at] - before->offsets[at]);
            squares += step * step;
            steps += fabs(step);
            offsets += fabs(now->offsets[at]) + fabs(before->offsets[at]);
        }
        shift += squares;
        /* Beside the relative margin: the rounding of offsets, and squares that underflow. */
        double move = (now->manhattan ? steps : sqrt(squares)) * (1 + FC_BOUND_MARGIN) +
                      0x1p-48 * offsets + 0x1p-500;
        fit->moves[label] = move;
        next_longest = FC_MAX(next_longest, FC_MIN(longest, move));
        longest = FC_MAX(longest, move);
    }
    for (int32_t label = 0; label < now->count; label++) {
        double own = fit->moves[label], others = own == longest ? next_longest : longest;
        fit->spent[label] = (fit->spent[label] + own + others) * (1 + 2 * DBL_EPSILON);
    }
    return shift;
}

static double total_cost(const lloyd *fit, const double *errors) {
    double cost = 0;
    for (int32_t label = 0; label < fit->centers->count; label++)
        cost += errors[label];
    return cost;
}

/* The variance of a column about its cluster's centre, or the square of its mean absolute error. */
static double cluster_variance(const lloyd *fit, const double *errors) {
    double weight = 0;
    for (int32_t label = 0; label < fit->centers->count; label++)
        weight += fit->weights[label];
    double mean = total_cost(fit, errors) / weight / (double)fit->members->points.n_columns;
    return fit->centers->manhattan ? mean * mean : mean;
}

/* Sets marks[label] to 1 for each cluster with weight, and says whether that is all of them. */
static bool mark_occupied(const lloyd *fit, int64_t *marks) {
    int32_t missing = fit->centers->count;
    memset(marks, 0, (size_t)missing * sizeof *marks);
    for (int64_t i = 0; missing && i < fit->members->count; i++)
        if (!marks[fit->labels[i]] && fc_member_weight(fit->members, i) > 0) {
            marks[fit->labels[i]] = 1;
            missing--;
        }
    return missing == 0;
}

static void count_rows(const lloyd *fit, int64_t *sizes) {
    mark_occupied(fit, sizes);
    const int32_t *labels = fit->labels;
    for (int32_t label = 0; label < fit->centers->count; label++)
        sizes[label] = sizes[label] ? 0 : -fit->members->count;
    for (int64_t i = 0, n = fit->members->count; i < n; i++)
        sizes[labels[i]]++;
    for (int32_t label = 0; label < fit->centers->count; label++)
        sizes[label] = FC_MAX(sizes[label], 0);
}

static fc_status open_fit(lloyd *fit) {
    fc_run *run = fit->run;
    int32_t k = fit->centers->count;
    FC_NEW(run, fit->previous.anchors, k * fit->members->points.n_columns);
    FC_NEW(run, fit->previous.offsets, k * fit->members->points.n_columns);
    FC_NEW(run, fit->leads, fit->members->count);
    FC_NEW_ZEROED(run, fit->spent, k);
    FC_NEW(run, fit->moves, k);
    FC_NEW(run, fit->weights, k);
    FC_TRY(fc_center_search_open(run, &fit->search, fit->members, fit->centers, true));
    return fit->centers->manhattan
               ? fc_medians_open(run, &fit->medians, fit->members, fit->labels, k)
               : fc_cell_sums_open(run, &fit->cells, fit->members, fit->labels, k, true);
}

static void close_fit(lloyd *fit) {
    fc_run *run = fit->run;
    FC_FREE_ALL(run, fit->previous.anchors, fit->previous.offsets, fit->leads, fit->spent,
                fit->moves, fit->weights);
    fc_center_search_close(run, &fit->search);
    fc_medians_close(run, &fit->medians);
    fc_cell_sums_close(run, &fit->cells);
}

static fc_status iterate(lloyd *fit, const fc_lloyd_options *options, int64_t *sizes,
                         double *errors, int64_t *n_iter) {
    fc_run *run = fit->run;
    const fc_members *members = fit->members;
    fc_centers *centers = fit->centers;
    int32_t *labels = fit->labels;
    const int64_t d = members->points.n_columns;
    fit->previous = *centers, fit->spherical = options->spherical;
    FC_TRY(open_fit(fit));
    if (fit->spherical) { /* a start without direction takes that of a row */
        for (int32_t label = 0; label < centers->count; label++)
            fc_center_at_member(&fit->previous, label, members, label % members->count);
        FC_TRY(keep_on_sphere(fit));
    }
    if (options->reports)
        FC_TRY(fc_stage(run, "iterating", options->max_iter));

    double shift = 0, least_shift = options->least_shift;
    bool settled = false, relocated;
    for (*n_iter = 0;; ++*n_iter) {
        FC_TRY(*n_iter == 0 ? fc_search_all(run, &fit->search, false, labels, fit->leads)
                            : reassign(fit, !settled && *n_iter < options->max_iter));
        if (errors && (settled || *n_iter == options->max_iter))
            FC_TRY(fc_cluster_errors(run, members, labels, centers, errors));
        /* The cost only falls, so a step that fails the last known limit needs no newer one. */
        if (settled && options->cluster_tol > 0) {
            double limit = options->cluster_tol * centers->count * cluster_variance(fit, errors);
            least_shift = FC_MIN(limit, least_shift);
            settled = shift <= least_shift;
        }
        if (settled && options->promising > 0 && total_cost(fit, errors) < options->promising) {
            least_shift = options->finer_shift;
            settled = shift <= least_shift;
        }
        /* Small moves don't end the fit while a cluster is empty and could be filled. */
        if (*n_iter == options->max_iter || (settled && mark_occupied(fit, sizes)))
            break;
        fc_copy_centers(&fit->previous, 0, centers, 0, centers->count, d);
        FC_TRY(update(fit));
        FC_TRY(relocate(fit, &relocated));
        if (settled && !relocated) {
            fc_copy_centers(centers, 0, &fit->previous, 0, centers->count, d);
            break;
        }
        shift = measure_step(fit);
        settled = shift <= least_shift;
        FC_TRY(fc_advance(run, options->reports));
    }
    count_rows(fit, sizes);
    return FC_OK;
}

fc_status fc_lloyd(fc_run *run, const fc_members *members, const fc_lloyd_options *options,
                   fc_centers *centers, int32_t *labels, int64_t *sizes, double *errors,
                   int64_t *n_iter) {
    lloyd fit = {.run = run, .members = members, .centers = centers, .labels = labels};
    FC_TRY(iterate(&fit, options, sizes, errors, n_iter));
    close_fit(&fit);
    return FC_OK;
}

fc_status fc_lloyd_and_means(fc_run *run, const fc_members *members,
                             const fc_lloyd_options *options, fc_centers *centers, int32_t *labels,
                             int64_t *sizes, fc_centers *means, double *weights) {
    lloyd fit = {.run = run, .members = members, .centers = centers, .labels = labels};
    int64_t n_iter;
    FC_TRY(iterate(&fit, options, sizes, NULL, &n_iter));
    /* The centres are the means of the last labels but one, so only the rows that moved are read.
     */
    fc_copy_centers(means, 0, centers, 0, centers->count, members->points.n_columns);
    memcpy(weights, fit.weights, (size_t)centers->count * sizeof *weights);
    FC_TRY(fc_update_means(run, &fit.cells, means, weights));
    close_fit(&fit);
    return FC_OK;
}
