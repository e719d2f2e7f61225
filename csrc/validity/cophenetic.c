/* Sokal and Rohlf's cophenetic distances, and their correlation with the true ones.
 *
 * With the leaves in tree order, the rows to the right of a row fall into runs that join it at one
 * merge each, so no matrix is needed: O(n^2) time, and O(n d) memory for the correlation. */
#include "validity/cophenetic.h"

#include <math.h>

#include "base/pages.h"

static fc_status check_now_and_then(fc_run *run, int64_t step) {
    return step % (1 << 16) ? FC_OK : fc_check(run);
}

/* pairs[p] gets the number of pairs that the merge at place p joins. */
static fc_status order_leaves(fc_run *run, const double *linkage, int64_t n, fc_leaves *leaves,
                              double *pairs) {
    int32_t *sizes, *firsts; /* by node */
    leaves->n = n;
    FC_NEW(run, leaves->rows, n);
    FC_NEW(run, leaves->ends, n);
    FC_NEW_ZEROED(run, leaves->heights, n);
    FC_NEW(run, sizes, 2 * n - 1);
    FC_NEW(run, firsts, 2 * n - 1);
    FC_TOUCH(run, leaves->rows, n);
    FC_TOUCH(run, leaves->ends, n);
    FC_TOUCH(run, leaves->heights, n);
    FC_TOUCH(run, sizes, 2 * n - 1);
    FC_TOUCH(run, firsts, 2 * n - 1);
    for (int64_t row = 0; row < n; row++)
        sizes[row] = 1;
    for (int64_t step = 0; step < n - 1; step++) {
        FC_TRY(check_now_and_then(run, step));
        sizes[n + step] = sizes[(int64_t)linkage[4 * step]] + sizes[(int64_t)linkage[4 * step + 1]];
    }
    firsts[2 * n - 2] = 0;
    for (int64_t step = n - 2; step >= 0; step--) {
        FC_TRY(check_now_and_then(run, step));
        const int64_t left = (int64_t)linkage[4 * step], right = (int64_t)linkage[4 * step + 1];
        firsts[left] = firsts[n + step];
        const int32_t middle = firsts[right] = firsts[left] + sizes[left];
        leaves->ends[middle] = middle + sizes[right];
        leaves->heights[middle] = linkage[4 * step + 2];
        if (pairs)
            pairs[middle] = (double)sizes[left] * sizes[right];
    }
    for (int64_t row = 0; row < n; row++) {
        FC_TRY(check_now_and_then(run, row));
        leaves->rows[firsts[row]] = (int32_t)row;
    }
    FC_FREE_ALL(run, sizes, firsts);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    fc_leaves leaves;
    double *out, *lines;
    fc_score_panel panel;
    double shift;
    fc_height_moments *moments; /* by strip */
} cophenetic_job;

static fc_status fill_lines(void *context, int64_t begin, int64_t end, int worker) {
    const cophenetic_job *job = context;
    const fc_leaves *leaves = &job->leaves;
    const int64_t n = leaves->n;
    double *line = job->lines + worker * n;
    for (int64_t place = begin; place < end; place++) {
        for (int64_t from = place + 1; from < n; from = leaves->ends[from])
            for (int64_t other = from; other < leaves->ends[from]; other++)
                line[leaves->rows[other]] = leaves->heights[from];
        /* Going left, a merge lies above all those passed if it ends beyond the row. */
        double height = 0;
        for (int64_t other = place; other > 0; other--) {
            if (leaves->ends[other] > place)
                height = leaves->heights[other];
            line[leaves->rows[other - 1]] = height;
        }
        const int64_t row = leaves->rows[place];
        double *out = job->out + row * (2 * n - row - 1) / 2;
        for (int64_t other = row + 1; other < n; other++)
            *out++ = line[other];
    }
    return FC_OK;
}

fc_status fc_cophenetic_distances(fc_run *run, const double *linkage, int64_t n, double *out) {
    cophenetic_job job = {.out = out};
    FC_TRY(order_leaves(run, linkage, n, &job.leaves, NULL));
    FC_NEW(run, job.lines, fc_workers(run) * n);
    return fc_parallel_stage(run, "cophenetic distances", n, 1 + (1 << 18) / n, fill_lines, &job);
}

static fc_status sum_strip(void *context, int64_t top, int64_t bottom, int worker) {
    const cophenetic_job *job = context;
    fc_height_moments *moments = job->moments + top / FC_COPHENETIC_LINES;
    return FC_KERNEL(job->run->isa, fc_cophenetic_strip)(job->run, &job->leaves, &job->panel,
                                                         job->shift, top, bottom, worker, moments);
}

/* Scales the heights into [-1, 1] about their mean over pairs, and returns their sum of squares. */
static double center_heights(double *heights, const double *pairs, int64_t n, double n_pairs) {
    double least = INFINITY, greatest = -INFINITY, mean = 0, squares = 0;
    for (int64_t place = 1; place < n; place++) {
        least = FC_MIN(least, heights[place]);
        greatest = FC_MAX(greatest, heights[place]);
    }
    if (least == greatest)
        return 0;
    for (int64_t place = 1; place < n; place++) {
        heights[place] = (heights[place] - least) / (greatest - least);
        mean += heights[place] * pairs[place] / n_pairs;
    }
    for (int64_t place = 1; place < n; place++) {
        heights[place] -= mean;
        squares += heights[place] * heights[place] * pairs[place];
    }
    return squares;
}

fc_status fc_cophenetic_correlation(fc_run *run, const double *linkage, const fc_space *space,
                                    double *correlation) {
    const int64_t n = space->n_rows, n_strips = fc_ceil_div(n, FC_COPHENETIC_LINES);
    const double n_pairs = (double)n * (double)(n - 1) / 2;
    cophenetic_job job = {.run = run};
    double *pairs;
    FC_NEW(run, pairs, n);
    FC_TOUCH(run, pairs, n);
    FC_NEW(run, job.moments, n_strips);
    FC_TRY(order_leaves(run, linkage, n, &job.leaves, pairs));
    const double height_squares = center_heights(job.leaves.heights, pairs, n, n_pairs);
    job.shift = fc_distance(space, job.leaves.rows[n / 4], space, job.leaves.rows[n - 1 - n / 4]);
    FC_TRY(fc_score_panel_build(run, &job.panel, space, job.leaves.rows, n));
    FC_TRY(fc_parallel_stage(run, "comparing pairs", n, FC_COPHENETIC_LINES, sum_strip, &job));

    fc_height_moments all = {0};
    for (int64_t strip = 0; strip < n_strips; strip++) {
        all.sum += job.moments[strip].sum;
        all.squares += job.moments[strip].squares;
        all.products += job.moments[strip].products;
    }
    const double squares = all.squares - all.sum * (all.sum / n_pairs);
    const bool varies = squares > 0 && height_squares > 0;
    *correlation = varies ? all.products / (sqrt(squares) * sqrt(height_squares)) : NAN;
    return FC_OK;
}
