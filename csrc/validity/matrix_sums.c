/* The sums of pair_sums.h from a square matrix, which is read once and along its lines. It is
 * symmetric, so the lines of a cluster add up to every row's sum over that cluster. Each column
 * has one fixed order of addition, however the columns are shared out. */
#include <math.h>

#include "validity/pair_sums.h"

enum { MOST_COLUMNS = 4096, LINES_PER_CHECK = 256 };

typedef struct {
    fc_run *run;
    const fc_points *matrix;
    const fc_grouping *grouping;
    fc_pair_sums *sums;
    int32_t *place_of; /* by row, or -1 */
    double *squares;   /* by row */
} matrix_job;

static void close_cluster(const matrix_job *job, int64_t cluster, int64_t begin, int64_t end,
                          double *open) {
    const int64_t *span = job->grouping->starts + cluster;
    for (int64_t row = begin; row < end; open[row++ - begin] = 0) {
        const int64_t place = job->place_of[row];
        const double sum = open[row - begin], mean = sum / (double)(span[1] - span[0]);
        if (place >= span[0] && place < span[1]) {
            job->sums->own[place] = sum;
        } else if (place >= 0) {
            job->sums->others[place] += sum;
            job->sums->nearest[place] = FC_MIN(mean, job->sums->nearest[place]);
        }
    }
}

static void add_cells(const matrix_job *job, int64_t line, int64_t from, int64_t to, double *open) {
    const double shift = job->sums->shift;
    double scratch[MOST_COLUMNS], *restrict squares = job->squares + from;
    const int64_t count = to - from, start = line * job->matrix->n_columns + from;
    if (count <= 0)
        return;
    const double *restrict cells = fc_point_cells(job->matrix, start, count, scratch);
    for (int64_t i = 0; i < count; i++)
        open[i] += cells[i] > 0 ? cells[i] : 0;
    if (job->sums->wants_squares)
        for (int64_t i = 0; i < count; i++) {
            const double shifted = (cells[i] > 0 ? cells[i] : 0) - shift;
            squares[i] += shifted * shifted;
        }
}

static fc_status sum_columns(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const matrix_job *job = context;
    const fc_grouping *g = job->grouping;
    double open[MOST_COLUMNS] = {0};
    for (int64_t cluster = 0; cluster < g->n_clusters; cluster++) {
        for (int64_t place = g->starts[cluster]; place < g->starts[cluster + 1]; place++) {
            const int64_t line = g->rows[place], past = FC_MIN(FC_MAX(line + 1, begin), end);
            add_cells(job, line, begin, FC_MIN(line, end), open);
            add_cells(job, line, past, end, open + (past - begin));
            if (place % LINES_PER_CHECK == 0)
                FC_TRY(fc_check(job->run));
        }
        close_cluster(job, cluster, begin, end, open);
    }
    return FC_OK;
}

fc_status fc_sum_matrix(fc_run *run, const fc_points *matrix, const fc_grouping *grouping,
                        fc_pair_sums *sums) {
    const int64_t n = matrix->n_rows, count = grouping->starts[grouping->n_clusters];
    matrix_job job = {run, matrix, grouping, sums, NULL, NULL};
    FC_NEW(run, job.place_of, n);
    FC_NEW_ZEROED(run, job.squares, n);
    for (int64_t row = 0; row < n; row++)
        job.place_of[row] = -1;
    for (int32_t place = 0; place < count; place++) {
        job.place_of[grouping->rows[place]] = place;
        sums->others[place] = 0;
        sums->nearest[place] = INFINITY;
    }
    const int64_t n_tasks = fc_round_up(fc_ceil_div(n, MOST_COLUMNS), fc_workers(run));
    FC_TRY(
        fc_parallel_stage(run, "comparing pairs", n, fc_ceil_div(n, n_tasks), sum_columns, &job));
    for (int64_t place = 0; place < count; place++)
        sums->squares += job.squares[grouping->rows[place]] / 2;
    FC_FREE_ALL(run, job.place_of, job.squares);
    return FC_OK;
}
