/* Scores a tile of rows in every cluster, and adds them to the clusters' sums.
 *
 * Gaps are marginalised through the precision P. With M the gaps of a row and z its deviation, the
 * expected z[M] is -inverse(P[M, M]) P[M, rest] z[rest], and their covariance is that inverse. The
 * filled row has the Mahalanobis distance of the other cells alone. Rows that follow each other
 * with the same gaps share the inverse.
 *
 * A probability under 2^-53 of the row's highest counts as 0, and a vector of such is passed over.
 * That adds the same as adding the zeros, so the width of vectors changes no bit. */
#include "mixture/lines.h"

enum { TILE = FC_MIXTURE_TILE, ROWS = 4 };
#define NEGLIGIBLE (-36.7) /* log 2^-53 */
#define FARTHEST_SQUARE 1e300

typedef struct {
    const fc_pass *pass;
    const fc_pass_scratch *scratch;
    const int32_t *rows;
    int count;
    int64_t low,
        high; /* the clusters that any of the rows may be in; `low` starts a vector and a four */
    int32_t gap_starts[TILE + 1];
    int32_t pattern_of[TILE]; /* the first of the latest rows to have the same gaps */
    int32_t inverted;         /* the pattern whose inverse the scratch holds, or -1 */
    double gap_score[VD_LANES];
} tile;

static void find_gaps(tile *t) {
    const int64_t d = t->pass->model->n_numbers;
    int32_t *gaps = t->scratch->gaps, n_gaps = 0, last = -1;
    t->gap_starts[0] = 0;
    for (int r = 0; r < t->count; r++) {
        const double *x = t->pass->rows->numbers + t->rows[r] * d;
        for (int32_t j = 0; j < d && t->pass->most_gaps; j++) {
            gaps[n_gaps] = j;
            n_gaps += isnan(x[j]) != 0;
        }
        const int32_t *starts = t->gap_starts, m = n_gaps - starts[r];
        t->gap_starts[r + 1] = n_gaps;
        if (m && (last < 0 || starts[last + 1] - starts[last] != m ||
                  memcmp(gaps + starts[last], gaps + starts[r], (size_t)m * sizeof *gaps)))
            last = r;
        t->pattern_of[r] = last;
    }
}

/* Inverts P[M, M] by Gauss-Jordan steps, and notes what the gaps add to a row's score. */
static void invert_pattern(tile *t, const double *own, const int32_t *gaps, int64_t m) {
    const fc_pass *pass = t->pass;
    const int64_t d = pass->model->n_numbers;
    double *a = t->scratch->inverse;
    vd score = vd_zero();
    for (int64_t i = 0; i < m; i++) {
        score = vd_add(score, line(own, fc_refunds_line(pass) + gaps[i]));
        for (int64_t j = 0; j < m && !pass->model->is_diagonal; j++)
            set_line(a, i * m + j, line(own, fc_precision_line(pass) + gaps[i] * d + gaps[j]));
    }
    for (int64_t p = 0; p < m && !pass->model->is_diagonal; p++) {
        const vd whole = line(own, fc_precision_line(pass) + gaps[p] * (d + 1));
        const vd pivot = vd_max(line(a, p * m + p), vd_mul(whole, vd_set(1e-15)));
        const vd reciprocal = vd_div(vd_set(1), pivot);
        score = vd_sub(score, vd_mul(vd_set(0.5), vd_log(pivot)));
        set_line(a, p * m + p, vd_set(1));
        for (int64_t j = 0; j < m; j++)
            set_line(a, p * m + j, vd_mul(line(a, p * m + j), reciprocal));
        for (int64_t i = 0; i < m; i++) {
            if (i == p)
                continue;
            const vd times = vd_sub(vd_zero(), line(a, i * m + p));
            set_line(a, i * m + p, vd_zero());
            for (int64_t j = 0; j < m; j++)
                add_to_line(a, i * m + j, vd_mul(times, line(a, p * m + j)));
        }
    }
    vd_store(t->gap_score, score);
}

static void fill_gaps(tile *t, const double *own, int r, double *z) {
    const fc_pass *pass = t->pass;
    const int32_t *gaps = t->scratch->gaps + t->gap_starts[r];
    const int64_t d = pass->model->n_numbers, m = t->gap_starts[r + 1] - t->gap_starts[r];
    if (t->inverted != t->pattern_of[r])
        invert_pattern(t, own, gaps, m);
    t->inverted = t->pattern_of[r];
    for (int64_t i = 0; i < m; i++)
        vd_store(z + gaps[i] * VD_LANES, vd_zero());
    if (pass->model->is_diagonal)
        return;
    double *inverse = t->scratch->inverse, *pulls = inverse + m * m * FC_LINE;
    for (int64_t i = 0; i < m; i++) {
        const double *row = own + (fc_precision_line(pass) + gaps[i] * d) * FC_LINE;
        vd pull = vd_zero();
        for (int64_t j = 0; j < d; j++)
            pull = vd_sub(pull, vd_mul(line(row, j), vd_load(z + j * VD_LANES)));
        set_line(pulls, i, pull);
    }
    for (int64_t i = 0; i < m; i++) {
        vd expected = vd_zero();
        for (int64_t j = 0; j < m; j++)
            expected = vd_mul_add(line(inverse, i * m + j), line(pulls, j), expected);
        vd_store(z + gaps[i] * VD_LANES, expected);
    }
}

/* Writes row r's deviations from a vector of means. Returns whether it has gaps. */
FC_INLINE bool deviate(tile *t, const double *own, int r, double *z) {
    const int64_t d = t->pass->model->n_numbers;
    const double *x = t->pass->rows->numbers + t->rows[r] * d;
    for (int64_t j = 0; j < d; j++)
        vd_store(z + j * VD_LANES, vd_sub(vd_set(x[j]), line(own, fc_means_line() + j)));
    if (d % 2)
        vd_store(z + d * VD_LANES, vd_zero());
    if (t->gap_starts[r + 1] == t->gap_starts[r])
        return false;
    fill_gaps(t, own, r, z);
    return true;
}

/* The squared Mahalanobis distances of ROWS rows. */
FC_INLINE void measure(const fc_pass *pass, const double *factor, const double *z, vd *squares) {
    const int64_t depth = pass->depth, stride = depth * VD_LANES;
    for (int r = 0; r < ROWS; r++)
        squares[r] = vd_zero();
    for (int64_t j = 0; j < depth && pass->model->is_diagonal; j++)
        for (int r = 0; r < ROWS; r++) {
            const vd x = vd_load(z + r * stride + j * VD_LANES);
            squares[r] = vd_mul_add(vd_mul(x, x), line(factor, j), squares[r]);
        }
    for (int64_t i = 0; i < depth && !pass->model->is_diagonal; i += 2) {
        vd upper[ROWS], lower[ROWS];
        for (int r = 0; r < ROWS; r++)
            upper[r] = lower[r] = vd_zero();
        for (int64_t j = 0; j < i + 2; j++, factor += 2 * FC_LINE)
            for (int r = 0; r < ROWS; r++) {
                const vd x = vd_load(z + r * stride + j * VD_LANES);
                upper[r] = vd_mul_add(line(factor, 0), x, upper[r]);
                lower[r] = vd_mul_add(line(factor, 1), x, lower[r]);
            }
        for (int r = 0; r < ROWS; r++)
            squares[r] =
                vd_add(squares[r], vd_mul_add(upper[r], upper[r], vd_mul(lower[r], lower[r])));
    }
}

/* The same for diagonal covariances and rows without gaps, whose deviations needn't be stored. */
FC_INLINE void measure_directly(const tile *t, const double *own, const int *listed, int count,
                                vd *squares) {
    const int64_t d = t->pass->model->n_numbers;
    const double *factor = own + fc_factors_line(t->pass) * FC_LINE, *x[ROWS];
    for (int r = 0; r < ROWS; r++) {
        x[r] = t->pass->rows->numbers + t->rows[listed[FC_MIN(r, count - 1)]] * d;
        squares[r] = vd_zero();
    }
    for (int64_t j = 0; j < d; j++)
        for (int r = 0; r < ROWS; r++) {
            const vd z = vd_sub(vd_set(x[r][j]), line(own, fc_means_line() + j));
            squares[r] = vd_mul_add(vd_mul(z, z), line(factor, j), squares[r]);
        }
}

FC_INLINE int64_t first_allowed(const fc_mixture_rows *rows, int64_t row) {
    return (int64_t)FC_MAX(rows->groups[row], 0) * rows->span;
}

static void score_vector(tile *t, int64_t cluster) {
    const fc_pass *pass = t->pass;
    const fc_mixture_rows *rows = pass->rows;
    const double *own = pass->blocks + fc_cluster_at(cluster, pass->model_lines);
    double *scores = t->scratch->scores + cluster, *z = t->scratch->deviations;
    const int64_t width = pass->width;
    int listed[TILE], n_listed = 0;
    for (int r = 0; r < t->count && !rows->groups; r++) {
        vd_store(scores + r * width, line(own, 0));
        listed[n_listed++] = r;
    }
    for (int r = 0; r < t->count && rows->groups; r++) {
        const int64_t low = first_allowed(rows, t->rows[r]) - cluster, high = low + rows->span;
        const vd_mask is_allowed =
            vd_both(vd_le(vd_set((double)low), vd_iota()), vd_lt(vd_iota(), vd_set((double)high)));
        vd_store(scores + r * width, vd_select(is_allowed, line(own, 0), vd_set(-INFINITY)));
        listed[n_listed] = r;
        n_listed += low < VD_LANES && high > 0;
    }
    for (int i = 0; i < n_listed && rows->indptr; i++) {
        const int64_t *span = rows->indptr + t->rows[listed[i]];
        vd sum = vd_load(scores + listed[i] * width);
        for (int64_t at = span[0]; at < span[1]; at++)
            sum = vd_add(sum, vd_load(pass->log_chances + rows->items[at] * width + cluster));
        vd_store(scores + listed[i] * width, sum);
    }
    const bool is_direct = pass->model->is_diagonal && !t->gap_starts[t->count];
    t->inverted = -1;
    for (int i = 0; i < n_listed && pass->depth; i += ROWS) {
        const int count = FC_MIN(ROWS, n_listed - i);
        vd squares[ROWS];
        for (int r = 0; r < count && !is_direct; r++) {
            double *score = scores + listed[i + r] * width;
            if (deviate(t, own, listed[i + r], z + r * pass->depth * VD_LANES))
                vd_store(score, vd_add(vd_load(score), vd_load(t->gap_score)));
        }
        if (is_direct)
            measure_directly(t, own, listed + i, count, squares);
        else
            measure(pass, own + fc_factors_line(pass) * FC_LINE, z, squares);
        for (int r = 0; r < count; r++) {
            double *score = scores + listed[i + r] * width;
            const vd most = vd_set(FARTHEST_SQUARE);
            const vd finite = vd_select(vd_lt(squares[r], most), squares[r], most);
            vd_store(score, vd_mul_add(finite, vd_set(-0.5), vd_load(score)));
        }
    }
}

/* Replaces scores by their odds against the row's highest. The vectors that count are listed first,
 * as no branch could foresee them. */
FC_INLINE void exponentiate(const tile *t, const double *highest) {
    const vd negligible = vd_set(NEGLIGIBLE);
    for (int64_t c = t->low; c < t->high; c += VD_LANES) {
        double *cells[TILE], behinds[TILE * VD_LANES];
        int n_listed = 0;
        for (int r = 0; r < t->count; r++) {
            double *score = cells[n_listed] = t->scratch->scores + r * t->pass->width + c;
            const vd behind = vd_sub(vd_load(score), vd_set(highest[r]));
            vd_store(behinds + n_listed * VD_LANES, behind);
            vd_store(score, vd_zero());
            n_listed += vd_bits(vd_lt(negligible, behind)) != 0;
        }
        for (int i = 0; i < n_listed; i++) {
            const vd behind = vd_load(behinds + i * VD_LANES);
            const vd odds = vd_exp(vd_max(behind, negligible));
            vd_store(cells[i], vd_select(vd_lt(negligible, behind), odds, vd_zero()));
        }
    }
}

/* Replaces scores by probabilities times weights, and returns the weighted log-likelihood. */
static double normalise(const tile *t) {
    const fc_pass *pass = t->pass;
    const fc_expectation *out = pass->out;
    const int64_t k = pass->model->n_clusters, width = pass->width, low = t->low, high = t->high;
    double highest[TILE], totals[TILE], logs[TILE], log_likelihood = 0;
    for (int r = 0; r < t->count; r++) {
        const double *scores = t->scratch->scores + r * width;
        vd top = vd_load(scores + low);
        for (int64_t c = low + VD_LANES; c < high; c += VD_LANES)
            top = vd_max(top, vd_load(scores + c));
        highest[r] = vd_greatest(top);
        if (out->labels) {
            int32_t label = (int32_t)low;
            for (int64_t c = low; c < high; c += VD_LANES) {
                const uint64_t ties = vd_bits(vd_le(vd_set(highest[r]), vd_load(scores + c)));
                if (ties) {
                    label = (int32_t)c + fc_lowest_bit(ties);
                    break;
                }
            }
            out->labels[t->rows[r]] = label;
        }
    }
    exponentiate(t, highest);
    for (int r = 0; r < TILE; r++) { /* four fixed lanes; the cells past `high` are 0 */
        const double *odds = t->scratch->scores + r * width;
        double sums[4] = {0};
        for (int64_t c = low; c < high && r < t->count; c += 4)
            for (int lane = 0; lane < 4; lane++)
                sums[lane] += odds[c + lane];
        const double total = (sums[0] + sums[2]) + (sums[1] + sums[3]);
        totals[r] = FC_MAX(total, 1);
    }
    for (int r = 0; r < TILE; r += VD_LANES)
        vd_store(logs + r, vd_log(vd_load(totals + r)));
    for (int r = 0; r < t->count; r++) {
        const int64_t row = t->rows[r];
        double *odds = t->scratch->scores + r * width;
        double weight = pass->rows->weights ? pass->rows->weights[row] : 1;
        weight = pass->rows->groups && pass->rows->groups[row] < 0 ? 0 : weight;
        log_likelihood += weight * (highest[r] + logs[r]);
        if (out->log_densities)
            out->log_densities[row] = highest[r] + logs[r];
        for (int64_t c = 0; c < k && out->probabilities; c++)
            out->probabilities[row * k + c] = low <= c && c < high ? odds[c] / totals[r] : 0;
        const vd scale = vd_set(weight / totals[r]);
        for (int64_t c = low; c < high; c += VD_LANES)
            vd_store(odds + c, vd_mul(vd_load(odds + c), scale));
    }
    return log_likelihood;
}

static void add_gaps(const tile *t, const double *own, int r, vd mass, double *sums) {
    const fc_pass *pass = t->pass;
    const int32_t *gaps = t->scratch->gaps + t->gap_starts[r];
    const int64_t m = t->gap_starts[r + 1] - t->gap_starts[r], base = fc_factors_line(pass);
    for (int64_t i = 0; i < m; i++) {
        add_to_line(sums, fc_refunds_line(pass) + gaps[i], mass);
        if (pass->model->is_diagonal)
            add_to_line(sums, base + gaps[i], vd_div(mass, line(own, base + gaps[i])));
        for (int64_t j = 0; j <= i && !pass->model->is_diagonal; j++)
            add_to_line(sums, base + fc_triangle_line(gaps[i], gaps[j]),
                        vd_mul(mass, line(t->scratch->inverse, i * m + j)));
    }
}

/* Adds the listed rows to the cells of rows i and i + 1 of a triangle, from column j on. */
FC_INLINE void add_products(const double *z, int64_t stride, const double *masses, int n_listed,
                            int64_t i, int64_t j, int n_columns, double *scatter) {
    double *cells = scatter + fc_triangle_line(i, j) * FC_LINE;
    vd sums[8];
    for (int cell = 0; cell < 2 * n_columns; cell++)
        sums[cell] = line(cells, cell);
    for (int r = 0; r < n_listed; r++, z += stride) {
        const vd mass = vd_load(masses + r * VD_LANES);
        const vd upper = vd_mul(mass, vd_load(z + i * VD_LANES));
        const vd lower = vd_mul(mass, vd_load(z + (i + 1) * VD_LANES));
        for (int column = 0; column < n_columns; column++) {
            const vd x = vd_load(z + (j + column) * VD_LANES);
            sums[2 * column] = vd_mul_add(upper, x, sums[2 * column]);
            sums[2 * column + 1] = vd_mul_add(lower, x, sums[2 * column + 1]);
        }
    }
    for (int cell = 0; cell < 2 * n_columns; cell++)
        set_line(cells, cell, sums[cell]);
}

/* Adds the listed rows to the deviations i and i + 1, and to their squares if those are given. */
FC_INLINE void add_moments(const double *z, int64_t stride, const double *masses, int n_listed,
                           int64_t i, double *sums, double *squares) {
    vd first[2], second[2];
    for (int half = 0; half < 2; half++) {
        first[half] = line(sums, i + half);
        second[half] = squares ? line(squares, i + half) : vd_zero();
    }
    for (int r = 0; r < n_listed; r++, z += stride)
        for (int half = 0; half < 2; half++) {
            const vd x = vd_load(z + (i + half) * VD_LANES);
            const vd weighted = vd_mul(vd_load(masses + r * VD_LANES), x);
            first[half] = vd_add(first[half], weighted);
            second[half] = vd_mul_add(weighted, x, second[half]);
        }
    for (int half = 0; half < 2; half++) {
        set_line(sums, i + half, first[half]);
        if (squares)
            set_line(squares, i + half, second[half]);
    }
}

/* The same for a few numbers from i on, of rows without gaps, whose deviations needn't be stored.
 */
FC_INLINE void add_moments_directly(const double *const *x, const double *own, const double *masses,
                                    int n_listed, int64_t i, int n_numbers, double *sums,
                                    double *squares) {
    vd first[4], second[4];
    for (int j = 0; j < n_numbers; j++) {
        first[j] = line(sums, i + j);
        second[j] = line(squares, i + j);
    }
    for (int r = 0; r < n_listed; r++)
        for (int j = 0; j < n_numbers; j++) {
            const vd z = vd_sub(vd_set(x[r][i + j]), line(own, fc_means_line() + i + j));
            const vd weighted = vd_mul(vd_load(masses + r * VD_LANES), z);
            first[j] = vd_add(first[j], weighted);
            second[j] = vd_mul_add(weighted, z, second[j]);
        }
    for (int j = 0; j < n_numbers; j++) {
        set_line(sums, i + j, first[j]);
        set_line(squares, i + j, second[j]);
    }
}

static void sum_vector(tile *t, int64_t cluster, double *part) {
    const fc_pass *pass = t->pass;
    const fc_mixture_rows *rows = pass->rows;
    const int64_t width = pass->width, stride = pass->depth * VD_LANES;
    const double *own = pass->blocks + fc_cluster_at(cluster, pass->model_lines);
    double *sums = part + fc_cluster_at(cluster, pass->sum_lines), *z = t->scratch->deviations;
    double *counts = part + pass->sum_lines * width + cluster, masses[TILE * VD_LANES];
    int listed[TILE], n_listed = 0;
    for (int r = 0; r < t->count; r++) {
        const vd mass = vd_load(t->scratch->scores + r * width + cluster);
        vd_store(masses + n_listed * VD_LANES, mass);
        listed[n_listed] = r;
        n_listed += vd_bits(vd_lt(vd_zero(), mass)) != 0;
    }
    const bool is_direct = pass->model->is_diagonal && !t->gap_starts[t->count];
    const int64_t d = pass->model->n_numbers;
    const double *x[TILE];
    vd size = line(sums, 0);
    t->inverted = -1;
    for (int i = 0; i < n_listed; i++) {
        const vd mass = vd_load(masses + i * VD_LANES);
        size = vd_add(size, mass);
        x[i] = d ? rows->numbers + t->rows[listed[i]] * d : NULL;
        if (!is_direct && deviate(t, own, listed[i], z + i * stride))
            add_gaps(t, own, listed[i], mass, sums);
        if (!rows->indptr)
            continue;
        const int64_t *span = rows->indptr + t->rows[listed[i]];
        for (const int32_t *item = rows->items + span[0], *end = rows->items + span[1]; item < end;
             item++)
            add_to_line(counts + *item * width, 0, mass);
    }
    set_line(sums, 0, size);
    double *deviations = sums + fc_means_line() * FC_LINE;
    double *scatter = sums + fc_factors_line(pass) * FC_LINE;
    for (int64_t i = 0; i + 4 <= d && n_listed && is_direct; i += 4)
        add_moments_directly(x, own, masses, n_listed, i, 4, deviations, scatter);
    for (int64_t i = d / 4 * 4; i < d && n_listed && is_direct; i++)
        add_moments_directly(x, own, masses, n_listed, i, 1, deviations, scatter);
    for (int64_t i = 0; i < pass->depth && n_listed && !is_direct; i += 2) {
        if (pass->model->is_diagonal) {
            add_moments(z, stride, masses, n_listed, i, deviations, scatter);
            continue;
        }
        add_moments(z, stride, masses, n_listed, i, deviations, NULL);
        for (int64_t j = 0; j < i; j += 4)
            add_products(z, stride, masses, n_listed, i, j, 4, scatter);
        if (i % 4 == 0)
            add_products(z, stride, masses, n_listed, i, i, 2, scatter);
    }
}

void FC_SIMD(fc_expect_tile)(const fc_pass *pass, const int32_t *listed, int count,
                             const fc_pass_scratch *scratch, double *part) {
    tile t = {.pass = pass, .scratch = scratch, .rows = listed, .count = count};
    t.high = pass->model->n_clusters;
    if (pass->rows->groups) { /* which rise along the tile */
        const int64_t end = first_allowed(pass->rows, listed[count - 1]) + pass->rows->span;
        t.low = first_allowed(pass->rows, listed[0]) / 4 * 4;
        t.low -= t.low % VD_LANES;
        t.high = FC_MIN(fc_round_up(end, 4), t.high);
    }
    find_gaps(&t);
    for (int64_t cluster = t.low; cluster < t.high; cluster += VD_LANES)
        score_vector(&t, cluster);
    part[fc_part_size(pass) - 1] += normalise(&t);
    for (int64_t cluster = t.low; cluster < t.high && pass->out->sizes; cluster += VD_LANES)
        sum_vector(&t, cluster, part);
}
