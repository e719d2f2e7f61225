/* A row that is far from every mean holds its own near, so Lloyd's steps stall, and each costs
 * O(k d) besides. Here rows move one at a time by Hartigan's rule, which touches only their stored
 * columns. Then every cluster is halved in the same way, and halvings that gain more than a merge
 * of two other clusters loses are made, with those merges.
 *
 * Invariant: the cost is the rows' weighted squares less each cluster's |sum|^2 / weight, and no
 * change raises it. Ties go to the first cluster.
 * Cost: O(stored values x k) time a pass, and O(stored values + k d + k^2) memory. */
#include "centers/diffuse.h"

#include "centers/halving.h"
#include "centers/means.h"
#include "centers/nearest.h"
#include "centers/seeding.h"

enum { MOST_PASSES = 30, HALVING_PASSES = 3, MOST_ROUNDS = 20, ROWS_PER_CHECK = 256 };
#define LEAST_WEIGHT 0x1p-60 /* of the heaviest row */
/* Shares of what the means account for: */
#define SETTLED 2e-3
#define WORTHWHILE 5e-3

typedef struct {
    double weight, square; /* of the sum */
} part;

typedef struct {
    const int32_t *columns;
    const float *values;
    int32_t count;
    bool is_in_second_half;
    float weight, square, product; /* with its cluster's sum, while that is halved */
} row;

typedef struct {
    double gain, price; /* of halving it, and of merging it with its partner */
    int32_t partner, becomes, second_half_becomes;
    bool is_taken;
} offer;

typedef struct {
    fc_run *run;
    int64_t n, d;
    int32_t k, *labels;
    row *rows;
    float *values, *products;
    double total; /* of the weighted squares */
    fc_cluster_sums clusters;
    part *parts, (*halves)[2];
    float *second_sums; /* by cluster and column */
    float *crossed;     /* the products of the sums with each other */
    offer *offers;
} search;

FC_INLINE double share_of(part own) { return own.weight > 0 ? own.square / own.weight : 0; }

/* With the row, whose product with its sum this is. A negative weight takes the row out. */
FC_INLINE part with_row(part own, const row *x, double weight, double product) {
    return (part){own.weight + weight, own.square + weight * (2 * product + weight * x->square)};
}

/* Moves the row between the parts if that gains, and returns the gain or 0. */
FC_INLINE double try_move(const row *x, part *from, double from_product, part *to,
                          double to_product) {
    const part left = with_row(*from, x, -x->weight, from_product);
    const part joined = with_row(*to, x, x->weight, to_product);
    const double gain = (share_of(left) - share_of(*from)) + (share_of(joined) - share_of(*to));
    if (!(gain > 0 && left.weight > 0.01 * x->weight))
        return 0;
    *from = left, *to = joined;
    return gain;
}

FC_INLINE void add_row(const row *x, float weight, float *sums, int64_t stride) {
    for (int32_t at = 0; at < x->count; at++)
        sums[x->columns[at] * stride] += weight * x->values[at];
}

FC_INLINE float product_with(const row *x, const float *sums) {
    float even = 0, odd = 0;
    int32_t at = 0;
    for (; at + 1 < x->count; at += 2) {
        even += x->values[at] * sums[x->columns[at]];
        odd += x->values[at + 1] * sums[x->columns[at + 1]];
    }
    return (at < x->count ? even + x->values[at] * sums[x->columns[at]] : even) + odd;
}

FC_INLINE fc_status check_at(const search *job, int64_t i) {
    return i % ROWS_PER_CHECK ? FC_OK : fc_check(job->run);
}

static void multiply(const search *job, const row *x) {
    FC_KERNEL(job->run->isa, fc_multiply_by_sums)(&job->clusters, x->columns, x->values, x->count,
                                                  job->products);
}

static void publish(search *job, int32_t label) {
    job->clusters.weights[label] = (float)job->parts[label].weight;
    job->clusters.shares[label] = (float)share_of(job->parts[label]);
}

static double accounted_for(const search *job) {
    double total = 0;
    for (int32_t label = 0; label < job->k; label++)
        total += share_of(job->parts[label]);
    return total;
}

static bool is_diffuse(const search *job) { return accounted_for(job) < FC_DIFFUSE * job->total; }

static fc_status sum_clusters(search *job) {
    const int64_t stride = job->clusters.stride;
    float *sums = memset(job->clusters.sums, 0, (size_t)(job->d * stride) * sizeof *sums);
    memset(job->parts, 0, (size_t)job->k * sizeof *job->parts);
    for (int64_t i = 0; i < job->n; i++) {
        add_row(job->rows + i, job->rows[i].weight, sums + job->labels[i], stride);
        job->parts[job->labels[i]].weight += job->rows[i].weight;
        FC_TRY(check_at(job, i));
    }
    for (const float *line = sums; line < sums + job->d * stride; line += stride)
        for (int32_t label = 0; label < job->k; label++)
            job->parts[label].square += (double)line[label] * line[label];
    for (int32_t label = 0; label < job->k; label++)
        publish(job, label);
    return FC_OK;
}

static fc_status settle(search *job) {
    const fc_cluster_sums *clusters = &job->clusters;
    float *products = job->products;
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double gained = 0;
        for (int64_t i = 0; i < job->n; i++) {
            const row *x = job->rows + i;
            multiply(job, x);
            const int32_t from = job->labels[i];
            const int32_t to = FC_KERNEL(job->run->isa, fc_best_to_join)(
                clusters, products, x->weight, x->square, from, products + clusters->stride);
            const double gain =
                try_move(x, job->parts + from, products[from], job->parts + to, products[to]);
            if (gain > 0) {
                gained += gain;
                job->labels[i] = to;
                add_row(x, -x->weight, clusters->sums + from, clusters->stride);
                add_row(x, x->weight, clusters->sums + to, clusters->stride);
                publish(job, from), publish(job, to);
            }
            FC_TRY(check_at(job, i));
        }
        if (gained <= SETTLED * accounted_for(job))
            break;
    }
    return FC_OK;
}

/* Also gives each row its product with its own cluster. */
static fc_status price_merges(search *job) {
    const int64_t k = job->k;
    memset(job->crossed, 0, (size_t)(k * k) * sizeof *job->crossed);
    for (int64_t i = 0; i < job->n; i++) {
        multiply(job, job->rows + i);
        job->rows[i].product = job->products[job->labels[i]];
        for (int64_t other = 0; other < k; other++)
            job->crossed[job->labels[i] * k + other] += job->rows[i].weight * job->products[other];
        FC_TRY(check_at(job, i));
    }
    for (int32_t a = 0; a < k; a++) {
        offer *own = job->offers + a;
        *own = (offer){.price = INFINITY, .becomes = a, .second_half_becomes = a};
        for (int32_t b = 0; b < k; b++) {
            const part p = job->parts[a], q = job->parts[b];
            const part both = {p.weight + q.weight,
                               p.square + q.square + 2 * job->crossed[a * k + b]};
            const double price = share_of(p) + share_of(q) - share_of(both);
            if (b != a && price < own->price)
                own->price = price, own->partner = b;
        }
        FC_TRY(check_at(job, a));
    }
    return FC_OK;
}

/* The second halves start empty, and grow from the rows that come first after `start`. */
static fc_status halve_clusters(search *job, int64_t start) {
    memset(job->second_sums, 0, (size_t)(job->k * job->d) * sizeof *job->second_sums);
    for (int32_t label = 0; label < job->k; label++)
        job->halves[label][0] = job->parts[label], job->halves[label][1] = (part){0};
    for (int64_t i = 0; i < job->n; i++)
        job->rows[i].is_in_second_half = false;
    for (int64_t step = start; step < start + HALVING_PASSES * job->n; step++) {
        row *x = job->rows + step % job->n;
        const int32_t label = job->labels[x - job->rows];
        const int side = x->is_in_second_half;
        float *sums = job->second_sums + label * job->d;
        const double second = product_with(x, sums), products[] = {x->product - second, second};
        part *halves = job->halves[label];
        const double gain =
            try_move(x, halves + side, products[side], halves + !side, products[!side]);
        if (gain > 0) {
            job->offers[label].gain += gain;
            x->is_in_second_half = !side;
            add_row(x, side ? -x->weight : x->weight, sums, 1);
        }
        FC_TRY(check_at(job, step));
    }
    return FC_OK;
}

/* Pairs the best halvings with the cheapest merges, each cluster once. Says whether any pays. */
static bool trade(search *job) {
    offer *const offers = job->offers, *const end = offers + job->k;
    bool any = false;
    for (;;) {
        offer *halved = NULL, *merged = NULL;
        for (offer *own = offers; own < end; own++)
            if (!own->is_taken && (!halved || own->gain > halved->gain))
                halved = own;
        if (!halved)
            break;
        halved->is_taken = true;
        for (offer *own = offers; own < end; own++)
            if (!own->is_taken && !offers[own->partner].is_taken &&
                own->price < (merged ? merged->price : halved->gain))
                merged = own;
        if (!merged)
            continue;
        any = merged->is_taken = offers[merged->partner].is_taken = true;
        halved->second_half_becomes = merged->becomes;
        merged->becomes = merged->second_half_becomes = merged->partner;
    }
    for (int64_t i = 0; i < job->n; i++) {
        const offer *own = offers + job->labels[i];
        job->labels[i] = job->rows[i].is_in_second_half ? own->second_half_becomes : own->becomes;
    }
    return any;
}

/* Values and weights are scaled by powers of two. */
static fc_status read_rows(search *job, const fc_members *members) {
    const fc_sparse *stored = &members->sparse;
    double reach = 0, heaviest = 0;
    int64_t n_values = 0;
    for (int64_t i = 0; i < job->n; i++) {
        heaviest = FC_MAX(heaviest, fc_member_weight(members, i));
        FC_FOR_EACH_STORED(at, stored, fc_member_row(members, i)) {
            reach = FC_MAX(reach, fabs(fc_stored_value(stored, at)));
            n_values++;
        }
        FC_TRY(check_at(job, i));
    }
    FC_NEW(job->run, job->values, n_values);
    const double scale = fc_unit_scale(reach), per_weight = fc_unit_scale(heaviest);
    float *values = job->values;
    for (int64_t i = 0; i < job->n; i++) {
        const int64_t *span = stored->indptr + fc_member_row(members, i);
        const double weight = FC_MAX(fc_member_weight(members, i) * per_weight, LEAST_WEIGHT);
        row *x = job->rows + i;
        *x = (row){stored->indices + span[0], values, (int32_t)(span[1] - span[0]),
                   .weight = (float)weight};
        for (int64_t at = span[0]; at < span[1]; at++, values++) {
            *values = (float)(fc_stored_value(stored, at) * scale);
            x->square += *values * *values;
        }
        job->total += weight * x->square;
        FC_TRY(check_at(job, i));
    }
    return FC_OK;
}

static fc_status improve(search *job, uint64_t counter, bool reports) {
    fc_run *run = job->run;
    FC_NEW(run, job->halves, job->k);
    FC_NEW(run, job->second_sums, job->k * job->d);
    FC_NEW(run, job->crossed, (int64_t)job->k * job->k);
    FC_NEW(run, job->offers, job->k);
    if (reports)
        FC_TRY(fc_stage(run, "moving rows", MOST_ROUNDS));
    FC_TRY(settle(job));
    for (int round = 0; round < MOST_ROUNDS && job->k > 2 && is_diffuse(job); round++) {
        const double before = accounted_for(job);
        FC_TRY(price_merges(job));
        FC_TRY(halve_clusters(job, (int64_t)(fc_uniform(&counter) * (double)job->n)));
        if (!trade(job))
            break;
        FC_TRY(sum_clusters(job));
        FC_TRY(settle(job));
        FC_TRY(fc_advance(run, reports));
        if (accounted_for(job) < before * (1 + WORTHWHILE))
            break;
    }
    FC_FREE_ALL(run, job->halves, job->second_sums, job->crossed, job->offers);
    return FC_OK;
}

fc_status fc_search_diffuse(fc_run *run, const fc_members *members, uint64_t random_seed,
                            bool reports, fc_centers *centers, double *share) {
    const int64_t stride = fc_round_up(centers->count, run->isa == FC_AVX512 ? 16 : 8);
    search job = {run, members->count, members->points.n_columns, centers->count,
                  .clusters.stride = stride};
    fc_cluster_sums *clusters = &job.clusters;
    double *weights;
    FC_NEW(run, job.labels, job.n);
    FC_TRY(fc_nearest_centers(run, members, centers, false, job.labels));
    FC_NEW(run, job.rows, job.n);
    FC_NEW(run, job.products, 2 * stride);
    FC_NEW(run, job.parts, job.k);
    FC_NEW(run, weights, job.k);
    FC_NEW(run, clusters->sums, job.d * stride);
    FC_NEW_ZEROED(run, clusters->weights, stride);
    FC_NEW(run, clusters->shares, stride);
    for (int64_t label = job.k; label < stride; label++)
        clusters->shares[label] = INFINITY;
    FC_TRY(read_rows(&job, members));
    FC_TRY(sum_clusters(&job));
    if (is_diffuse(&job)) {
        FC_TRY(improve(&job, random_seed, reports));
        FC_TRY(fc_cluster_means(run, members, job.labels, centers, weights));
    }
    *share = job.total > 0 ? accounted_for(&job) / job.total : 1;
    FC_FREE_ALL(run, job.labels, job.rows, job.values, job.products, job.parts, weights);
    FC_FREE_ALL(run, clusters->sums, clusters->weights, clusters->shares);
    return FC_OK;
}
