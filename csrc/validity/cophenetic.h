/* Cophenetic distances: the height at which two rows first share a cluster. */
#ifndef FC_COPHENETIC_H
#define FC_COPHENETIC_H

#include "validity/score_tile.h"

/* `linkage` is a checked matrix of n - 1 merges in SciPy's layout, and n is at least 2. `out` gets
 * the condensed upper triangle. */
fc_status fc_cophenetic_distances(fc_run *run, const double *linkage, int64_t n, double *out);

/* Pearson's correlation with the distances of the space, or NaN if either side is constant. */
fc_status fc_cophenetic_correlation(fc_run *run, const double *linkage, const fc_space *space,
                                    double *correlation);

/* The rest is shared with the kernel. */

/* The leaves from left to right. The merge that joins place p to p - 1 has heights[p], and its
 * rows end at ends[p]. */
typedef struct {
    int64_t n;
    int32_t *rows, *ends;
    double *heights;
} fc_leaves;

typedef struct {
    double sum, squares, products; /* of distance - shift, and of that times the height */
} fc_height_moments;

enum { FC_COPHENETIC_LINES = 128 };

FC_DECLARE_KERNEL(fc_status, fc_cophenetic_strip,
                  (fc_run * run, const fc_leaves *leaves, const fc_score_panel *panel, double shift,
                   int64_t top, int64_t bottom, int worker, fc_height_moments *moments));

#endif
