/* One pass of EM for a mixture of Gaussians over numbers and of latent classes over items. */
#ifndef FC_MIXTURE_EXPECT_H
#define FC_MIXTURE_EXPECT_H

#include "base/run.h"

typedef struct {
    int64_t n_clusters, n_numbers, n_items;
    bool is_diagonal;
    const double *log_shares;  /* by cluster */
    const double *means;       /* by cluster, then number */
    const double *covariances; /* by cluster: a matrix, or its diagonal, which is positive */
    const double *log_chances; /* by item, then cluster */
    /* By number: a cell is scored by its mean log-density under noise of this variance. */
    const double *blur;
    double *prepared; /* NULL, or from fc_mixture_prepare. Passes only read it */
} fc_mixture;

typedef struct {
    int64_t n_rows;
    const double *numbers; /* by row, then number; NaN is a gap */
    const int64_t *indptr; /* each row's items; NULL without any */
    const int32_t *items;
    const double *weights; /* or NULL */
    /* NULL, or by row: it may only belong to the `span` clusters from group * span. A row of group
     * -1 counts for nothing. */
    const int32_t *groups;
    int32_t span;
    bool is_complete; /* the numbers are known to have no gaps */
} fc_mixture_rows;

/* The sums are over rows, each times its weight and its probability in the cluster. A row's
 * deviation is from the model's mean, with each gap at its expected value given the other cells. */
typedef struct {
    double log_likelihood; /* NaN if groups leave rows no choice, and no densities are wanted */
    double *sizes;         /* by cluster; NULL if no sums are wanted */
    double *gaps;          /* as the means: 1 for each gap */
    double *sums;          /* as the means: deviations */
    double *scatters;      /* as the covariances: expected products of deviations */
    double *counts;        /* as the chances */
    /* By row, and each may be NULL. */
    int32_t *labels;
    double *log_densities, *probabilities;
} fc_expectation;

/* Factorises the covariances once for any number of passes, at k d^3. */
fc_status fc_mixture_prepare(fc_run *run, fc_mixture *model);
fc_status fc_mixture_expect(fc_run *run, const fc_mixture *model, const fc_mixture_rows *rows,
                            fc_expectation *out);

/* Several passes over the same rows. Between them the arrays of `model` may change, but not its
 * shape. All three arguments must outlive the passes. */
typedef struct fc_passes fc_passes;
fc_status fc_passes_open(fc_run *run, const fc_mixture *model, const fc_mixture_rows *rows,
                         fc_expectation *out, fc_passes **passes);
fc_status fc_passes_take(fc_passes *passes);
void fc_passes_close(fc_passes *passes);

#endif
