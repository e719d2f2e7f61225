/* Lays out the trials of k-means++ for sparse_seeding.simd.c. Only the columns that a trial stores
 * get a line of values, so the table stays in the cache however wide the rows are. */
#include "centers/seeding.h"

fc_status fc_sparse_trials_open(fc_run *run, fc_sparse_trials *trials, const fc_sparse *rows) {
    *trials = (fc_sparse_trials){
        .space = {fc_sparse_metric_named("euclidean"), rows->n_rows, .sparse = *rows}};
    FC_NEW_ZEROED(run, trials->lines, rows->n_columns);
    return FC_OK;
}

fc_status fc_sparse_trials_set(fc_run *run, fc_sparse_trials *trials, const int64_t *chosen,
                               int count) {
    const fc_sparse *rows = &trials->space.sparse;
    int32_t n_lines = 1;
    for (int trial = 0; trial < trials->count; trial++)
        FC_FOR_EACH_STORED(at, rows, trials->rows[trial]) { trials->lines[rows->indices[at]] = 0; }
    trials->count = count;
    for (int trial = 0; trial < count; trial++) {
        trials->rows[trial] = chosen[trial];
        FC_FOR_EACH_STORED(at, rows, chosen[trial]) {
            if (!trials->lines[rows->indices[at]])
                trials->lines[rows->indices[at]] = n_lines++;
        }
    }
    fc_free(run, trials->values);
    /* A spare line, since a vector may start at any trial. */
    FC_NEW_ZEROED(run, trials->values, ((int64_t)n_lines + 1) * FC_MOST_TRIALS);
    for (int trial = 0; trial < count; trial++) {
        trials->squares[trial] = 0;
        FC_FOR_EACH_STORED(at, rows, chosen[trial]) {
            const double value = fc_stored_value(rows, at);
            trials->values[(int64_t)trials->lines[rows->indices[at]] * FC_MOST_TRIALS + trial] =
                value;
            trials->squares[trial] += value * value;
        }
    }
    return FC_OK;
}
