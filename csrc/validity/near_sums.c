/* A row's mean distance to a cluster is at least its distance to the cluster's mean (Jensen). So it
 * measures its own cluster, that with the nearest mean, and only those others whose means are
 * nearer than the best so far: about 2 n^2 / k distances where clusters are compact.
 *
 * Half a squared distance, as cosine is, needs no pairs at all: its mean is that to the cluster's
 * mean plus the cluster's own. That takes n k distances. Each sum has one order of addition. */
#include "validity/near_sums.h"

#include <math.h>

#define MARGIN (1 + 1e-6)
#define WORTHWHILE_SHARE 0.35 /* of the rows: all pairs cost half, and their kernel is quicker */

enum { LINES = 32, WIDTH = 128, LEAST_ROWS = 1024, LEAST_MEAN_SIZE = 16 };

typedef struct {
    fc_run *run;
    const fc_space *space;
    const fc_panel *panel;
    const fc_grouping *grouping;
    fc_pair_sums *sums;
    fc_space centres;
    fc_panel of_centres;
    int32_t *cluster_at; /* by place */
    /* By cluster: */
    double *means;
    double *errors;  /* the most that rounding moved the mean, in any norm */
    double *spreads; /* the mean of half the squared distance from it */
} near_job;

FC_INLINE double size_of(const near_job *job, int64_t cluster) {
    return (double)(job->grouping->starts[cluster + 1] - job->grouping->starts[cluster]);
}

static fc_status find_means(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    enum { PIECE = 64 };
    const near_job *job = context;
    const fc_grouping *g = job->grouping;
    const int64_t d = fc_dimensions(job->space), cluster = begin;
    const double size = size_of(job, cluster);
    for (int64_t first = 0; first < d; first += PIECE) {
        const int64_t count = FC_MIN(PIECE, d - first);
        double scratch[2][PIECE], gaps[PIECE] = {0}, squares[PIECE] = {0};
        double *mean = job->means + cluster * d + first;
        const double *anchor =
            fc_coordinates(job->space, g->rows[g->starts[cluster]], first, count, scratch[0]);
        for (int pass = 0; pass < 2; pass++) {
            for (int64_t place = g->starts[cluster]; place < g->starts[end]; place++) {
                const double *x =
                    fc_coordinates(job->space, g->rows[place], first, count, scratch[1]);
                for (int64_t c = 0; pass == 0 && c < count; c++)
                    gaps[c] += x[c] - anchor[c];
                for (int64_t c = 0; pass == 1 && c < count; c++)
                    squares[c] += (x[c] - mean[c]) * (x[c] - mean[c]);
                job->cluster_at[place] = (int32_t)cluster;
                if (place % 4096 == 0)
                    FC_TRY(fc_check(job->run));
            }
            for (int64_t c = 0; c < count; c++)
                mean[c] = anchor[c] + gaps[c] / size;
        }
        for (int64_t c = 0; c < count; c++) {
            const double reach = fabs(gaps[c]) / size + sqrt(squares[c] / size);
            job->errors[cluster] += 0x1p-51 * (fabs(mean[c]) + size * reach);
            job->spreads[cluster] += squares[c] / size / 2;
        }
    }
    return FC_OK;
}

static fc_status start(near_job *job) {
    const int64_t k = job->grouping->n_clusters, d = fc_dimensions(job->space);
    FC_NEW(job->run, job->cluster_at, job->grouping->starts[k]);
    FC_NEW(job->run, job->means, k * d);
    FC_NEW_ZEROED(job->run, job->errors, k);
    FC_NEW_ZEROED(job->run, job->spreads, k);
    FC_TRY(fc_parallel_for(job->run, k, 1, find_means, job));
    job->centres = (fc_space){job->space->metric, k, job->space->parameter,
                              .points = {job->means, k, d, false}};
    return fc_panel_build(job->run, &job->of_centres, &job->centres, NULL, 0, k);
}

static void finish(near_job *job) {
    fc_panel_free(job->run, &job->of_centres);
    FC_FREE_ALL(job->run, job->cluster_at, job->means, job->errors, job->spreads);
}

static fc_status add_up_means(void *context, int64_t top, int64_t bottom, int worker) {
    (void)worker;
    const near_job *job = context;
    const fc_pair_sums *sums = job->sums;
    double tile[LINES][WIDTH];
    for (int64_t place = top; place < bottom; place++)
        sums->nearest[place] = INFINITY;
    for (int64_t begin = 0; begin < job->centres.n_rows; begin += WIDTH) {
        const int64_t end = FC_MIN(begin + WIDTH, job->centres.n_rows);
        fc_tile(job->run, job->space, job->grouping->rows, top, bottom - top, &job->of_centres,
                begin, end, tile[0], WIDTH);
        for (int64_t place = top; place < bottom; place++)
            for (int64_t cluster = begin; cluster < end; cluster++) {
                const double mean = tile[place - top][cluster - begin] + job->spreads[cluster];
                if (cluster == job->cluster_at[place])
                    sums->own[place] = mean * size_of(job, cluster);
                else
                    sums->nearest[place] = FC_MIN(mean, sums->nearest[place]);
            }
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_sum_by_means(fc_run *run, const fc_space *space, const fc_grouping *grouping,
                          fc_pair_sums *sums) {
    near_job job = {run, space, .grouping = grouping, .sums = sums};
    FC_TRY(start(&job));
    FC_TRY(fc_parallel_stage(run, "comparing pairs", grouping->starts[grouping->n_clusters], LINES,
                             add_up_means, &job));
    finish(&job);
    return FC_OK;
}

/* A few rows that are worked on together. It gives up once it has used its allowance of pairs. */
typedef struct {
    const near_job *job;
    int count;
    double allowance;
    int32_t places[LINES], rows[LINES];
} batch;

static fc_status measure_cluster(batch *b, int64_t cluster, uint32_t lines) {
    const near_job *job = b->job;
    const int64_t *span = job->grouping->starts + cluster;
    const int64_t step = FC_MIN(fc_tile_width(job->space), WIDTH);
    double tile[LINES * WIDTH], totals[LINES] = {0};
    int32_t rows[LINES], count = 0;
    for (uint32_t rest = lines; rest; rest &= rest - 1)
        rows[count++] = b->rows[fc_lowest_bit(rest)];
    if ((b->allowance -= count * (size_of(job, cluster) + FC_GROUP)) < 0)
        return FC_OK;
    for (int64_t begin = span[0] - span[0] % FC_GROUP; begin < span[1]; begin += step) {
        const int64_t end = FC_MIN(begin + step, span[1]);
        fc_tile(job->run, job->space, rows, 0, count, job->panel, begin, end, tile, WIDTH);
        FC_KERNEL(job->run->isa, fc_add_lines)(tile, WIDTH, count, FC_MAX(span[0] - begin, 0),
                                               end - begin, totals);
        FC_TRY(fc_check(job->run));
    }
    for (const double *total = totals; lines; lines &= lines - 1, total++) {
        const int32_t place = b->places[fc_lowest_bit(lines)];
        double *nearest = job->sums->nearest + place;
        if (job->cluster_at[place] == cluster)
            job->sums->own[place] = *total;
        else
            *nearest = FC_MIN(*total / size_of(job, cluster), *nearest);
    }
    return FC_OK;
}

static fc_status measure_one_each(batch *b, const int32_t *clusters) {
    for (uint32_t left = UINT32_MAX >> (32 - b->count), alike; left; left &= ~alike) {
        const int32_t cluster = clusters[fc_lowest_bit(left)];
        alike = 0;
        for (int line = 0; line < b->count; line++)
            alike |= (uint32_t)(clusters[line] == cluster) << line;
        FC_TRY(measure_cluster(b, cluster, alike));
    }
    return FC_OK;
}

static fc_status measure_batch(batch *b) {
    const near_job *job = b->job;
    const int64_t k = job->centres.n_rows;
    double tile[LINES][WIDTH], least[LINES];
    int32_t own[LINES], likeliest[LINES];
    for (int line = 0; line < b->count; line++) {
        b->rows[line] = job->grouping->rows[b->places[line]];
        own[line] = job->cluster_at[b->places[line]];
        least[line] = job->sums->nearest[b->places[line]] = INFINITY;
    }
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t begin = 0; begin < k; begin += WIDTH) {
            const int64_t end = FC_MIN(begin + WIDTH, k);
            if (pass == 0 || k > WIDTH)
                fc_tile(job->run, job->space, b->rows, 0, b->count, &job->of_centres, begin, end,
                        tile[0], WIDTH);
            for (int32_t cluster = begin; cluster < end; cluster++) {
                uint32_t lines = 0;
                for (int line = 0; line < b->count; line++) {
                    const double gap = tile[line][cluster - begin];
                    if (pass == 0 && gap < least[line] && cluster != own[line])
                        least[line] = gap, likeliest[line] = cluster;
                    if (pass == 1 &&
                        gap <= job->sums->nearest[b->places[line]] * MARGIN + job->errors[cluster])
                        lines |= (uint32_t)(cluster != own[line] && cluster != likeliest[line])
                                 << line;
                }
                if (lines)
                    FC_TRY(measure_cluster(b, cluster, lines));
            }
            FC_TRY(fc_check(job->run));
        }
        FC_TRY(measure_one_each(b, pass == 0 ? likeliest : own));
    }
    return FC_OK;
}

static fc_status measure_places(void *context, int64_t top, int64_t bottom, int worker) {
    (void)worker;
    batch b = {context, .allowance = INFINITY};
    for (int64_t place = top; place < bottom; place++)
        b.places[b.count++] = (int32_t)place;
    return measure_batch(&b);
}

fc_status fc_sum_near_clusters(fc_run *run, const fc_panel *panel, const fc_grouping *grouping,
                               fc_pair_sums *sums, bool *is_done) {
    const int64_t n = panel->count, k = grouping->n_clusters;
    near_job job = {run, panel->space, panel, grouping, .sums = sums};
    *is_done = false;
    if (n < LEAST_ROWS || k < 2 || k * LEAST_MEAN_SIZE > n)
        return FC_OK;
    FC_TRY(start(&job));
    batch trial = {&job, LINES,
                   .allowance = LINES * (WORTHWHILE_SHARE * (double)n - 4.0 * (double)k)};
    for (int line = 0; line < LINES; line++)
        trial.places[line] = (int32_t)((2 * line + 1) * n / (2 * LINES));
    FC_TRY(measure_batch(&trial));
    if ((*is_done = trial.allowance >= 0))
        FC_TRY(fc_parallel_stage(run, "comparing pairs", n, LINES, measure_places, &job));
    finish(&job);
    return FC_OK;
}
