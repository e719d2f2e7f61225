/* A step costs the size of the model, whatever the number of rows. */
#include "mixture/maximize.h"

#include <string.h>

#include "mixture/arrays.h"

#define BACKGROUND_VARIANCE 2.0 /* at least */

void fc_recenter(const fc_family *family, const fc_expectation *sums, int64_t cluster,
                 double *shifts, double *scatter) {
    const int64_t d = family->n_numbers;
    const double size = sums->sizes[cluster], *deviations = sums->sums + cluster * d;
    const double *around_old = sums->scatters + cluster * fc_covariance_size(family);
    for (int64_t i = 0; i < d; i++)
        shifts[i] = deviations[i] / FC_MAX(size, FC_LEAST_SIZE);
    if (fc_is_diagonal(family))
        for (int64_t i = 0; i < d; i++)
            scatter[i] = around_old[i] - shifts[i] * deviations[i];
    else
        for (int64_t i = 0; i < d; i++)
            for (int64_t j = 0; j < d; j++)
                scatter[i * d + j] = around_old[i * d + j] - size * (shifts[i] * shifts[j]);
}

static double total_of(const double *values, int64_t count, int64_t stride) {
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += values[i * stride];
    return total;
}

static void divide(double *values, int64_t count, int64_t stride, double divisor) {
    for (int64_t i = 0; i < count; i++)
        values[i * stride] /= FC_MAX(divisor, FC_LEAST_SIZE);
}

/* Turns sizes into the logs of shares, and counts into those of chances. */
static fc_status normalise(fc_run *run, const fc_family *family, const fc_components *model) {
    const int64_t k = family->n_clusters;
    divide(model->log_shares, k, 1, total_of(model->log_shares, k, 1));
    for (int64_t begin = 0, end = 0; begin < family->n_items; begin = end) {
        while (end < family->n_items && family->column_of[end] == family->column_of[begin])
            end++;
        double *counts = model->log_chances + begin * k;
        for (int64_t c = 0; c < k; c++)
            divide(counts + c, end - begin, k, total_of(counts + c, end - begin, k));
        FC_TRY(fc_check(run));
    }
    FC_TRY(fc_apply(run, FC_LOG, model->log_shares, k));
    return fc_apply(run, FC_LOG, model->log_chances, family->n_items * k);
}

/* Turns the clusters' scatters into covariances of the family's kind. */
static void constrain(const fc_family *family, const double *sizes, double prior_rows,
                      double *covariances) {
    const int64_t d = family->n_numbers, size = fc_covariance_size(family);
    const int64_t k = family->n_clusters - family->has_background;
    const int64_t stride = fc_variance_stride(family);
    const bool is_tied = family->covariance == FC_TIED;
    for (int64_t cell = 0; cell < size && is_tied; cell++)
        covariances[cell] = total_of(covariances + cell, k, size);
    for (int64_t c = 0; c < k; c++) {
        double *own = covariances + c * size;
        if (is_tied && c) {
            memcpy(own, covariances, (size_t)size * sizeof *own);
            continue;
        }
        if (family->covariance == FC_SPHERICAL && d) {
            const double mean = total_of(own, d, 1) / (double)d;
            for (int64_t i = 0; i < d; i++)
                own[i] = mean;
        }
        const int64_t n_pooled = is_tied ? k : 1;
        divide(own, size, 1, total_of(sizes + c, n_pooled, 1) + (double)n_pooled * prior_rows);
        for (int64_t i = 0; i < d; i++)
            own[i * stride] = FC_MAX(own[i * stride], FC_LEAST_VARIANCE);
    }
}

/* Wide and round, with the frequencies of all rows. The model still holds sizes and counts. */
static void set_background(const fc_family *family, const fc_expectation *sums,
                           const fc_prior *prior, const fc_components *model) {
    const int64_t last = family->n_clusters - 1, d = family->n_numbers;
    const int64_t size = fc_covariance_size(family), stride = fc_variance_stride(family);
    const double squares = total_of(sums->scatters + last * size, d, stride) / (double)FC_MAX(d, 1);
    double *sizes = model->log_shares, *covariance = model->covariances + last * size;
    for (int64_t cell = 0; cell < size; cell++)
        covariance[cell] = 0;
    for (int64_t i = 0; i < d; i++) {
        model->means[last * d + i] = 0;
        covariance[i * stride] = FC_MAX(squares / sizes[last], BACKGROUND_VARIANCE);
    }
    for (int64_t item = 0; item < family->n_items; item++)
        model->log_chances[item * family->n_clusters + last] = prior->pseudo_counts[item];
    const double most = FC_MOST_BACKGROUND * total_of(sizes, last, 1);
    sizes[last] = FC_MIN(sizes[last], most);
}

fc_status fc_maximize(fc_run *run, const fc_family *family, const fc_components *old,
                      const fc_expectation *sums, const fc_prior *prior, const fc_components *out) {
    const int64_t k = family->n_clusters, d = family->n_numbers;
    const int64_t size = fc_covariance_size(family), stride = fc_variance_stride(family);
    for (int64_t c = 0; c < k; c++) {
        double *means = out->means + c * d, *scatter = out->covariances + c * size;
        fc_recenter(family, sums, c, means, scatter);
        for (int64_t i = 0; i < d; i++) {
            means[i] += old->means[c * d + i];
            scatter[i * stride] += prior->blur[i] * (sums->sizes[c] - sums->gaps[c * d + i]);
        }
        for (int64_t cell = 0; cell < size && prior->rows > 0; cell++)
            scatter[cell] += prior->rows * prior->covariance[cell];
        out->log_shares[c] = sums->sizes[c] + prior->pseudo_size;
    }
    for (int64_t item = 0; item < family->n_items; item++)
        for (int64_t at = item * k; at < (item + 1) * k; at++)
            out->log_chances[at] = sums->counts[at] + prior->pseudo_counts[item];
    constrain(family, sums->sizes, prior->rows, out->covariances);
    if (family->has_background)
        set_background(family, sums, prior, out);
    return normalise(run, family, out);
}

/* So that no figure grows or shrinks more than e-fold. */
static double bounded(double log_ratio) { return FC_MAX(FC_MIN(log_ratio, 1), -1); }

static fc_status carry_logs(fc_run *run, const double *from, const double *to, int64_t count,
                            double share, double *odds) {
    for (int64_t i = 0; i < count; i++)
        odds[i] = to[i] + share * bounded(to[i] - from[i]);
    return fc_apply(run, FC_EXP, odds, count);
}

fc_status fc_carry_on(fc_run *run, const fc_family *family, const fc_components *from,
                      const fc_components *to, double share, const fc_components *out) {
    const int64_t k = family->n_clusters, d = family->n_numbers;
    const int64_t size = fc_covariance_size(family), stride = fc_variance_stride(family);
    double *factors = out->means; /* of the standard deviations, until the means are due */
    for (int64_t c = 0; c < k; c++)
        for (int64_t i = 0, at = c * size; i < d; i++, at += stride)
            factors[c * d + i] = to->covariances[at] / from->covariances[at];
    FC_TRY(fc_apply(run, FC_LOG, factors, k * d));
    for (int64_t i = 0; i < k * d; i++)
        factors[i] = share / 2 * bounded(factors[i]);
    FC_TRY(fc_apply(run, FC_EXP, factors, k * d));
    for (int64_t i = 0; i < k * d; i++) {
        const int64_t width = size / d;
        const double *others = fc_is_diagonal(family) ? factors + i : factors + i / d * d;
        for (int64_t j = 0; j < width; j++)
            out->covariances[i * width + j] =
                to->covariances[i * width + j] * (factors[i] * others[j]);
    }
    for (int64_t i = 0; i < k * d; i++)
        out->means[i] = to->means[i] + share * (to->means[i] - from->means[i]);
    FC_TRY(carry_logs(run, from->log_shares, to->log_shares, k, share, out->log_shares));
    FC_TRY(carry_logs(run, from->log_chances, to->log_chances, family->n_items * k, share,
                      out->log_chances));
    return normalise(run, family, out);
}
