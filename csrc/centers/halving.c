/* Several cuts of a sample are improved side by side, and the best is taken: the first of equals.
 * The sample favours far rows (Bachem, Lucic and Krause, 2018), and so keeps small far groups.
 * Cost: one pass over the rows, and a few over the sample. */
#include "centers/halving.h"

#include <math.h>

#include "centers/errors.h"
#include "centers/seeding.h"

typedef struct {
    fc_run *run;
    const fc_members *members;
    const fc_centers *mean;
    uint64_t counter;
    int64_t most_rows;
    int32_t *positions;
    double *passed; /* by sampled row */
    fc_cuts cuts;
    double weight, scale;
} halving;

static void take_row(halving *job, int64_t position, double weight) {
    job->positions[job->cuts.count] = (int32_t)position;
    job->cuts.rows[job->cuts.count++] = (fc_sampled_row){.weight = weight};
    job->weight += weight;
}

/* One draw from each of `most_rows` stretches of equal chance. */
static fc_status draw_sample(halving *job) {
    const fc_members *members = job->members;
    int32_t *labels;
    double *errors, weight = 0, cost = 0;
    FC_NEW_ZEROED(job->run, labels, members->count);
    FC_NEW(job->run, errors, members->count);
    FC_TRY(fc_row_errors(job->run, members, labels, job->mean, errors));
    for (int64_t i = 0; i < members->count; i++) {
        weight += fc_member_weight(members, i);
        cost += fc_member_weight(members, i) * errors[i];
    }
    const double per_error = cost > 0x1p-1000 * weight ? weight / cost : 0;
    const double stretch = (weight + per_error * cost) / job->most_rows;
    double passed = 0, mark = fc_uniform(&job->counter) * stretch;
    for (int64_t i = 0, n_drawn = 0; i < members->count; i++) {
        const double favour = 1 + errors[i] * per_error;
        const int64_t before = n_drawn;
        for (passed += fc_member_weight(members, i) * favour;
             passed > mark && n_drawn < job->most_rows;)
            mark = ((double)++n_drawn + fc_uniform(&job->counter)) * stretch;
        if (n_drawn > before)
            take_row(job, i, (double)(n_drawn - before) * stretch / favour);
    }
    FC_FREE_ALL(job->run, labels, errors);
    return FC_OK;
}

/* Sparse rows move only by the anchor, which is 0 where any of them stores nothing. */
static double pack_sparse(halving *job, bool only_measure) {
    const fc_sparse *rows = &job->members->sparse;
    double reach = 0;
    for (int64_t i = 0, to = 0; i < job->cuts.count; i++)
        FC_FOR_EACH_STORED(at, rows, fc_member_row(job->members, job->positions[i])) {
            const double value = fc_stored_value(rows, at) - job->mean->anchors[rows->indices[at]];
            if (only_measure) {
                reach = FC_MAX(reach, fabs(value));
            } else {
                job->cuts.columns[to] = rows->indices[at];
                job->cuts.values[to++] = (float)(value * job->scale);
            }
        }
    return reach;
}

static fc_status pack(halving *job) {
    fc_cuts *cuts = &job->cuts;
    const fc_members *members = job->members;
    const bool is_sparse = fc_are_sparse(members);
    int64_t n_values = 0;
    for (int64_t i = 0; i < cuts->count; i++) {
        const int64_t row = fc_member_row(members, job->positions[i]);
        cuts->rows[i].weight /= job->weight;
        cuts->rows[i].begin = n_values;
        cuts->rows[i].end = n_values +=
            is_sparse ? members->sparse.indptr[row + 1] - members->sparse.indptr[row]
                      : fc_round_up(cuts->n_columns, 2);
    }
    FC_NEW(job->run, cuts->values, n_values);
    if (!is_sparse) {
        job->scale =
            FC_KERNEL(job->run->isa, fc_pack_sample)(cuts, members, job->positions, job->mean);
        return FC_OK;
    }
    FC_NEW(job->run, cuts->columns, n_values);
    job->scale = fc_unit_scale(pack_sparse(job, true));
    pack_sparse(job, false);
    return FC_OK;
}

/* One seed of each cut is drawn by error, and the other by weight. Few draws would hit a small far
 * group, so the first cut takes the farthest row. */
static void draw_seeds(halving *job, int32_t seeds[2][FC_CUTS]) {
    const int32_t count = (int32_t)job->cuts.count;
    double *passed = job->passed;
    for (int side = 0; side < 2; side++) {
        double total = 0;
        for (int32_t i = 0; i < count; i++)
            passed[i] = total += job->cuts.rows[i].weight * (side ? 1 : job->cuts.rows[i].square);
        for (int cut = 0; cut < FC_CUTS; cut++) {
            const double mark = fc_uniform(&job->counter) * total;
            int32_t low = 0;
            for (int32_t left = count; left > 1; left -= left / 2)
                low += passed[low + left / 2 - 1] <= mark ? left / 2 : 0;
            seeds[side][cut] = low;
        }
    }
    for (int32_t i = 0; i < count; i++)
        if (job->cuts.rows[i].square > job->cuts.rows[seeds[0][0]].square)
            seeds[0][0] = i;
}

static void take_best(const halving *job, fc_centers *pair, double *gain) {
    const fc_cuts *cuts = &job->cuts;
    const int64_t d = cuts->n_columns;
    int best = 0;
    for (int cut = 0; cut < FC_CUTS; cut++) {
        const double balance = cuts->weights[0][cut] * cuts->weights[1][cut];
        if (balance > 0 && cuts->squares[cut] / balance > *gain)
            *gain = cuts->squares[cut] / balance, best = cut;
    }
    if (*gain == 0)
        return;
    *gain = *gain / job->scale / job->scale * job->weight;
    const double first = cuts->weights[0][best], second = cuts->weights[1][best];
    const double unit = 1 / job->scale, steps[] = {unit / first, -unit / second};
    for (int64_t column = 0; column < d; column++) {
        const double mean = cuts->mean[column];
        const double sum =
            cuts->sums[fc_cut_cell(cuts, column, best)] - (cuts->columns ? first * mean : 0);
        const double middle = (cuts->columns ? 0 : job->mean->offsets[column]) + mean * unit;
        pair->offsets[column] = middle + sum * steps[0];
        pair->offsets[d + column] = middle + sum * steps[1];
    }
}

fc_status fc_halve(fc_run *run, const fc_members *members, const fc_centers *mean,
                   uint64_t random_seed, int64_t most_rows, int n_passes, fc_centers *pair,
                   double *gain) {
    const int64_t d = members->points.n_columns;
    halving job = {run,         members,   mean,
                   random_seed, most_rows, .cuts = {.run = run, .n_columns = d}};
    fc_cuts *cuts = &job.cuts;
    *gain = 0;
    for (int side = 0; side < 2; side++)
        fc_copy_centers(pair, side, mean, 0, 1, d);
    const int64_t room = FC_MIN(members->count, most_rows);
    FC_NEW(run, cuts->rows, room);
    FC_NEW(run, job.positions, room);
    FC_NEW(run, job.passed, room);
    if (members->count > most_rows)
        FC_TRY(draw_sample(&job));
    for (int64_t i = 0; members->count <= most_rows && i < members->count; i++)
        if (fc_member_weight(members, i) > 0)
            take_row(&job, i, fc_member_weight(members, i));
    if (cuts->count > 1) {
        int32_t seeds[2][FC_CUTS];
        const int64_t n_cells = FC_CUTS * fc_round_up(d, 2);
        FC_NEW_ZEROED(run, cuts->sums, 2 * n_cells + d);
        cuts->axes = cuts->sums + n_cells;
        cuts->mean = cuts->axes + n_cells;
        FC_TRY(pack(&job));
        FC_TRY(fc_run_status(run));
        FC_KERNEL(run->isa, fc_center_sample)(cuts);
        FC_TRY(fc_run_status(run));
        draw_seeds(&job, seeds);
        FC_KERNEL(run->isa, fc_improve_cuts)(cuts, seeds, n_passes);
        FC_TRY(fc_run_status(run));
        take_best(&job, pair, gain);
    }
    FC_FREE_ALL(run, cuts->rows, cuts->values, cuts->columns, cuts->sums, job.positions,
                job.passed);
    return fc_check(run);
}

enum { TRIES = 2 };

typedef struct {
    fc_run *run;
    const fc_members *members;
    const fc_centers *mean;
    uint64_t random_seed;
    int64_t most_rows;
    int n_passes;
    fc_centers pairs;
    double gains[TRIES];
} tries;

static fc_status try_halving(void *context, int64_t number, int64_t end, int worker) {
    (void)end, (void)worker;
    tries *job = context;
    fc_centers pair = fc_some_centers(&job->pairs, 2 * number, 2, job->members->points.n_columns);
    return fc_halve(job->run, job->members, job->mean, fc_mix(job->random_seed + (uint64_t)number),
                    job->most_rows, job->n_passes, &pair, job->gains + number);
}

fc_status fc_halve_twice(fc_run *run, const fc_members *members, const fc_centers *mean,
                         uint64_t random_seed, int64_t most_rows, int n_passes, fc_centers *pair,
                         double *gain) {
    const int64_t d = members->points.n_columns;
    tries job = {run, members, mean, random_seed, most_rows, n_passes, .pairs.count = 2 * TRIES};
    FC_NEW(run, job.pairs.anchors, 2 * TRIES * d);
    FC_NEW(run, job.pairs.offsets, 2 * TRIES * d);
    FC_TRY(fc_parallel_for(run, TRIES, 1, try_halving, &job));
    const int best = job.gains[1] > job.gains[0];
    fc_copy_centers(pair, 0, &job.pairs, 2 * best, 2, d);
    *gain = job.gains[best];
    FC_FREE_ALL(run, job.pairs.anchors, job.pairs.offsets);
    return FC_OK;
}
