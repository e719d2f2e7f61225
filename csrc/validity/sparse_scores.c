/* Squared distances as |x|^2 + |y|^2 - 2 x.y, with the products from an inverted index of a block
 * of places, so that a pair costs only the columns that it shares.
 *
 * With at most m values in a row, that errs by under 2 (m + 4) u (|x|^2 + |y|^2), for the unit
 * roundoff u. Where this could exceed the tolerance, the pair is measured by differences. */
#include "validity/sparse_scores.h"

#include "spaces/merge.h"

#define TOLERANCE 1e-9
#define LEAST_SQUARE 1e-290 /* below this, products may underflow */

#define FOR_EACH_VALUE(c, panel, place) \
    for (fc_cursor c = fc_cursor_of((panel)->space, (panel)->rows[place]); c.at < c.end; c.at++)

FC_INLINE int64_t bucket_of(const fc_sparse_scores *scores, int32_t column) {
    return (uint32_t)column * 0x9E3779B1u >> (32 - scores->n_bits);
}

FC_INLINE int64_t n_starts(const fc_sparse_scores *scores) { return (1 << scores->n_bits) + 2; }

static int64_t n_stored(const fc_panel *panel, int64_t place) {
    const int64_t *span = panel->space->sparse.indptr + panel->rows[place];
    return span[1] - span[0];
}

fc_status fc_sparse_scores_build(fc_run *run, fc_sparse_scores *scores, const fc_panel *panel,
                                 int64_t width) {
    *scores = (fc_sparse_scores){.n_bits = 1, .capacity = 1};
    if (!fc_can(panel->space, FC_HAS_POSTINGS))
        return FC_OK;
    FC_NEW_ZEROED(run, scores->squares, panel->count);
    int64_t longest = 0;
    for (int64_t place = 0, in_block = 0; place < panel->count; place++) {
        in_block += n_stored(panel, place) - (place < width ? 0 : n_stored(panel, place - width));
        scores->capacity = FC_MAX(scores->capacity, in_block);
        longest = FC_MAX(longest, n_stored(panel, place));
        FOR_EACH_VALUE(c, panel, place) {
            scores->squares[place] += fc_cursor_coordinate(&c) * fc_cursor_coordinate(&c);
        }
        if (place % width == 0)
            FC_TRY(fc_check(run));
    }
    scores->doubt = 2 * (double)(longest + 4) * 0x1p-53 / TOLERANCE;
    while (scores->n_bits < 24 && 1 << scores->n_bits < scores->capacity)
        scores->n_bits++;
    FC_NEW(run, scores->starts, fc_workers(run) * n_starts(scores));
    FC_NEW(run, scores->postings, fc_workers(run) * scores->capacity);
    return FC_OK;
}

void fc_sparse_scores_free(fc_run *run, fc_sparse_scores *scores) {
    FC_FREE_ALL(run, scores->squares, scores->starts, scores->postings);
}

void fc_index_places(const fc_sparse_scores *scores, const fc_panel *panel, int64_t begin,
                     int64_t end, int worker) {
    const int64_t count = n_starts(scores);
    int64_t *starts = memset(scores->starts + worker * count, 0, (size_t)count * sizeof *starts);
    fc_block_entry *postings = scores->postings + worker * scores->capacity;
    for (int64_t place = begin; place < end; place++)
        FOR_EACH_VALUE(c, panel, place) { starts[bucket_of(scores, c.rows.indices[c.at]) + 2]++; }
    for (int64_t bucket = 2; bucket < count; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (int64_t place = begin; place < end; place++)
        FOR_EACH_VALUE(c, panel, place) {
            const int32_t column = c.rows.indices[c.at];
            postings[starts[bucket_of(scores, column) + 1]++] =
                (fc_block_entry){column, (int32_t)(place - begin), fc_cursor_coordinate(&c)};
        }
}

void fc_sparse_score_line(const fc_sparse_scores *scores, const fc_panel *panel, int64_t place,
                          int64_t begin, int64_t end, int worker, double *out) {
    const fc_space *space = panel->space;
    const int64_t *starts = scores->starts + worker * n_starts(scores);
    const fc_block_entry *postings = scores->postings + worker * scores->capacity;
    const bool takes_root = space->metric->finishing == FC_ROOT;
    memset(out, 0, (size_t)(end - begin) * sizeof *out);
    FOR_EACH_VALUE(c, panel, place) {
        const int32_t column = c.rows.indices[c.at];
        const int64_t *span = starts + bucket_of(scores, column);
        const double value = fc_cursor_coordinate(&c);
        for (const fc_block_entry *p = postings + span[0]; p < postings + span[1]; p++)
            if (p->column == column)
                out[p->place] += value * p->value;
    }
    for (int64_t other = begin; other < end; other++, out++) {
        const double both = scores->squares[place] + scores->squares[other];
        double square = both - 2 * *out;
        if (square <= scores->doubt * both + LEAST_SQUARE)
            square = fc_reduced_distance(space, panel->rows[place], space, panel->rows[other]);
        *out = takes_root ? sqrt(square) : square / 2;
    }
}

enum { MATRIX_BLOCK = 256 };

typedef struct {
    fc_run *run;
    fc_panel panel;
    fc_sparse_scores scores;
    double *out;
} matrix_job;

static fc_status fill_block(void *context, int64_t begin, int64_t end, int worker) {
    const matrix_job *job = context;
    const int64_t n = job->panel.count;
    fc_index_places(&job->scores, &job->panel, begin, end, worker);
    for (int64_t place = begin; place < n; place++) {
        double *line = job->out + place * n;
        fc_sparse_score_line(&job->scores, &job->panel, place, begin, end, worker, line + begin);
        for (int64_t other = begin; other < FC_MIN(end, place); other++)
            job->out[other * n + place] = line[other];
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_sparse_score_matrix(fc_run *run, const fc_space *space, double *out) {
    matrix_job job = {run, .out = out};
    FC_TRY(fc_panel_build(run, &job.panel, space, NULL, 0, space->n_rows));
    FC_TRY(fc_sparse_scores_build(run, &job.scores, &job.panel, MATRIX_BLOCK));
    FC_TRY(fc_parallel_for(run, space->n_rows, MATRIX_BLOCK, fill_block, &job));
    fc_sparse_scores_free(run, &job.scores);
    fc_panel_free(run, &job.panel);
    return FC_OK;
}
