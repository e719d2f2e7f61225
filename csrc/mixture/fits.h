/* Whole fits to rows in memory, from a partition or a model: what the search is made of. */
#ifndef FC_MIXTURE_FITS_H
#define FC_MIXTURE_FITS_H

#include "mixture/climb.h"

/* The arrays are the caller's. */
typedef struct {
    fc_family family;
    fc_components model;
    fc_prior prior;
    const int32_t *start; /* NULL, or the labels to start from; -1 is the background */
    int32_t *labels;      /* NULL, or the result's, likewise */
    double score;         /* as in fc_climb */
    int64_t n_steps;
    bool has_settled;
} fc_fit;

/* The model of the fit's `start`. Its prior is chosen too, unless `keeps_prior`. */
fc_status fc_start_fit(fc_run *run, const fc_mixture_rows *rows, bool keeps_prior, fc_fit *fit);

/* Climbs from each fit's `start`, or else from its model. Several fits run side by side if the
 * budget has room, each with the bits that it would have alone. */
fc_status fc_climb_fits(fc_run *run, const fc_mixture_rows *rows, const fc_climb_limits *limits,
                        fc_fit *fits, int64_t count);

/* Fits two halves to each group of `rows`, from a model in which they are copies of the whole. In
 * the first step a row is in half `start`, with its weight in `first_weights`. The halves then
 * label the rows, and give them `log_densities`. */
fc_status fc_fit_halves(fc_run *run, const fc_mixture_rows *rows, const double *first_weights,
                        fc_fit *halves, double *log_densities);

#endif
