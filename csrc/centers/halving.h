/* A good cut of one cluster in two, under squared errors. */
#ifndef FC_CENTERS_HALVING_H
#define FC_CENTERS_HALVING_H

#include <math.h>

#include "base/run.h"
#include "centers/model.h"

#define FC_HALVING_ROWS 512 /* the usual sample */

/* From the cluster's `mean`: the rough means of two halves, and about what they take off its error.
 * Where no cut is found, both are the mean and the gain is 0. */
fc_status fc_halve(fc_run *run, const fc_members *members, const fc_centers *mean,
                   uint64_t random_seed, int64_t most_rows, int n_passes, fc_centers *pair,
                   double *gain);
/* The better of two, which are made side by side. */
fc_status fc_halve_twice(fc_run *run, const fc_members *members, const fc_centers *mean,
                         uint64_t random_seed, int64_t most_rows, int n_passes, fc_centers *pair,
                         double *gain);

/* The rest is shared with halving.simd.c and halving_sample.simd.c. */

#define FC_CUTS 8
#define FC_CUT_BLOCK 4 /* dense rows */

typedef struct {
    int64_t begin, end;                 /* its values */
    double weight;                      /* all add up to 1 */
    double square;                      /* from the sample's mean */
    double along;                       /* its product with that mean, less the mean's own */
    unsigned sides;                     /* a bit for each cut: whether it is in the first half */
    float with_later[FC_CUT_BLOCK - 1]; /* its products with rows 1, 2, ... of its block */
} fc_sampled_row;

/* Rows in float32, moved near the origin and scaled. Dense ones have their mean at the origin, and
 * are filled up with a zero to an even length. */
typedef struct {
    fc_run *run;
    int64_t count, n_columns;
    fc_sampled_row *rows;
    float *values, *mean;
    double of_mean;     /* its square, if the rows are sparse */
    int32_t *columns;   /* of the values; NULL if they are dense */
    float *sums, *axes; /* see fc_cut_cell; zeros at first */
    double weights[2][FC_CUTS];
    double squares[FC_CUTS]; /* of the first half's sum about the mean */
} fc_cuts;

/* Whether the run has failed, which is asked once in many values: here, of these rows. */
FC_INLINE bool fc_cuts_must_stop(const fc_cuts *cuts, int64_t first, int count) {
    return (cuts->rows[first].begin ^ cuts->rows[first + count - 1].end) >> 18 &&
           fc_check(cuts->run) != FC_OK;
}

/* Dense columns go in twos, so that one line of a table fills the widest vector. */
FC_INLINE int64_t fc_cut_cell(const fc_cuts *cuts, int64_t column, int cut) {
    return cuts->columns ? column * FC_CUTS + cut
                         : (column - column % 2) * FC_CUTS + 2 * cut + column % 2;
}

/* The power of two that brings this size near 1. */
FC_INLINE double fc_unit_scale(double reach) {
    return reach > 0 ? ldexp(1, -FC_MAX(ilogb(reach), -1000)) : 1;
}

/* Fills in the values of dense rows, less `mean`, and their own mean. Returns their scale. */
FC_DECLARE_KERNEL(double, fc_pack_sample,
                  (fc_cuts * cuts, const fc_members *members, const int32_t *positions,
                   const fc_centers *mean));
/* Fills in the rows' squares, and the mean of sparse ones. */
FC_DECLARE_KERNEL(void, fc_center_sample, (fc_cuts * cuts));
/* Each cut starts halfway between its two seeds. `sums` ends as those of its first half. */
FC_DECLARE_KERNEL(void, fc_improve_cuts, (fc_cuts * cuts, int32_t seeds[2][FC_CUTS], int n_passes));

#endif
