/* The E step of Dempster, Laird and Rubin (1977), with the sums that the M step needs.
 *
 * Rows of one group, and then those with the same gaps, are taken together, as they share work.
 * They are cut into parts by the shape of the problem alone. Each part is summed in that order, and
 * the parts in theirs, so the bits depend on neither threads nor vectors. A row costs k d^2 / 2 for
 * d numbers (k d if diagonal), k for each item, and k (m^3 + m d) for m gaps. A row's label is the
 * first of its likeliest clusters. */
#include <math.h>
#include <string.h>

#include "mixture/pass.h"

enum { MOST_PARTS = 64, MOST_PART_CELLS = 1 << 24 };
enum { N_LENGTHS = 256, N_HASHES = 4 * N_LENGTHS };
enum { ITEMS_PER_CHECK = 256 };
enum { WORK_FOR_TWO = 1 << 17 };    /* parts, however few the rows */
enum { MOST_KEPT_CELLS = 1 << 14 }; /* so that they stay in the cache */

struct fc_passes {
    fc_pass pass;
    fc_pass_scratch *scratch; /* by worker */
    int n_workers;
    int32_t *order;     /* of the rows */
    int32_t *hashes;    /* by row: of its gaps, and then of its number of items */
    int64_t *most_gaps; /* by worker */
    bool is_ordered;
    int64_t part_rows, n_parts;
    double *parts;
};

/* Sets the bits of a row's gaps, and returns a hash of them. */
static uint32_t mark_gaps(const fc_pass *pass, int64_t row) {
    const int64_t d = pass->model->n_numbers;
    const double *x = pass->rows->numbers + row * d;
    uint64_t hash = 0;
    for (int64_t word = 0; word < pass->gap_words; word++) {
        uint64_t bits = 0;
        for (int64_t j = FC_MIN(64 * word + 64, d) - 1; j >= 64 * word; j--)
            bits = 2 * bits + (x[j] != x[j]);
        pass->gap_bits[row * pass->gap_words + word] = bits;
        hash = fc_mix(hash + bits);
    }
    return (uint32_t)hash;
}

static fc_status count_gaps(void *context, int64_t begin, int64_t end, int worker) {
    const fc_passes *job = context;
    const fc_mixture_rows *rows = job->pass.rows;
    const int64_t d = job->pass.model->n_numbers;
    int64_t most = job->most_gaps[worker];
    for (int64_t row = begin; row < end; row++) {
        const double *x = rows->numbers + row * d;
        int64_t count = 0;
        for (int64_t j = 0; j < d && !rows->is_complete; j++)
            count += x[j] != x[j];
        const uint32_t hash = count ? mark_gaps(&job->pass, row) : 0;
        most = FC_MAX(most, count);
        const int64_t *indptr = rows->indptr;
        const uint32_t n_items = indptr ? (uint32_t)(indptr[row + 1] - indptr[row]) : 0;
        const uint32_t by_gaps = N_LENGTHS + hash % (3 * N_LENGTHS / 4) * 4 + n_items % 4;
        job->hashes[row] = (int32_t)(count ? by_gaps : n_items % N_LENGTHS);
    }
    job->most_gaps[worker] = most;
    return FC_OK;
}

static fc_status survey(fc_passes *job) {
    fc_pass *pass = &job->pass;
    const int64_t n_rows = pass->rows->n_rows, grain = (1 << 16) / (pass->model->n_numbers + 2) + 1;
    FC_NEW_ZEROED(pass->run, job->most_gaps, job->n_workers);
    FC_NEW(pass->run, job->hashes, n_rows);
    pass->gap_words = pass->rows->is_complete ? 0 : fc_ceil_div(pass->model->n_numbers, 64);
    FC_NEW_ZEROED(pass->run, pass->gap_bits, n_rows * pass->gap_words);
    FC_TRY(fc_parallel_for(pass->run, n_rows, grain, count_gaps, job));
    for (int worker = 0; worker < job->n_workers; worker++)
        pass->most_gaps = FC_MAX(pass->most_gaps, job->most_gaps[worker]);
    return FC_OK;
}

/* A stable sort of these rows by keys under n_keys, where -1 counts as 0. `starts` are zeros.
 * `before` is their order so far, or NULL. */
static void sort_rows(const int32_t *keys, int64_t n_keys, int64_t begin, int64_t end,
                      const int32_t *before, int32_t *starts, int32_t *order) {
    for (int64_t row = begin; row < end; row++)
        starts[FC_MAX(keys[row], 0) + 1]++;
    for (int64_t key = 1; key < n_keys; key++)
        starts[key] += starts[key - 1];
    for (int64_t at = begin; at < end; at++) {
        const int32_t row = before ? before[at] : (int32_t)at;
        order[begin + starts[FC_MAX(keys[row], 0)]++] = row;
    }
}

static void bring_like_rows_together(const fc_passes *job, int64_t begin, int64_t end,
                                     int32_t *order) {
    if (job->pass.most_gaps || job->pass.rows->indptr)
        sort_rows(job->hashes, N_HASHES, begin, end, NULL, (int32_t[N_HASHES + 1]){0}, order);
    else
        for (int64_t row = begin; row < end; row++)
            order[row] = (int32_t)row;
}

static fc_status prepare_blocks(void *context, int64_t begin, int64_t end, int worker) {
    const fc_passes *job = context;
    for (int64_t block = begin; block < end; block++)
        FC_TRY(FC_KERNEL(job->pass.run->isa, fc_prepare_block)(&job->pass, block,
                                                               &job->scratch[worker]));
    return FC_OK;
}

static fc_status sum_part(void *context, int64_t begin, int64_t end, int worker) {
    const fc_passes *job = context;
    const fc_pass *pass = &job->pass;
    double *part = job->parts + begin / job->part_rows * fc_part_size(pass);
    memset(part, 0, (size_t)fc_part_size(pass) * sizeof *part);
    if (!job->is_ordered)
        bring_like_rows_together(job, begin, end, job->order);
    for (int64_t first = begin; first < end; first += FC_MIXTURE_TILE) {
        const int count = (int)FC_MIN(FC_MIXTURE_TILE, end - first);
        FC_KERNEL(pass->run->isa, fc_expect_tile)(pass, job->order + first, count,
                                                  &job->scratch[worker], part);
        FC_TRY(fc_check(pass->run));
    }
    return FC_OK;
}

static void write_own_sums(const fc_pass *pass, const double *total, int64_t c) {
    const int64_t d = pass->model->n_numbers;
    const double *sums = total + fc_own_sums_at(pass, c),
                 *triangle = sums + fc_round_up(d, FC_LINE);
    double *scatter = pass->out->scatters + c * d * d;
    for (int64_t i = 0; i < d; i++) {
        pass->out->sums[c * d + i] = sums[i];
        pass->out->gaps[c * d + i] = 0;
        for (int64_t j = 0; j <= i; j++)
            scatter[i * d + j] = scatter[j * d + i] = triangle[fc_banded_cell(i, j)];
    }
}

static fc_status write_sums(const fc_pass *pass, const double *total) {
    const int64_t k = pass->model->n_clusters, d = pass->model->n_numbers;
    const fc_expectation *out = pass->out;
    for (int64_t c = 0; c < k; c++) {
        const double *own = total + fc_cluster_at(c, pass->sum_lines);
        const double *scatter = own + fc_factors_line(pass) * FC_LINE;
        out->sizes[c] = own[0];
        if (pass->own_cells) {
            write_own_sums(pass, total, c);
            continue;
        }
        for (int64_t i = 0; i < d; i++) {
            out->sums[c * d + i] = own[(fc_means_line() + i) * FC_LINE];
            out->gaps[c * d + i] = own[(fc_refunds_line(pass) + i) * FC_LINE];
            if (pass->model->is_diagonal)
                out->scatters[c * d + i] = scatter[i * FC_LINE];
            for (int64_t j = 0; j <= i && !pass->model->is_diagonal; j++)
                out->scatters[(c * d + i) * d + j] = out->scatters[(c * d + j) * d + i] =
                    scatter[fc_triangle_line(i, j) * FC_LINE];
        }
    }
    const double *counts = total + pass->sum_lines * pass->width;
    for (int64_t item = 0; item < pass->model->n_items; item++) {
        for (int64_t c = 0; c < k; c++)
            out->counts[item * k + c] =
                counts[fc_cluster_at(c, pass->model->n_items) + item * FC_LINE];
        if ((item + 1) % ITEMS_PER_CHECK == 0)
            FC_TRY(fc_check(pass->run));
    }
    return FC_OK;
}

/* Few enough parts that clearing and adding them costs little beside the rows. */
static int64_t rows_per_part(const fc_pass *pass) {
    const int64_t n_rows = pass->rows->n_rows, size = fc_part_size(pass);
    const int64_t n_listed = pass->rows->indptr ? pass->rows->indptr[n_rows] : 0;
    const int64_t work = n_rows * (pass->n_factors + 8) + n_listed;
    const int64_t affordable = FC_MIN(work / 8 / (size / pass->width + 1), MOST_PART_CELLS / size);
    const int64_t n_parts = FC_MIN(FC_MAX(affordable, 2), MOST_PARTS);
    const int64_t least =
        FC_MIN(FC_LEAST_PART_ROWS, work < WORK_FOR_TWO ? n_rows + 1 : n_rows / 2 + 1);
    return fc_round_up(FC_MAX(fc_ceil_div(n_rows, n_parts), least), FC_MIXTURE_TILE);
}

static int64_t blocks_per_chunk(const fc_pass *pass) { return 1024 / (pass->n_factors + 1) + 1; }

static fc_status open_scratch(const fc_pass *pass, fc_pass_scratch *own) {
    fc_run *run = pass->run;
    const int64_t n_scores = FC_MIXTURE_TILE * pass->width;
    const int64_t n_kept = pass->keeps_fills ? pass->width : FC_LINE;
    const int64_t n_deviations = fc_deviation_lines(pass) * n_kept;
    FC_NEW_ZEROED(run, own->scores, n_scores + n_deviations + fc_inverse_lines(pass) * n_kept);
    FC_NEW(run, own->columns, pass->most_gaps ? FC_MIXTURE_TILE * pass->model->n_numbers : 1);
    FC_NEW(run, own->listed, n_scores + 2 * pass->width);
    own->n_listed = own->listed + n_scores;
    own->inverted = (int8_t *)own->n_listed + pass->width;
    own->deviations = own->scores + n_scores;
    own->inverse = own->deviations + n_deviations;
    return FC_OK;
}

static void lay_out(fc_pass *pass) {
    const fc_mixture *model = pass->model;
    const int64_t k = model->n_clusters, d = model->n_numbers;
    const int64_t m = model->is_diagonal ? 0 : pass->most_gaps;
    pass->width = fc_round_up(k, FC_LINE);
    pass->depth = fc_round_up(d, 2);
    pass->n_factors = model->is_diagonal ? pass->depth : fc_triangle_line(pass->depth, 0);
    const bool has_precision = m || (model->prepared && !model->is_diagonal);
    pass->model_lines = fc_precision_line(pass) + (has_precision ? d * d : 0);
    const int64_t padded = fc_round_up(d, FC_LINE);
    if (!model->is_diagonal && !m && d > FC_MIXTURE_NARROW)
        pass->own_cells = padded + fc_banded_cell(padded, 0);
    if (pass->out->sizes)
        pass->sum_lines = pass->own_cells ? 1 + pass->own_cells : fc_precision_line(pass);
    const int64_t kept_cells = (fc_deviation_lines(pass) + fc_inverse_lines(pass)) * pass->width;
    pass->is_foregone = pass->rows->groups && pass->rows->span == 1 && !pass->out->log_densities;
    pass->keeps_fills =
        m && pass->out->sizes && !pass->is_foregone && kept_cells <= MOST_KEPT_CELLS;
}

/* A single chunk goes to the first worker, so a small problem needs no scratch for the others. */
static fc_status allocate(fc_passes *job) {
    fc_pass *pass = &job->pass;
    fc_run *run = pass->run;
    lay_out(pass);
    job->part_rows = rows_per_part(pass);
    job->n_parts = fc_ceil_div(pass->rows->n_rows, job->part_rows);
    if (job->n_parts <= 1 && pass->width / FC_LINE <= blocks_per_chunk(pass))
        job->n_workers = 1;
    if (!(pass->blocks = pass->model->prepared))
        FC_NEW_ZEROED(run, pass->blocks, pass->model_lines * pass->width);
    FC_NEW_ZEROED(run, pass->log_chances, pass->model->n_items * pass->width);
    FC_NEW_ZEROED(run, job->scratch, job->n_workers);
    for (int worker = 0; worker < job->n_workers; worker++)
        FC_TRY(open_scratch(pass, &job->scratch[worker]));
    FC_NEW(run, job->order, pass->rows->n_rows);
    const int64_t size = FC_MAX(job->n_parts, 1) * fc_part_size(pass);
    FC_ASSIGN_OR_RETURN(run, job->parts, fc_alloc(run, size, sizeof(double), !job->n_parts));
    return FC_OK;
}

static fc_status prepare(fc_passes *job) {
    const fc_pass *pass = &job->pass;
    const fc_mixture *model = pass->model;
    const int64_t k = model->n_clusters;
    for (int64_t item = 0; item < model->n_items; item++) {
        for (int64_t c = 0; c < k; c++)
            pass->log_chances[fc_cluster_at(c, model->n_items) + item * FC_LINE] =
                model->log_chances[item * k + c];
        if ((item + 1) % ITEMS_PER_CHECK == 0)
            FC_TRY(fc_check(pass->run));
    }
    const int64_t n_blocks = model->prepared ? 0 : pass->width / FC_LINE;
    return fc_parallel_for(pass->run, n_blocks, blocks_per_chunk(pass), prepare_blocks, job);
}

static fc_status begin_passes(fc_pass pass, fc_passes **passes) {
    FC_NEW_ZEROED(pass.run, *passes, 1);
    (*passes)->pass = pass;
    (*passes)->n_workers = fc_workers(pass.run);
    FC_TRY(survey(*passes));
    return allocate(*passes);
}

fc_status fc_passes_open(fc_run *run, const fc_mixture *model, const fc_mixture_rows *rows,
                         fc_expectation *out, fc_passes **passes) {
    FC_TRY(begin_passes((fc_pass){.run = run, .model = model, .rows = rows, .out = out}, passes));
    if (!rows->groups)
        return FC_OK;
    int32_t *starts, *alike;
    FC_NEW_ZEROED(run, starts, model->n_clusters + 1);
    FC_NEW(run, alike, rows->n_rows);
    bring_like_rows_together(*passes, 0, rows->n_rows, alike);
    sort_rows(rows->groups, model->n_clusters, 0, rows->n_rows, alike, starts, (*passes)->order);
    (*passes)->is_ordered = true;
    FC_FREE_ALL(run, starts, alike);
    return FC_OK;
}

fc_status fc_passes_take(fc_passes *job) {
    const fc_pass *pass = &job->pass;
    const int64_t size = fc_part_size(pass);
    FC_TRY(prepare(job));
    FC_TRY(fc_parallel_for(pass->run, pass->rows->n_rows, job->part_rows, sum_part, job));
    job->is_ordered = true;
    for (int64_t part = 1; part < job->n_parts; part++)
        for (int64_t cell = 0; cell < size; cell++)
            job->parts[cell] += job->parts[part * size + cell];
    pass->out->log_likelihood = pass->is_foregone ? NAN : job->parts[size - 1];
    return pass->out->sizes ? write_sums(pass, job->parts) : FC_OK;
}

void fc_passes_close(fc_passes *job) {
    const fc_pass pass = job->pass;
    for (int worker = 0; worker < job->n_workers; worker++)
        FC_FREE_ALL(pass.run, job->scratch[worker].scores, job->scratch[worker].columns,
                    job->scratch[worker].listed);
    FC_FREE_ALL(pass.run, job->scratch, job->order, job->hashes, job->most_gaps, job->parts,
                pass.gap_bits, pass.log_chances, pass.model->prepared ? NULL : pass.blocks, job);
}

fc_status fc_mixture_prepare(fc_run *run, fc_mixture *model) {
    const fc_mixture_rows none = {0};
    fc_expectation unwanted = {0};
    const fc_pass pass = {run, model, &none, &unwanted, .most_gaps = 1};
    fc_passes *job;
    FC_TRY(begin_passes(pass, &job));
    FC_TRY(prepare(job));
    model->prepared = job->pass.blocks;
    fc_passes_close(job);
    return FC_OK;
}

fc_status fc_mixture_expect(fc_run *run, const fc_mixture *model, const fc_mixture_rows *rows,
                            fc_expectation *out) {
    fc_passes *passes;
    FC_TRY(fc_passes_open(run, model, rows, out, &passes));
    FC_TRY(fc_passes_take(passes));
    fc_passes_close(passes);
    return FC_OK;
}
