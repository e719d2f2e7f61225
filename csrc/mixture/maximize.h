/* The M step: the likeliest components for given sums, under a prior or none. */
#ifndef FC_MIXTURE_MAXIMIZE_H
#define FC_MIXTURE_MAXIMIZE_H

#include "mixture/expect.h"

#define FC_MOST_BACKGROUND 0.1  /* of the clustered rows */
#define FC_LEAST_VARIANCE 1e-12 /* of a scaled number, so that copies have a finite density */
#define FC_LEAST_SIZE 1e-300

typedef enum { FC_FULL, FC_TIED, FC_DIAGONAL, FC_SPHERICAL } fc_covariance;

/* The kind of mixture, and its shape. */
typedef struct {
    int64_t n_clusters, n_numbers, n_items;
    fc_covariance covariance;
    bool has_prior;
    bool has_background;      /* the last cluster, for rows that fit no other */
    const double *rounding;   /* by number: the variance that its cells were rounded by */
    const int32_t *column_of; /* by item: from 0, rising by 0 or 1 */
} fc_family;

/* As in fc_mixture. */
typedef struct {
    double *log_shares, *means, *covariances, *log_chances;
} fc_components;

/* What the clusters are drawn toward. While it stays the same, no step of EM loses. */
typedef struct {
    double rows;           /* each covariance starts with this many rows of the typical one */
    double *covariance;    /* only read if `rows` isn't 0 */
    double *blur;          /* as in fc_mixture */
    double *pseudo_counts; /* by item */
    double pseudo_size;
} fc_prior;

FC_INLINE bool fc_is_diagonal(const fc_family *family) {
    return family->covariance == FC_DIAGONAL || family->covariance == FC_SPHERICAL;
}
/* The cells of one covariance, and the distance between its variances. */
FC_INLINE int64_t fc_covariance_size(const fc_family *family) {
    return family->n_numbers * (fc_is_diagonal(family) ? 1 : family->n_numbers);
}
FC_INLINE int64_t fc_variance_stride(const fc_family *family) {
    return fc_is_diagonal(family) ? 1 : family->n_numbers + 1;
}

FC_INLINE fc_mixture fc_mixture_of(const fc_family *family, const fc_components *own,
                                   const double *blur) {
    return (fc_mixture){family->n_clusters,
                        family->n_numbers,
                        family->n_items,
                        fc_is_diagonal(family),
                        own->log_shares,
                        own->means,
                        own->covariances,
                        own->log_chances,
                        blur,
                        NULL};
}

/* How far a cluster's mean moves, and the scatter around the new one. */
void fc_recenter(const fc_family *family, const fc_expectation *sums, int64_t cluster,
                 double *shifts, double *scatter);

/* `old` is the model that the sums were taken under. */
fc_status fc_maximize(fc_run *run, const fc_family *family, const fc_components *old,
                      const fc_expectation *sums, const fc_prior *prior, const fc_components *out);

/* Past `to`, by this share of the way there from `from`. The correlations stay those of `to`. */
fc_status fc_carry_on(fc_run *run, const fc_family *family, const fc_components *from,
                      const fc_components *to, double share, const fc_components *out);

#endif
