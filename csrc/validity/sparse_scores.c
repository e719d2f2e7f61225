/* Squared distances as |x|^2 + |y|^2 - 2 x.y, with the products from an inverted index of a block
 * of places, so that a pair costs only the columns that it shares.
 *
 * With at most m values in a row, that errs by under 2 (m + 6) u (|x|^2 + |y|^2), for the unit
 * roundoff u. Where this could exceed the tolerance, the pair is measured by differences. */
#include "validity/sparse_scores.h"

#include "spaces/matrix.h"
#include "spaces/products.h"

#define TOLERANCE 1e-9

#define FOR_EACH_VALUE(x, scores, panel, place) \
    FC_FOR_EACH_SHIFTED(x, (scores)->origin, fc_cursor_of((panel)->space, (panel)->rows[place]))

FC_INLINE int64_t bucket_of(const fc_sparse_scores *scores, int32_t column) {
    return (uint32_t)column * 0x9E3779B1u >> (32 - scores->n_bits);
}

FC_INLINE int64_t n_starts(const fc_sparse_scores *scores) { return (1 << scores->n_bits) + 2; }

static int64_t n_stored(const fc_sparse_scores *scores, const fc_panel *panel, int64_t place) {
    return fc_most_shifted(scores->origin, fc_cursor_of(panel->space, panel->rows[place]));
}

static double doubt_of(int64_t longest) { return 2 * (double)(longest + 6) * 0x1p-53 / TOLERANCE; }

fc_status fc_sparse_scores_build(fc_run *run, fc_sparse_scores *scores, const fc_panel *panel,
                                 int64_t width) {
    *scores = (fc_sparse_scores){.n_bits = 1, .capacity = 1};
    if (!fc_can(panel->space, FC_HAS_POSTINGS))
        return FC_OK;
    FC_TRY(fc_origin_choose(run, panel->space, panel->rows, panel->count, &scores->origin));
    FC_NEW_ZEROED(run, scores->squares, panel->count);
    int64_t longest = 0;
    for (int64_t place = 0, in_block = 0; place < panel->count; place++) {
        in_block += n_stored(scores, panel, place) -
                    (place < width ? 0 : n_stored(scores, panel, place - width));
        scores->capacity = FC_MAX(scores->capacity, in_block);
        longest = FC_MAX(longest, n_stored(scores, panel, place));
        FOR_EACH_VALUE(x, scores, panel, place) { scores->squares[place] += x.value * x.value; }
        if (place % width == 0)
            FC_TRY(fc_check(run));
    }
    scores->doubt = doubt_of(longest);
    while (scores->n_bits < 24 && 1 << scores->n_bits < scores->capacity)
        scores->n_bits++;
    FC_NEW(run, scores->starts, fc_workers(run) * n_starts(scores));
    FC_NEW(run, scores->postings, fc_workers(run) * scores->capacity);
    return FC_OK;
}

void fc_sparse_scores_free(fc_run *run, fc_sparse_scores *scores) {
    FC_FREE_ALL(run, scores->squares, scores->starts, scores->postings);
    fc_origin_free(run, &scores->origin);
}

void fc_index_places(const fc_sparse_scores *scores, const fc_panel *panel, int64_t begin,
                     int64_t end, int worker) {
    const int64_t count = n_starts(scores);
    int64_t *starts = memset(scores->starts + worker * count, 0, (size_t)count * sizeof *starts);
    fc_block_entry *postings = scores->postings + worker * scores->capacity;
    for (int64_t place = begin; place < end; place++)
        FOR_EACH_VALUE(x, scores, panel, place) { starts[bucket_of(scores, x.column) + 2]++; }
    for (int64_t bucket = 2; bucket < count; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (int64_t place = begin; place < end; place++)
        FOR_EACH_VALUE(x, scores, panel, place) {
            postings[starts[bucket_of(scores, x.column) + 1]++] =
                (fc_block_entry){x.column, (int32_t)(place - begin), x.value};
        }
}

void fc_sparse_score_line(const fc_sparse_scores *scores, const fc_panel *panel, int64_t place,
                          int64_t begin, int64_t end, int worker, double *out) {
    const fc_space *space = panel->space;
    const int64_t *starts = scores->starts + worker * n_starts(scores);
    const fc_block_entry *postings = scores->postings + worker * scores->capacity;
    const bool takes_root = space->metric->finishing == FC_ROOT;
    memset(out, 0, (size_t)(end - begin) * sizeof *out);
    FOR_EACH_VALUE(x, scores, panel, place) {
        const int64_t *span = starts + bucket_of(scores, x.column);
        for (const fc_block_entry *p = postings + span[0]; p < postings + span[1]; p++)
            if (p->column == x.column)
                out[p->place] += x.value * p->value;
    }
    for (int64_t other = begin; other < end; other++, out++) {
        const double both = scores->squares[place] + scores->squares[other];
        double square = both - 2 * *out;
        if (square <= scores->doubt * both + FC_LEAST_SQUARE)
            square = fc_reduced_distance(space, panel->rows[place], space, panel->rows[other]);
        *out = takes_root ? sqrt(square) : square / 2;
    }
}

typedef struct {
    fc_run *run;
    fc_products products;
    int64_t *starts;
    double *out;
} matrix_job;

static fc_status fill_lines(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const matrix_job *job = context;
    return fc_product_lines(job->run, &job->products, begin, end, job->out, job->starts);
}

static fc_status mirror_lines(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const matrix_job *job = context;
    const int64_t n = job->products.space->n_rows;
    for (int64_t j = 0; j < end; j++) {
        FC_PREFETCH(job->out + FC_MIN(j + 16, end - 1) * n + begin);
        FC_PREFETCH(job->out + FC_MIN(j + 16, end - 1) * n + end - 1);
        for (int64_t i = FC_MAX(begin, j); i < end; i++)
            job->out[i * n + j] = i == j ? 0 : job->out[j * n + i];
    }
    return FC_OK;
}

fc_status fc_sparse_score_matrix(fc_run *run, const fc_space *space, double *out) {
    if (!fc_products_suit(space))
        return fc_all_distances(run, space, space, out);
    const int64_t n = space->n_rows, *indptr = space->sparse.indptr;
    matrix_job job = {run, .out = out};
    int64_t longest = 0;
    FC_NEW(run, job.starts, n);
    for (int64_t row = 0; row < n; row++) {
        job.starts[row] = row * n;
        longest = FC_MAX(longest, indptr[row + 1] - indptr[row]);
    }
    FC_TRY(fc_products_build(run, &job.products, space));
    job.products.least_share = doubt_of(longest);
    FC_TRY(fc_parallel_for(run, n, FC_PRODUCT_LINES, fill_lines, &job));
    FC_TRY(fc_parallel_for(run, n, FC_GROUP, mirror_lines, &job));
    fc_products_free(run, &job.products);
    fc_free(run, job.starts);
    return FC_OK;
}
