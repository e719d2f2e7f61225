/* The distances of all pairs, as a matrix. */
#ifndef FC_SPACE_MATRIX_H
#define FC_SPACE_MATRIX_H

#include "base/run.h"
#include "spaces/space.h"

/* a->n_rows by b->n_rows, in parallel, with the bits of fc_distance. */
fc_status fc_all_distances(fc_run *run, const fc_space *a, const fc_space *b, double *out);

/* A space that looks its distances up in a square matrix. */
FC_INLINE fc_space fc_matrix_space(const double *values, int64_t n) {
    return (fc_space){fc_metric_named("precomputed"), n, .points = {values, n, n, FC_FLOAT64},
                      .n_lines = n};
}

#endif
