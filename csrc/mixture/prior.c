/* Covariances are drawn toward the pooled one, and chances toward the frequencies of all rows. A
 * column that says nothing about the clusters gets a strong prior, and fades. */
#include "mixture/prior.h"

#include <math.h>
#include <stdlib.h>

#include "mixture/arrays.h"

#define PRIOR_ROWS 20
#define BLUR 0.01      /* of a column's variance */
#define MOST_BLUR 0.05 /* of the variance within clusters, so that many tight ones stay apart */
#define SHARPEST 16    /* how many times less than the usual a column's own blur may be */
#define MOST_POOLED 3  /* times the median cluster's variance, lest a diffuse one set the prior */
#define NEGLIGIBLE_COUNT 1e-6

enum { N_STRENGTHS = 10, BATCH = 256, FEW_ENTRIES = 512 };

static double strength_at(int64_t rank) {
    double power = 1;
    while (rank--)
        power *= 3;
    return 0.3 * power;
}

typedef struct {
    fc_run *run;
    const fc_item_counts *counts;
    double *evidence; /* by strength, then column */
} evidence_job;

/* The log of Gamma(s f + count) / Gamma(s f), for up to a batch. NULL frequencies are 1. */
static void log_rises(fc_isa isa, double strength, const double *frequencies, const double *counts,
                      int64_t n, double *out) {
    double bases[BATCH];
    int n_bases = 0, base_of[BATCH];
    for (int64_t i = 0; i < n; i++) {
        const double base = frequencies ? strength * frequencies[i] : strength;
        if (!i || base != bases[n_bases - 1])
            bases[n_bases++] = base;
        base_of[i] = n_bases - 1;
        out[i] = base + counts[i];
    }
    FC_KERNEL(isa, fc_apply_span)(FC_LOG_GAMMA, bases, n_bases);
    FC_KERNEL(isa, fc_apply_span)(FC_LOG_GAMMA, out, n);
    for (int64_t i = 0; i < n; i++)
        out[i] -= bases[base_of[i]];
}

static fc_status weigh_strengths(void *context, int64_t begin, int64_t end, int worker) {
    const evidence_job *job = context;
    const fc_item_counts *of = job->counts;
    const fc_isa isa = job->run->isa;
    const int64_t n_totals = of->n_columns * of->n_clusters;
    double rises[BATCH];
    (void)worker;
    for (int64_t rank = begin; rank < end; rank++) {
        double *evidence = job->evidence + rank * of->n_columns;
        for (int64_t at = 0; at < of->n_entries; at += BATCH) {
            const int64_t n = FC_MIN(BATCH, of->n_entries - at);
            log_rises(isa, strength_at(rank), of->frequencies + at, of->counts + at, n, rises);
            for (int64_t i = 0; i < n;) { /* a column's sum stays in a register */
                const int64_t column = of->columns[at + i];
                double sum = evidence[column];
                while (i < n && of->columns[at + i] == column)
                    sum += rises[i++];
                evidence[column] = sum;
            }
            FC_TRY(fc_check(job->run));
        }
        for (int64_t at = 0; at < n_totals; at += BATCH) {
            const int64_t n = FC_MIN(BATCH, n_totals - at);
            log_rises(isa, strength_at(rank), NULL, of->totals + at, n, rises);
            for (int64_t i = 0; i < n; i++)
                evidence[(at + i) / of->n_clusters] -= rises[i];
            FC_TRY(fc_check(job->run));
        }
    }
    return FC_OK;
}

fc_status fc_choose_strengths(fc_run *run, const fc_item_counts *counts, double *strengths) {
    const int64_t n_columns = counts->n_columns;
    evidence_job job = {run, counts, NULL};
    FC_NEW_ZEROED(run, job.evidence, N_STRENGTHS * n_columns);
    const int64_t grain = counts->n_entries < FEW_ENTRIES ? N_STRENGTHS : 1;
    FC_TRY(fc_parallel_for(run, N_STRENGTHS, grain, weigh_strengths, &job));
    for (int64_t column = 0; column < n_columns; column++) {
        const double *evidence = job.evidence + column;
        int64_t best = 0;
        for (int64_t rank = 1; rank < N_STRENGTHS; rank++)
            best = evidence[rank * n_columns] > evidence[best * n_columns] ? rank : best;
        strengths[column] = strength_at(best);
    }
    fc_free(run, job.evidence);
    return FC_OK;
}

static fc_status choose_pseudo_counts(fc_run *run, const fc_family *family, const double *counts,
                                      double *out) {
    const int64_t n_items = family->n_items, width = family->n_clusters;
    const int64_t k = width - family->has_background,
                  n_columns = family->column_of[n_items - 1] + 1;
    double *entries, *frequencies, *totals, *by_column;
    int64_t *columns, n = 0;
    FC_NEW(run, entries, n_items * k);
    FC_NEW(run, frequencies, n_items * k);
    FC_NEW(run, columns, n_items * k);
    FC_NEW_ZEROED(run, totals, n_columns * k);
    FC_NEW_ZEROED(run, by_column, n_columns);
    for (int64_t item = 0; item < n_items; item++) {
        out[item] = 0;
        for (int64_t c = 0; c < width; c++)
            out[item] += counts[item * width + c];
        by_column[family->column_of[item]] += out[item];
    }
    for (int64_t item = 0; item < n_items; item++) {
        const int64_t column = family->column_of[item];
        out[item] /= by_column[column] > 0 ? by_column[column] : 1;
        for (int64_t c = 0; c < k; c++) {
            totals[column * k + c] += entries[n] = counts[item * width + c];
            frequencies[n] = out[item];
            columns[n] = column;
            n += entries[n] > NEGLIGIBLE_COUNT;
        }
        if (item % BATCH == BATCH - 1)
            FC_TRY(fc_check(run));
    }
    const fc_item_counts listed = {n, n_columns, k, entries, frequencies, columns, totals};
    FC_TRY(fc_choose_strengths(run, &listed, by_column));
    for (int64_t item = 0; item < n_items; item++)
        out[item] = by_column[family->column_of[item]] * out[item] + NEGLIGIBLE_COUNT;
    FC_FREE_ALL(run, entries, frequencies, columns, totals, by_column);
    return FC_OK;
}

typedef struct {
    double variance, size;
} spread;

static int compare_spreads(const void *first, const void *second) {
    const spread *a = first, *b = second;
    if (a->variance != b->variance)
        return a->variance < b->variance ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

static double median_variance(spread *spreads, int64_t k, double total) {
    qsort(spreads, (size_t)k, sizeof *spreads, compare_spreads);
    int64_t middle = 0;
    for (double passed = spreads[0].size; 2 * passed < total && middle < k - 1;)
        passed += spreads[++middle].size;
    return spreads[middle].variance;
}

static fc_status pool_covariances(fc_run *run, const fc_family *family, const fc_expectation *sums,
                                  double *pooled) {
    const int64_t k = family->n_clusters - family->has_background, d = family->n_numbers;
    const int64_t size = fc_covariance_size(family), stride = fc_variance_stride(family);
    double *scatter, *by_number, total = 0;
    spread *spreads;
    FC_NEW(run, scatter, size);
    FC_NEW(run, by_number, d);
    FC_NEW(run, spreads, d * k);
    for (int64_t c = 0; c < k; c++) {
        const double own = sums->sizes[c];
        fc_recenter(family, sums, c, by_number, scatter);
        for (int64_t cell = 0; cell < size; cell++)
            pooled[cell] = c ? pooled[cell] + scatter[cell] : scatter[cell];
        for (int64_t i = 0; i < d; i++)
            spreads[i * k + c] = (spread){scatter[i * stride] / FC_MAX(own, FC_LEAST_SIZE), own};
        total += own;
    }
    for (int64_t cell = 0; cell < size; cell++)
        pooled[cell] /= FC_MAX(total, FC_LEAST_SIZE);
    double *kept = by_number;
    for (int64_t i = 0; i < d; i++) {
        const double median = median_variance(spreads + i * k, k, total);
        const double most = MOST_POOLED * FC_MAX(median, 0), variance = fabs(pooled[i * stride]);
        kept[i] = FC_MIN(most, variance) / FC_MAX(variance, FC_LEAST_SIZE);
    }
    for (int64_t i = 0; i < d; i++) {
        pooled[i * stride] *= kept[i];
        for (int64_t j = 0; j < d && !fc_is_diagonal(family); j++)
            pooled[i * d + j] *=
                i == j ? 1 : sqrt(kept[i] * kept[j]) / 2; /* half the correlation */
    }
    FC_FREE_ALL(run, scatter, by_number, spreads);
    return FC_OK;
}

static void choose_blur(const fc_family *family, const fc_prior *prior) {
    const int64_t d = family->n_numbers, stride = fc_variance_stride(family);
    double total = 0;
    for (int64_t i = 0; i < d; i++)
        total += prior->covariance[i * stride];
    const double usual = FC_MIN(BLUR, MOST_BLUR * (total / (double)d));
    for (int64_t i = 0; i < d; i++) {
        const double own = FC_MAX(MOST_BLUR * prior->covariance[i * stride], usual / SHARPEST);
        prior->blur[i] = FC_MAX(family->rounding[i], FC_MIN(own, usual) + FC_LEAST_VARIANCE);
        prior->covariance[i * stride] += prior->blur[i];
    }
}

fc_status fc_choose_prior(fc_run *run, const fc_family *family, const fc_expectation *sums,
                          fc_prior *prior) {
    prior->rows = PRIOR_ROWS;
    prior->pseudo_size = 1;
    if (family->n_numbers) {
        FC_TRY(pool_covariances(run, family, sums, prior->covariance));
        choose_blur(family, prior);
    }
    if (!family->n_items)
        return FC_OK;
    return choose_pseudo_counts(run, family, sums->counts, prior->pseudo_counts);
}
