/* A small model is spread into a table and summed by vectors. A large one stays sparse, and a row
 * then costs the clusters that share its items. The choice depends on the model alone. */
#include "items/likelihood.h"

#include <math.h>

enum { TABLE_CELLS = 1 << 20, CELLS_PER_CHUNK = 1 << 18 };

typedef struct {
    fc_run *run;
    const fc_item_model *model;
    const fc_sets *sets;
    int32_t *labels;
    int64_t width;
    double *table;     /* NULL for a large model */
    double *handicaps; /* with the table, if the model has them */
    uint8_t *has;      /* with the table: whether the cluster has the item */
    double *scores;    /* by worker, then cluster; NaN between rows */
    int32_t *shared;   /* by worker: the clusters that have one of the row's items */
} assignment;

static int32_t likeliest_sharing(const assignment *job, int64_t row, int worker) {
    const fc_item_model *model = job->model;
    const fc_graph gains = model->gains;
    const int32_t *first = job->sets->indices + job->sets->indptr[row], *last = first;
    double *scores = job->scores + worker * job->width, weight = 0, highest = -INFINITY;
    int32_t *shared = job->shared + worker * job->width, n_shared = 0, winner = -1;
    const int32_t own = model->own ? model->own[row] : -1;
    for (; last < job->sets->indices + job->sets->indptr[row + 1] && *last < gains.n_rows; last++)
        for (int64_t at = gains.indptr[*last]; at < gains.indptr[*last + 1]; at++) {
            int32_t cluster = gains.indices[at];
            if (isnan(scores[cluster]))
                scores[shared[n_shared++] = cluster] = model->priors[cluster];
            scores[cluster] += model->weights[*last] * gains.data[at];
            if (cluster == own)
                scores[cluster] += model->weights[*last] * model->handicaps[at];
        }
    /* Neighbouring items of one column, such as all of a basket, pay its cost together. */
    for (const int32_t *item = first; item < last; item++) {
        int64_t column = model->column_of[*item];
        weight += gains.indptr[*item] < gains.indptr[*item + 1] ? model->weights[*item] : 0;
        if (item + 1 < last && model->column_of[item[1]] == column)
            continue;
        for (int32_t i = 0; i < n_shared; i++)
            scores[shared[i]] -= weight * model->costs[column * model->n_clusters + shared[i]];
        weight = 0;
    }
    for (int32_t i = 0; i < n_shared; i++) {
        double score = scores[shared[i]];
        score += model->jitter ? fc_jitter_of(model->jitter, job->sets->n_rows, row)[shared[i]] : 0;
        if (score > highest || (score == highest && shared[i] < winner)) {
            highest = score;
            winner = shared[i];
        }
        scores[shared[i]] = NAN;
    }
    return winner;
}

static bool shares_an_item(const assignment *job, int64_t row, int32_t cluster) {
    for (int64_t at = job->sets->indptr[row]; at < job->sets->indptr[row + 1]; at++) {
        int32_t item = job->sets->indices[at];
        if (item < job->model->gains.n_rows && job->has[item * job->width + cluster])
            return true;
    }
    return false;
}

static fc_status assign_rows(void *context, int64_t begin, int64_t end, int worker) {
    const assignment *job = context;
    if (job->table)
        FC_KERNEL(job->run->isa, fc_likeliest_by_table)(
            job->model, job->table, job->handicaps, job->width, job->sets, begin, end, job->labels);
    const int32_t background = job->model->n_clusters - job->model->has_background;
    for (int64_t row = begin; row < end; row++) {
        if (!job->table || !shares_an_item(job, row, job->labels[row]))
            job->labels[row] = likeliest_sharing(job, row, worker);
        job->labels[row] = job->labels[row] == background ? -1 : job->labels[row];
    }
    return FC_OK;
}

/* Each item's line, as for clusters that lack it, and then the priors. */
static void spread_costs(const assignment *job) {
    const fc_item_model *model = job->model;
    const int64_t k = model->n_clusters, width = job->width, *starts = model->gains.indptr;
    double *restrict line = job->table, *restrict costs = job->scores;
    for (int64_t item = 0, column = -1; item < model->gains.n_rows; item++, line += width) {
        if (column != model->column_of[item]) {
            column = model->column_of[item];
            for (int64_t c = 0; c < width; c++)
                costs[c] = c < k ? model->costs[column * k + c] : 0;
        }
        const double factor = -model->weights[item] * (starts[item] < starts[item + 1]);
        for (int64_t first = 0; first < width; first += 8)
            for (int c = 0; c < 8; c++)
                line[first + c] = factor * costs[first + c];
    }
    for (int64_t c = 0; c < width; c++)
        line[c] = c < k ? model->priors[c] : -INFINITY;
}

/* One loop over all entries: the end of each item's own can't be predicted. */
static fc_status spread_model(assignment *job) {
    const fc_item_model *model = job->model;
    const fc_graph gains = model->gains;
    const int64_t width = job->width, n_entries = gains.indptr[gains.n_rows];
    int32_t *begun; /* by entry: the item whose list starts there, or 0 */
    FC_NEW(job->run, job->table, (gains.n_rows + 1) * width);
    FC_NEW_ZEROED(job->run, job->has, gains.n_rows * width);
    if (model->own)
        FC_NEW_ZEROED(job->run, job->handicaps, gains.n_rows * width);
    FC_NEW_ZEROED(job->run, begun, n_entries + 1);
    spread_costs(job);
    for (int32_t item = 0; item < gains.n_rows; item++)
        begun[gains.indptr[item]] = item;
    const assignment to = *job;
    const double *weights = model->weights, *handicaps = model->handicaps;
    for (int64_t at = gains.indptr[0], item = 0; at < n_entries; at++) {
        item = FC_MAX(item, begun[at]);
        const int64_t cell = item * width + gains.indices[at];
        to.table[cell] += weights[item] * gains.data[at];
        to.has[cell] = 1;
        if (to.handicaps)
            to.handicaps[cell] = weights[item] * handicaps[at];
    }
    fc_free(job->run, begun);
    return FC_OK;
}

fc_status fc_likeliest(fc_run *run, const fc_item_model *model, const fc_sets *sets,
                       int32_t *labels) {
    const int64_t width = fc_round_up(FC_MAX(model->n_clusters, 1), 8), lines = fc_workers(run);
    assignment job = {.run = run, .model = model, .sets = sets, .labels = labels, .width = width};
    FC_NEW(run, job.scores, lines * width);
    FC_NEW(run, job.shared, lines * width);
    if (model->gains.n_rows * width <= TABLE_CELLS)
        FC_TRY(spread_model(&job));
    for (int64_t cell = 0; cell < lines * width; cell++)
        job.scores[cell] = NAN;
    int64_t length = sets->indptr[sets->n_rows] / FC_MAX(sets->n_rows, 1) + 1;
    FC_TRY(
        fc_parallel_for(run, sets->n_rows, CELLS_PER_CHUNK / (length * width), assign_rows, &job));
    FC_FREE_ALL(run, job.table, job.handicaps, job.has, job.scores, job.shared);
    return FC_OK;
}
