/* The steps of k-means++ for sparse rows. One pass multiplies a row by all the trials, in float64
 * and in column order. Where the expansion would lose digits, the two rows are merged instead. */
#include "centers/seeding.h"

#include "simd/vec.h"
#include "spaces/space.h"

#define CANCELLED 0x1p-10

/* The errors of one row against the trials [first, first + count). Lanes hold trials. */
FC_INLINE void measure_from(fc_origin origin, int n_vectors, const fc_seeding *state,
                            int64_t position, int first, int count, double *errors) {
    const fc_sparse_trials *trials = &state->sparse;
    double square = 0;
    vd dots[FC_MOST_TRIALS / VD_LANES];
    FC_UNROLL for (int v = 0; v < n_vectors; v++) dots[v] = vd_zero();
    FC_FOR_EACH_SHIFTED(x, origin, fc_member_cursor(trials->members, position)) {
        const double *cells = trials->values + (int64_t)trials->lines[x.column] * FC_MOST_TRIALS;
        square += x.value * x.value;
        FC_UNROLL for (int v = 0; v < n_vectors; v++) dots[v] =
            vd_add(dots[v], vd_mul(vd_set(x.value), vd_load(cells + first + v * VD_LANES)));
    }
    FC_UNROLL for (int v = 0; v < n_vectors; v++) vd_store(errors + v * VD_LANES, dots[v]);
    for (int i = 0; i < count; i++) {
        const double squares = square + trials->squares[first + i];
        errors[i] = squares - 2 * errors[i];
        if (errors[i] < CANCELLED * squares)
            errors[i] = fc_reduced_distance(
                &trials->space, fc_member_row(state->members, position), &trials->space,
                fc_member_row(state->members, trials->positions[first + i]));
    }
}

FC_INLINE void measure_row(int n_vectors, const fc_seeding *state, int64_t position, int first,
                           int count, double *errors) {
    if (state->sparse.origin.count)
        measure_from(state->sparse.origin, n_vectors, state, position, first, count, errors);
    else
        measure_from(FC_NO_ORIGIN, n_vectors, state, position, first, count, errors);
}

void FC_SIMD(fc_measure_sparse_gains)(const fc_seeding *state, int64_t block, int worker) {
    (void)worker;
    const int64_t end = FC_MIN((block + 1) * FC_SEEDING_BLOCK, state->members->count);
    double gains[FC_MOST_TRIALS] = {0}, errors[FC_MOST_TRIALS];
    for (int64_t i = block * FC_SEEDING_BLOCK; i < end; i++) {
        if (state->n_trials <= 8)
            measure_row(8 / VD_LANES, state, i, 0, state->n_trials, errors);
        else
            measure_row(FC_MOST_TRIALS / VD_LANES, state, i, 0, state->n_trials, errors);
        for (int trial = 0; trial < state->n_trials; trial++)
            gains[trial] +=
                fc_member_weight(state->members, i) * FC_MAX(state->errors[i] - errors[trial], 0);
    }
    memcpy(state->blocks[block].gains, gains, sizeof gains);
}

void FC_SIMD(fc_accept_sparse_winner)(const fc_seeding *state, int64_t block, int worker) {
    (void)worker;
    const int64_t end = FC_MIN((block + 1) * FC_SEEDING_BLOCK, state->members->count);
    double errors[VD_LANES];
    for (int64_t i = block * FC_SEEDING_BLOCK; i < end; i++) {
        measure_row(1, state, i, state->winner, 1, errors);
        state->errors[i] = FC_MIN(state->errors[i], errors[0]);
    }
}
