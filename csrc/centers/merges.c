/* Ward, "Hierarchical grouping to optimize an objective function" (1963), on weighted centres.
 *
 * Invariant: each live cluster knows its cheapest partner, the first of equals, unless that has
 * been merged since. Merging makes no mean cheaper to join, so it looks again only in its turn.
 * Cost: O(k^2 d) time, and O(k d) memory. */
#include "centers/merges.h"

#include <math.h>

#include "spaces/tile.h"

#define TILE_ROWS 8
#define TILE_PLACES 64

typedef struct {
    fc_run *run;
    fc_centers *centers;
    int64_t d;
    double *weights, *errors; /* a cluster that is gone has a negative weight */
    const int32_t *twins;
    const double *origin;
    double *positions; /* from the heaviest anchor, so that a shift of the rows changes none */
    fc_space space;
    fc_panel panel;
    int32_t *partners;
    double *prices;
} merging;

/* Exact for means. Of medians the heavier stays, and the other's rows are taken to lie around their
 * centre at right angles to its move. */
FC_INLINE double price_of(const merging *job, int64_t a, int64_t b, double error) {
    const double *weights = job->weights;
    int64_t light = weights[a] < weights[b] ? a : b;
    if (weights[light] == 0 || error == 0)
        return 0;
    if (!job->centers->manhattan)
        return error * (weights[a] / (weights[a] + weights[b]) * weights[b]);
    double radius = job->errors[light] / weights[light];
    return weights[light] * (error * error / (sqrt(radius * radius + error * error) + radius));
}

/* Two means cost at least half of their error times the lighter weight, which needs no division. */
FC_INLINE double out_of_reach(const merging *job, int64_t a) {
    return job->partners[a] < 0 || job->centers->manhattan ? INFINITY : 2.001 * job->prices[a];
}

static fc_status find_partners(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    merging *job = context;
    double tile[TILE_ROWS * TILE_PLACES];
    for (int64_t a = begin; a < end; a++)
        job->partners[a] = -1;
    for (int64_t first = 0; first < job->panel.count; first += TILE_PLACES) {
        int64_t last = FC_MIN(first + TILE_PLACES, job->panel.count);
        fc_reduced_tile(job->run, &job->space, NULL, begin, end - begin, &job->panel, first, last,
                        tile, TILE_PLACES);
        for (int64_t a = begin; a < end; a++) {
            double hopeless = out_of_reach(job, a);
            const double *line = tile + (a - begin) * TILE_PLACES;
            uint64_t near = FC_KERNEL(job->run->isa, fc_within_reach)(
                line, job->weights + first, last - first, job->weights[a], hopeless);
            for (; near; near &= near - 1) {
                int64_t b = first + fc_lowest_bit(near);
                double error = line[b - first];
                if (error * FC_MIN(job->weights[a], job->weights[b]) > hopeless || b == a ||
                    job->weights[b] < 0)
                    continue;
                bool are_twins = FC_MIN(a, b) == job->twins[0] && FC_MAX(a, b) == job->twins[1];
                double price = are_twins ? INFINITY : price_of(job, a, b, error);
                if (job->partners[a] < 0 || price < job->prices[a]) {
                    job->prices[a] = price;
                    job->partners[a] = (int32_t)b;
                    hopeless = out_of_reach(job, a);
                    if (fc_count_bits(near) > TILE_PLACES / 4)
                        near &= (uint64_t)1 << (b - first) |
                                FC_KERNEL(job->run->isa,
                                          fc_within_reach)(line, job->weights + first, last - first,
                                                           job->weights[a], hopeless);
                }
            }
        }
    }
    return FC_OK;
}

static void place(merging *job, int64_t label) {
    const fc_centers *centers = job->centers;
    for (int64_t column = 0, at = label * job->d; column < job->d; column++, at++)
        job->positions[at] = (centers->anchors[at] - job->origin[column]) + centers->offsets[at];
}

static void merge(merging *job, int64_t kept, int64_t gone) {
    fc_centers *centers = job->centers;
    double *weights = job->weights;
    double share = centers->manhattan || weights[gone] == 0
                       ? 0
                       : weights[gone] / (weights[kept] + weights[gone]);
    for (int64_t column = 0; column < job->d; column++) {
        int64_t to = kept * job->d + column, from = gone * job->d + column;
        centers->offsets[to] += share * ((centers->anchors[from] - centers->anchors[to]) +
                                         (centers->offsets[from] - centers->offsets[to]));
    }
    if (centers->manhattan)
        job->errors[kept] += job->errors[gone] + job->prices[gone];
    weights[kept] += weights[gone];
    weights[gone] = -1;
    place(job, kept);
    int64_t group = kept - kept % FC_GROUP;
    fc_panel_fill(&job->panel, group, FC_MIN(group + FC_GROUP, job->panel.count));
}

static fc_status merge_cheapest(merging *job) {
    int64_t count = job->centers->count, a;
    for (;;) {
        a = -1;
        double least = INFINITY;
        for (int64_t label = 0; label < count; label++)
            if (job->prices[label] <= least && job->weights[label] >= 0 &&
                (a < 0 || job->prices[label] < least))
                least = job->prices[a = label];
        if (job->partners[a] >= 0)
            break;
        find_partners(job, a, a + 1, 0);
        FC_TRY(fc_check(job->run));
    }
    int64_t b = job->partners[a];
    job->prices[b] = job->prices[a];
    if (job->weights[a] < job->weights[b])
        merge(job, b, a);
    else
        merge(job, a, b);
    int32_t *partners = job->partners;
    for (int64_t label = 0; label < count; label++)
        partners[label] =
            partners[label] == (int32_t)a || partners[label] == (int32_t)b ? -1 : partners[label];
    partners[b] = -1;
    return fc_check(job->run);
}

fc_status fc_merge_centers(fc_run *run, fc_centers *centers, int64_t d, double *weights,
                           double *errors, const int32_t twins[2], int32_t k) {
    merging job = {.run = run,
                   .centers = centers,
                   .d = d,
                   .weights = weights,
                   .errors = errors,
                   .twins = twins};
    int32_t count = centers->count;
    FC_NEW(run, job.positions, count * d);
    FC_NEW(run, job.partners, count);
    FC_NEW(run, job.prices, count);
    int64_t heaviest = 0;
    for (int32_t label = 1; label < count; label++)
        heaviest = weights[label] > weights[heaviest] ? label : heaviest;
    job.origin = centers->anchors + heaviest * d;
    for (int32_t label = 0; label < count; label++)
        place(&job, label);
    job.space =
        fc_euclidean_space((fc_points){.values = job.positions, .n_rows = count, .n_columns = d});
    if (centers->manhattan)
        job.space.metric = fc_metric_named("manhattan");
    FC_TRY(fc_panel_build(run, &job.panel, &job.space, NULL, 0, count));
    FC_TRY(fc_parallel_for(run, count, TILE_ROWS, find_partners, &job));
    for (int32_t left = count; left > k; left--)
        FC_TRY(merge_cheapest(&job));

    centers->count = FC_MIN(count, k);
    for (int32_t label = 0, late = k; label < centers->count; label++)
        if (weights[label] < 0) {
            while (weights[late] < 0)
                late++;
            fc_copy_centers(centers, label, centers, late++, 1, d);
        }
    fc_panel_free(run, &job.panel);
    FC_FREE_ALL(run, job.positions, job.partners, job.prices);
    return FC_OK;
}
