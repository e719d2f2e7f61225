/* Turns a vector of covariances into what scoring needs, in O(d^3). The inverse Cholesky factor W
 * grows by a row at a time. A number that the earlier ones determine keeps a sliver of its
 * variance, so a singular covariance still has a density. */
#include "mixture/lines.h"

#define LEAST_PIVOT 1e-10 /* of the variance */

/* One figure of each cluster. Lanes past the last cluster repeat it. */
FC_INLINE vd gather(const double *by_cluster, int64_t size, int64_t at, int64_t first, int64_t k) {
    double lanes[VD_LANES];
    for (int lane = 0; lane < VD_LANES; lane++)
        lanes[lane] = by_cluster[FC_MIN(first + lane, k - 1) * size + at];
    return vd_load(lanes);
}

/* Adds row i to W, and returns the variance of number i given the earlier ones. */
static vd extend_factor(const fc_mixture *model, int64_t first, int64_t i, double *factor,
                        double *scratch) {
    const int64_t d = model->n_numbers;
    double *given = scratch, *weights = scratch + d * FC_LINE;
    for (int64_t j = 0; j <= i; j++) {
        set_line(given, j, gather(model->covariances, d * d, i * d + j, first, model->n_clusters));
        set_line(weights, j, vd_zero());
    }
    vd pivot = line(given, i);
    for (int64_t t = 0; t < i; t++) {
        const double *row = factor + fc_triangle_line(t, 0) * FC_LINE;
        vd cholesky = vd_zero();
        for (int64_t j = 0; j <= t; j++)
            cholesky = vd_mul_add(line(row, 2 * j), line(given, j), cholesky);
        /* Only rounding or a damaged model can explain more than all of the variance. */
        const vd most = vd_sqrt(line(given, i));
        cholesky = vd_max(vd_min(cholesky, most), vd_sub(vd_zero(), most));
        pivot = vd_sub(pivot, vd_mul(cholesky, cholesky));
        for (int64_t j = 0; j <= t; j++)
            add_to_line(weights, j, vd_mul(cholesky, line(row, 2 * j)));
    }
    pivot = vd_max(pivot, vd_mul(line(given, i), vd_set(LEAST_PIVOT)));
    const vd root = vd_div(vd_set(1), vd_sqrt(pivot));
    for (int64_t j = 0; j < i; j++)
        set_line(factor, fc_triangle_line(i, j), vd_sub(vd_zero(), vd_mul(line(weights, j), root)));
    set_line(factor, fc_triangle_line(i, i), root);
    return pivot;
}

/* Cell (i, j <= i) of W'W. */
static vd precision_cell(const double *factor, int64_t d, int64_t i, int64_t j) {
    vd sum = vd_zero();
    for (int64_t t = i; t < d; t++)
        sum = vd_mul_add(line(factor, fc_triangle_line(t, i)), line(factor, fc_triangle_line(t, j)),
                         sum);
    return sum;
}

static fc_status prepare_vector(const fc_pass *pass, int64_t first, double *scratch) {
    const fc_mixture *model = pass->model;
    const int64_t k = model->n_clusters, d = model->n_numbers;
    double *own = pass->blocks + fc_cluster_at(first, pass->model_lines);
    double *factor = own + fc_factors_line(pass) * FC_LINE;
    const vd half = vd_set(0.5);
    vd peak = gather(model->log_shares, 1, 0, first, k);
    for (int64_t i = 0; i < d; i++) {
        const vd variance = model->is_diagonal ? gather(model->covariances, d, i, first, k)
                                               : extend_factor(model, first, i, factor, scratch);
        const vd log_sd = vd_mul(half, vd_log(variance));
        if (model->is_diagonal)
            set_line(factor, i, vd_div(vd_set(1), variance));
        set_line(own, fc_means_line() + i, gather(model->means, d, i, first, k));
        set_line(own, fc_refunds_line(pass) + i, model->is_diagonal ? log_sd : vd_zero());
        peak = vd_sub(peak, log_sd);
        if (i % 16 == 15)
            FC_TRY(fc_check(pass->run));
    }
    for (int64_t i = 0; i < d; i++) {
        const vd precision = model->is_diagonal ? line(factor, i) : precision_cell(factor, d, i, i);
        const vd cost =
            vd_mul_add(precision, vd_set(0.5 * model->blur[i]), vd_set(FC_HALF_LOG_2_PI));
        add_to_line(own, fc_refunds_line(pass) + i, cost);
        peak = vd_sub(peak, cost);
        for (int64_t j = 0; j <= i && pass->most_gaps && !model->is_diagonal; j++) {
            const vd cell = precision_cell(factor, d, i, j);
            set_line(own, fc_precision_line(pass) + i * d + j, cell);
            set_line(own, fc_precision_line(pass) + j * d + i, cell);
        }
        if (i % 16 == 15)
            FC_TRY(fc_check(pass->run));
    }
    const vd_mask is_real = vd_lt(vd_iota(), vd_set((double)(k - first)));
    set_line(own, 0, vd_select(is_real, peak, vd_set(-INFINITY)));
    return FC_OK;
}

fc_status FC_SIMD(fc_prepare_block)(const fc_pass *pass, int64_t block,
                                    const fc_pass_scratch *scratch) {
    const int64_t end = FC_MIN((block + 1) * FC_LINE, pass->model->n_clusters);
    for (int64_t first = block * FC_LINE; first < end; first += VD_LANES)
        FC_TRY(prepare_vector(pass, first, scratch->deviations));
    return FC_OK;
}
