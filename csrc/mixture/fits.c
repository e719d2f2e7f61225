/* A start costs one pass, or two if there are gaps. Halving costs ten, in each of which a row meets
 * two clusters. A fit needs room for a few copies of its model, and for a label for each row. */
#include "mixture/fits.h"

#include <string.h>

#include "mixture/pass.h"
#include "mixture/prior.h"

#define LEAST_SPREAD 1e-9

enum { HALVING_STEPS = 8, BLUNT_STEPS = 3 };

static int64_t size_of_model(const fc_family *family) {
    return family->n_clusters *
           (1 + family->n_numbers + fc_covariance_size(family) + family->n_items);
}

/* Zeros, in one block that starts with the shares. */
static fc_status new_model(fc_run *run, const fc_family *family, fc_components *model) {
    const int64_t k = family->n_clusters;
    FC_NEW_ZEROED(run, model->log_shares, size_of_model(family));
    model->means = model->log_shares + k;
    model->covariances = model->means + k * family->n_numbers;
    model->log_chances = model->covariances + k * fc_covariance_size(family);
    return FC_OK;
}

static fc_status new_sums(fc_run *run, const fc_family *family, fc_expectation *sums) {
    fc_components like;
    FC_TRY(new_model(run, family, &like));
    *sums = (fc_expectation){.sizes = like.log_shares,
                             .sums = like.means,
                             .scatters = like.covariances,
                             .counts = like.log_chances};
    FC_NEW(run, sums->gaps, family->n_clusters * family->n_numbers);
    return FC_OK;
}

static void copy(double *to, const double *from, int64_t count) {
    if (count && to != from)
        memcpy(to, from, (size_t)count * sizeof *to);
}

static void copy_model(const fc_family *family, const fc_components *to,
                       const fc_components *from) {
    const int64_t k = family->n_clusters;
    copy(to->log_shares, from->log_shares, k);
    copy(to->means, from->means, k * family->n_numbers);
    copy(to->covariances, from->covariances, k * fc_covariance_size(family));
    copy(to->log_chances, from->log_chances, k * family->n_items);
}

static double *variance_at(const fc_family *family, double *covariances, int64_t c, int64_t i) {
    return covariances + c * fc_covariance_size(family) + i * fc_variance_stride(family);
}

static bool has_gaps(const fc_family *family, const fc_expectation *sums) {
    for (int64_t at = 0; at < family->n_clusters * family->n_numbers; at++)
        if (sums->gaps[at] != 0)
            return true;
    return false;
}

/* From sums under standard normals: the means and variances of the cells that were seen. */
static void fit_seen_cells(const fc_family *family, const fc_expectation *sums,
                           const fc_components *model) {
    const int64_t d = family->n_numbers, k = family->n_clusters - family->has_background;
    for (int64_t c = 0; c < family->n_clusters; c++)
        for (int64_t i = 0; i < d; i++) {
            const double gaps = sums->gaps[c * d + i];
            const double seen = FC_MAX(sums->sizes[c] - gaps, LEAST_SPREAD);
            const double mean = model->means[c * d + i] = c < k ? sums->sums[c * d + i] / seen : 0;
            const double squares = *variance_at(family, sums->scatters, c, i) - gaps;
            const double spread = (squares - seen * (mean * mean) + 1) / (seen + 1);
            *variance_at(family, model->covariances, c, i) = FC_MAX(spread, LEAST_SPREAD);
        }
}

fc_status fc_start_fit(fc_run *run, const fc_mixture_rows *rows, bool keeps_prior, fc_fit *fit) {
    const fc_family *family = &fit->family;
    fc_components blank;
    fc_expectation sums;
    double *no_blur;
    int32_t *groups;
    FC_TRY(new_model(run, family, &blank));
    FC_TRY(new_sums(run, family, &sums));
    FC_NEW_ZEROED(run, no_blur, family->n_numbers);
    FC_NEW(run, groups, rows->n_rows);
    for (int64_t c = 0; c < family->n_clusters; c++)
        for (int64_t i = 0; i < family->n_numbers; i++)
            *variance_at(family, blank.covariances, c, i) = 1;
    const int32_t outside = family->has_background ? (int32_t)family->n_clusters - 1 : -1;
    for (int64_t row = 0; row < rows->n_rows; row++)
        groups[row] = fit->start[row] < 0 ? outside : fit->start[row];
    fc_mixture_rows grouped = *rows;
    grouped.groups = groups;
    grouped.span = 1;
    const fc_mixture model = fc_mixture_of(family, &blank, no_blur);
    fc_passes *passes;
    FC_TRY(fc_passes_open(run, &model, &grouped, &sums, &passes));
    FC_TRY(fc_passes_take(passes));
    if (has_gaps(family, &sums)) { /* which are now filled from their own cluster */
        fit_seen_cells(family, &sums, &blank);
        FC_TRY(fc_passes_take(passes));
    }
    fc_passes_close(passes);
    if (family->has_prior && !keeps_prior)
        FC_TRY(fc_choose_prior(run, family, &sums, &fit->prior));
    FC_TRY(fc_maximize(run, family, &blank, &sums, &fit->prior, &fit->model));
    FC_FREE_ALL(run, blank.log_shares, sums.sizes, sums.gaps, no_blur, groups);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_mixture_rows *rows;
    const fc_climb_limits *limits;
    fc_fit *fits;
    /* The last of those side by side pauses, so that the idle threads can share its passes. */
    _Atomic int64_t n_abreast; /* still to end; not positive while climbs take turns */
    fc_fit *paused;
    fc_climb paused_climb;
} climbing;

static void end_climb(const climbing *job, const fc_climb *climb, fc_fit *fit) {
    const fc_family *family = &fit->family;
    copy_model(family, &fit->model, &climb->models[climb->current]);
    for (int64_t row = 0; row < job->rows->n_rows && fit->labels && family->has_background; row++)
        fit->labels[row] = fit->labels[row] == family->n_clusters - 1 ? -1 : fit->labels[row];
    fit->prior = climb->prior;
    fit->score = climb->score;
    fit->n_steps = climb->n_steps;
    fit->has_settled = climb->gain < job->limits->tol;
    FC_FREE_ALL(job->run, climb->models[1].log_shares, climb->models[2].log_shares,
                climb->sums.sizes, climb->sums.gaps);
}

static fc_status climb_on(climbing *job, fc_climb climb, fc_fit *fit) {
    fc_mixture model = fc_mixture_of(&fit->family, climb.models, climb.prior.blur);
    fc_passes *passes;
    FC_TRY(fc_passes_open(job->run, &model, job->rows, &climb.sums, &passes));
    while (!climb.is_done && atomic_load(&job->n_abreast) != 1) {
        model = fc_mixture_of(&fit->family, &climb.models[climb.current], climb.prior.blur);
        FC_TRY(fc_passes_take(passes));
        FC_TRY(fc_climb_step(job->run, &climb));
    }
    fc_passes_close(passes);
    if (climb.is_done)
        end_climb(job, &climb, fit);
    else
        job->paused = fit, job->paused_climb = climb;
    atomic_fetch_sub(&job->n_abreast, 1);
    return FC_OK;
}

static fc_status climb_fit(void *context, int64_t number, int64_t end, int worker) {
    (void)end, (void)worker;
    climbing *job = context;
    fc_run *run = job->run;
    fc_fit *fit = job->fits + number;
    const fc_family *family = &fit->family;
    if (fit->start)
        FC_TRY(fc_start_fit(run, job->rows, false, fit));
    fc_climb climb = {*family, *job->limits, {fit->model}, .prior = fit->prior};
    FC_TRY(new_model(run, family, &climb.models[1]));
    FC_TRY(new_model(run, family, &climb.models[2]));
    FC_TRY(new_sums(run, family, &climb.sums));
    climb.sums.labels = fit->labels;
    return climb_on(job, climb, fit);
}

/* A generous figure for one climb: its models, the parts of its sums, and its scratch. */
static double bytes_of_climb(fc_family family, int64_t n_rows) {
    family.n_clusters = fc_round_up(family.n_clusters, FC_LINE);
    const int64_t n_copies = 10 + n_rows / FC_LEAST_PART_ROWS;
    return 8 * ((double)n_copies * (double)size_of_model(&family) + 2 * (double)n_rows + 0x1p15);
}

fc_status fc_climb_fits(fc_run *run, const fc_mixture_rows *rows, const fc_climb_limits *limits,
                        fc_fit *fits, int64_t count) {
    climbing job = {run, rows, limits, .fits = fits};
    double bytes = 0;
    for (int64_t number = 0; number < count; number++)
        bytes = FC_MAX(bytes, bytes_of_climb(fits[number].family, rows->n_rows));
    const int64_t at_once = FC_MIN(count, fc_workers(run));
    if (at_once > 1 && bytes * (double)at_once <= (double)fc_bytes_left(run)) {
        atomic_store(&job.n_abreast, count);
        FC_TRY(fc_parallel_for(run, count, 1, climb_fit, &job));
        return job.paused ? climb_on(&job, job.paused_climb, job.paused) : FC_OK;
    }
    for (int64_t number = 0; number < count; number++)
        FC_TRY(climb_fit(&job, number, number + 1, 0));
    return FC_OK;
}

/* Round, with half of each one's mean variance: under these, steps are like those of k-means. */
static void blunt(const fc_family *family, double *covariances, double *out) {
    const int64_t d = family->n_numbers;
    for (int64_t c = 0; c < family->n_clusters; c++) {
        double total = 0;
        for (int64_t i = 0; i < d; i++)
            total += *variance_at(family, covariances, c, i);
        for (int64_t i = 0; i < d; i++)
            *variance_at(family, out, c, i) = total / (double)d / 2;
    }
}

fc_status fc_fit_halves(fc_run *run, const fc_mixture_rows *rows, const double *first_weights,
                        fc_fit *halves, double *log_densities) {
    const fc_family *family = &halves->family;
    const int64_t n_cells = family->n_clusters * fc_covariance_size(family);
    fc_components models[2] = {halves->model};
    fc_expectation sums;
    double *round;
    FC_TRY(new_model(run, family, &models[1]));
    FC_TRY(new_sums(run, family, &sums));
    FC_NEW_ZEROED(run, round, n_cells);
    blunt(family, models[0].covariances, round);
    fc_mixture_rows seeded = *rows;
    seeded.weights = first_weights;
    seeded.groups = halves->start;
    seeded.span = 1;
    fc_mixture model = fc_mixture_of(family, models, halves->prior.blur);
    FC_TRY(fc_mixture_expect(run, &model, &seeded, &sums));
    fc_passes *passes;
    FC_TRY(fc_passes_open(run, &model, rows, &sums, &passes));
    for (int step = 0; step <= HALVING_STEPS; step++) {
        const fc_components *next = &models[(step + 1) % 2];
        FC_TRY(fc_maximize(run, family, &models[step % 2], &sums, &halves->prior, next));
        if (step < BLUNT_STEPS)
            copy(next->covariances, round, n_cells);
        model = fc_mixture_of(family, next, halves->prior.blur);
        if (step < HALVING_STEPS)
            FC_TRY(fc_passes_take(passes));
    }
    fc_passes_close(passes);
    FC_TRY(fc_mixture_expect(
        run, &model, rows,
        &(fc_expectation){.labels = halves->labels, .log_densities = log_densities}));
    FC_FREE_ALL(run, models[1].log_shares, sums.sizes, sums.gaps, round);
    return FC_OK;
}
