/* Lays out the trials of k-means++ for sparse_seeding.simd.c. Only the columns that a trial stores
 * get a line of values, so the table stays in the cache however wide the rows are. */
#include "centers/seeding.h"

fc_status fc_sparse_trials_open(fc_run *run, fc_sparse_trials *trials, const fc_members *members) {
    *trials = (fc_sparse_trials){members, .space = fc_euclidean_sparse_space(members->sparse)};
    FC_NEW_ZEROED(run, trials->lines, members->sparse.n_columns);
    return fc_origin_choose(run, &trials->space, members->subset, members->count, &trials->origin);
}

void fc_sparse_trials_close(fc_run *run, fc_sparse_trials *trials) {
    FC_FREE_ALL(run, trials->lines, trials->values);
    fc_origin_free(run, &trials->origin);
}

fc_status fc_sparse_trials_set(fc_run *run, fc_sparse_trials *trials, const int64_t *positions,
                               int count) {
    int32_t n_lines = 1;
    for (int trial = 0; trial < trials->count; trial++)
        FC_FOR_EACH_SHIFTED(x, trials->origin,
                            fc_member_cursor(trials->members, trials->positions[trial])) {
            trials->lines[x.column] = 0;
        }
    trials->count = count;
    for (int trial = 0; trial < count; trial++) {
        trials->positions[trial] = positions[trial];
        FC_FOR_EACH_SHIFTED(x, trials->origin,
                            fc_member_cursor(trials->members, positions[trial])) {
            if (!trials->lines[x.column])
                trials->lines[x.column] = n_lines++;
        }
    }
    fc_free(run, trials->values);
    /* A spare line, since a vector may start at any trial. */
    FC_NEW_ZEROED(run, trials->values, ((int64_t)n_lines + 1) * FC_MOST_TRIALS);
    for (int trial = 0; trial < count; trial++) {
        trials->squares[trial] = 0;
        FC_FOR_EACH_SHIFTED(x, trials->origin,
                            fc_member_cursor(trials->members, positions[trial])) {
            trials->values[(int64_t)trials->lines[x.column] * FC_MOST_TRIALS + trial] = x.value;
            trials->squares[trial] += x.value * x.value;
        }
    }
    return FC_OK;
}
