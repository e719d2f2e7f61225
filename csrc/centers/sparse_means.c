/* Means of sparse rows, each summed by one thread in the order of its rows.
 *
 * Digits can cancel only in a column that all of a cluster's rows store. So the anchor is the first
 * row in those columns, and 0 in the others. Cost: O(stored values + k d). */
#include "centers/sparse.h"

#include "base/grouping.h"

enum { AHEAD = 4, ROWS_PER_CHECK = 4096 };

typedef struct {
    fc_run *run;
    const fc_members *members;
    fc_centers *means;
    double *weights;
    uint8_t *changed; /* by cluster */
    int64_t *starts;
    int32_t *positions; /* by cluster, and all with weight */
} averaging;

/* Returns in how many of the row's columns the anchor isn't 0. */
FC_INLINE int64_t add_row(const fc_sparse *rows, int64_t row, double weight, const double *anchor,
                          double *sums) {
    int64_t n_anchored = 0;
    FC_FOR_EACH_STORED(at, rows, row) {
        const int32_t column = rows->indices[at];
        const double base = anchor ? anchor[column] : 0;
        sums[column] += weight * (fc_stored_value(rows, at) - base);
        n_anchored += base != 0;
    }
    return n_anchored;
}

/* In the columns that row `late` is the first to lack, the rows before it are summed from 0. */
static void drop_anchors(const fc_members *members, const int32_t *positions, int64_t late,
                         double *anchor, double *sums) {
    const fc_sparse *rows = &members->sparse;
    FC_FOR_EACH_STORED(at, rows, fc_member_row(members, positions[0])) {
        const int32_t column = rows->indices[at];
        if (anchor[column] == 0 || fc_stores(rows, fc_member_row(members, positions[late]), column))
            continue;
        anchor[column] = sums[column] = 0;
        for (const int32_t *position = positions; position < positions + late; position++) {
            const int64_t own = fc_find_column(rows, fc_member_row(members, *position), column);
            sums[column] += fc_member_weight(members, *position) * fc_stored_value(rows, own);
        }
    }
}

static fc_status average(void *context, int64_t label, int64_t end, int worker) {
    (void)end, (void)worker;
    const averaging *job = context;
    const fc_members *members = job->members;
    const fc_sparse rows = members->sparse;
    const int32_t *positions = job->positions + job->starts[label];
    const int64_t d = rows.n_columns, count = job->starts[label + 1] - job->starts[label];
    if (!count)
        job->weights[label] = 0;
    if (!count || !job->changed[label])
        return FC_OK;
    double *anchor = memset(job->means->anchors + label * d, 0, (size_t)d * sizeof *anchor);
    double *sums = memset(job->means->offsets + label * d, 0, (size_t)d * sizeof *sums);
    int64_t n_anchored = 0;
    FC_FOR_EACH_STORED(at, &rows, fc_member_row(members, positions[0])) {
        n_anchored += (anchor[rows.indices[at]] = fc_stored_value(&rows, at)) != 0;
    }
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = fc_member_row(members, positions[i]);
        const double weight = fc_member_weight(members, positions[i]);
        FC_PREFETCH(rows.indptr +
                    fc_member_row(members, positions[FC_MIN(i + 2 * AHEAD, count - 1)]));
        fc_prefetch_stored(&rows, fc_member_row(members, positions[FC_MIN(i + AHEAD, count - 1)]));
        const int64_t n_left = n_anchored ? add_row(&rows, row, weight, anchor, sums)
                                          : add_row(&rows, row, weight, NULL, sums);
        if (n_left < n_anchored)
            drop_anchors(members, positions, i, anchor, sums);
        n_anchored = n_left;
        total += weight;
        if (i % ROWS_PER_CHECK == ROWS_PER_CHECK - 1)
            FC_TRY(fc_check(job->run));
    }
    for (int64_t column = 0; column < d; column++)
        sums[column] /= total;
    job->weights[label] = total;
    return FC_OK;
}

fc_status fc_sparse_means(fc_run *run, const fc_members *members, const int32_t *labels,
                          int32_t *summed, fc_centers *means, double *weights) {
    const int64_t n = members->count, k = means->count;
    averaging job = {run, members, means, .weights = weights};
    int32_t *counted;
    uint8_t *changed; /* by label + 1 */
    FC_NEW(run, counted, n);
    FC_NEW_ZEROED(run, changed, k + 1);
    FC_NEW(run, job.starts, k + 1);
    for (int64_t i = 0; i < n; i++) {
        const int32_t before = summed ? summed[i] : -1;
        counted[i] = fc_member_weight(members, i) > 0 ? labels[i] : -1;
        if (counted[i] != before)
            changed[before + 1] = changed[counted[i] + 1] = true;
    }
    job.changed = changed + 1;
    FC_TRY(fc_group_by_row(run, counted, NULL, n, k, job.starts, &job.positions));
    FC_TRY(fc_parallel_for(run, k, 1, average, &job));
    if (summed)
        memcpy(summed, counted, (size_t)n * sizeof *summed);
    FC_FREE_ALL(run, counted, changed, job.starts, job.positions);
    return FC_OK;
}
