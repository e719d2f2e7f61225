/* Lays out the trials of k-means++ for sparse_seeding.simd.c. Only the columns that a trial stores
 * get a line of values, so the table stays in the cache however wide the rows are. */
#include "centers/seeding.h"

#include "spaces/origin.h"

fc_status fc_sparse_trials_open(fc_run *run, fc_sparse_trials *trials, const fc_members *members) {
    *trials = (fc_sparse_trials){members, .space = fc_euclidean_sparse_space(members->sparse)};
    FC_NEW_ZEROED(run, trials->lines, members->sparse.n_columns);
    return fc_shift_to_own_origin(run, &trials->space, members->subset, members->count,
                                  &trials->shifted);
}

void fc_sparse_trials_close(fc_run *run, fc_sparse_trials *trials) {
    FC_FREE_ALL(run, trials->lines, trials->values);
    fc_shifted_free(run, &trials->shifted);
}

fc_status fc_sparse_trials_set(fc_run *run, fc_sparse_trials *trials, const int64_t *positions,
                               int count) {
    const fc_sparse *rows = fc_multiplied_rows(trials);
    int32_t n_lines = 1;
    for (int trial = 0; trial < trials->count; trial++)
        FC_FOR_EACH_STORED(at, rows, fc_multiplied_row(trials, trials->positions[trial])) {
            trials->lines[rows->indices[at]] = 0;
        }
    trials->count = count;
    for (int trial = 0; trial < count; trial++) {
        trials->positions[trial] = positions[trial];
        FC_FOR_EACH_STORED(at, rows, fc_multiplied_row(trials, positions[trial])) {
            if (!trials->lines[rows->indices[at]])
                trials->lines[rows->indices[at]] = n_lines++;
        }
    }
    fc_free(run, trials->values);
    /* A spare line, since a vector may start at any trial. */
    FC_NEW_ZEROED(run, trials->values, ((int64_t)n_lines + 1) * FC_MOST_TRIALS);
    for (int trial = 0; trial < count; trial++) {
        trials->squares[trial] = 0;
        FC_FOR_EACH_STORED(at, rows, fc_multiplied_row(trials, positions[trial])) {
            const double value = fc_stored_value(rows, at);
            trials->values[(int64_t)trials->lines[rows->indices[at]] * FC_MOST_TRIALS + trial] =
                value;
            trials->squares[trial] += value * value;
        }
    }
    return FC_OK;
}
