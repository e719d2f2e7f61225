/* Scores a tile of rows in every cluster, and adds them to the clusters' sums.
 *
 * A probability under 2^-53 of the row's highest counts as 0, and a vector of such is struck off
 * its clusters' listing. That adds the same as adding the zeros, so the width of vectors changes no
 * bit. For few numbers the loops are unrolled, and deviations stay in registers. */
#include "mixture/tile.h"
#include "mixture/squares.h"
#include "simd/transpose.h"

#define NEGLIGIBLE (-36.7) /* log 2^-53 */
#define FARTHEST_SQUARE 1e300

enum { NARROW = FC_MIXTURE_NARROW };
#define FOR_EACH_NARROW(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)

/* The squared Mahalanobis distances of ROWS rows in a vector of clusters, or else of ROWS vectors
 * of rows in one cluster with a full covariance. */
FC_INLINE void measure(const fc_pass *pass, const double *factor, const double *z, bool is_one,
                       vd *squares) {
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
                upper[r] = vd_mul_add(is_one ? vd_set(factor[0]) : line(factor, 0), x, upper[r]);
                lower[r] =
                    vd_mul_add(is_one ? vd_set(factor[FC_LINE]) : line(factor, 1), x, lower[r]);
            }
        for (int r = 0; r < ROWS; r++)
            squares[r] =
                vd_add(squares[r], vd_mul_add(upper[r], upper[r], vd_mul(lower[r], lower[r])));
    }
}

/* The same for diagonal covariances and rows without gaps, whose deviations needn't be stored. */
FC_INLINE void measure_directly(const tile *t, const double *own, listing listed, vd *squares) {
    const int64_t d = t->pass->model->n_numbers;
    const double *factor = own + fc_factors_line(t->pass) * FC_LINE, *x[ROWS];
    for (int r = 0; r < ROWS; r++) {
        x[r] = t->x[listed.rows[FC_MIN(r, listed.count - 1)]];
        squares[r] = vd_zero();
    }
    for (int64_t j = 0; j < d; j++)
        for (int r = 0; r < ROWS; r++) {
            const vd z = vd_sub(vd_set(x[r][j]), line(own, fc_means_line() + j));
            squares[r] = vd_mul_add(vd_mul(z, z), line(factor, j), squares[r]);
        }
}

/* Finishes the score of listed row i. */
FC_INLINE void charge(listing listed, int i, vd square, double *tops) {
    const vd most = vd_set(FARTHEST_SQUARE);
    const vd finite = vd_select(vd_lt(square, most), square, most);
    const vd score = vd_mul_add(finite, vd_set(-0.5), vector(listed.figures, i));
    set_vector(listed.figures, i, score);
    set_vector(tops, listed.rows[i], vd_max(vector(tops, listed.rows[i]), score));
}

FC_INLINE void score_narrow(tile *t, const double *own, listing listed, int d, bool has_gaps,
                            double *tops) {
    const double *factor = own + fc_factors_line(t->pass) * FC_LINE;
    const double *filled = has_gaps ? deviate(t, own, listed, d, NULL) : NULL;
    for (int r = 0; r < listed.count; r++) {
        const double *x = t->x[listed.rows[r]];
        vd z[NARROW], square = vd_zero();
        FC_UNROLL
        for (int i = 0; i < d; i++) {
            z[i] = has_gaps ? vector(filled, r * (d + d % 2) + i)
                            : vd_sub(vd_set(x[i]), line(own, fc_means_line() + i));
            vd along = vd_mul(line(factor, fc_triangle_line(i, 0)), z[0]);
            FC_UNROLL
            for (int j = 1; j <= i; j++)
                along = vd_mul_add(line(factor, fc_triangle_line(i, j)), z[j], along);
            square = i ? vd_mul_add(along, along, square) : vd_mul(along, along);
        }
        charge(listed, r, square, tops);
    }
}

/* A vector for each number, of the listed rows from `first` on. Numbers are more than lanes. */
FC_INLINE void turn_rows(const tile *t, listing listed, int first, double *cells) {
    const int64_t d = t->pass->model->n_numbers;
    const double *x[VD_LANES];
    for (int lane = 0; lane < VD_LANES; lane++)
        x[lane] = t->x[listed.rows[FC_MIN(first + lane, listed.count - 1)]];
    set_vector(cells, t->pass->depth - 1, vd_zero());
    for (int64_t next = 0; next < d; next += VD_LANES) {
        const int64_t j = FC_MIN(next, d - VD_LANES);
        vd square[VD_LANES];
        for (int lane = 0; lane < VD_LANES; lane++)
            square[lane] = vd_load(x[lane] + j);
        vd_transpose(square);
        for (int lane = 0; lane < VD_LANES; lane++)
            set_vector(cells, j + lane, square[lane]);
    }
}

/* Scores only the clusters of these lanes, with vectors across rows, to the same bits. */
static void score_lanes(const tile *t, const double *own, listing listed, uint64_t lanes,
                        double *tops) {
    enum { BATCH = ROWS * VD_LANES };
    const int64_t depth = t->pass->depth;
    double *cells = t->deviations, *z = cells + BATCH * depth;
    for (int first = 0; first < listed.count; first += BATCH) {
        vd found[ROWS][VD_LANES];
        for (int r = 0; r < ROWS; r++) {
            turn_rows(t, listed, first + r * VD_LANES, cells + r * depth * VD_LANES);
            for (int lane = 0; lane < VD_LANES; lane++)
                found[r][lane] = vd_zero();
        }
        for (uint64_t left = lanes; left; left &= left - 1) {
            const int lane = fc_lowest_bit(left);
            for (int64_t j = 0; j < depth; j++) {
                const vd mean = vd_set(own[(fc_means_line() + j) * FC_LINE + lane]);
                for (int r = 0; r < ROWS; r++)
                    set_vector(z, r * depth + j, vd_sub(vector(cells, r * depth + j), mean));
            }
            vd squares[ROWS];
            measure(t->pass, own + fc_factors_line(t->pass) * FC_LINE + lane, z, true, squares);
            for (int r = 0; r < ROWS; r++)
                found[r][lane] = squares[r];
        }
        for (int r = 0; r < ROWS; r++)
            vd_transpose(found[r]);
        for (int r = 0; r < FC_MIN(BATCH, listed.count - first); r++)
            charge(listed, first + r, found[r / VD_LANES][r % VD_LANES], tops);
    }
}

static void score_wide(tile *t, const double *own, listing listed, double *tops) {
    const fc_pass *pass = t->pass;
    if (!pass->model->is_diagonal && !pass->most_gaps && pass->depth) {
        uint64_t lanes = 0; /* without those past the last cluster, or outside the rows' groups */
        for (int i = 0; i < listed.count; i++)
            lanes |= vd_bits(vd_lt(vd_set(-INFINITY), vector(listed.figures, i)));
        if (lanes != (1u << VD_LANES) - 1) {
            score_lanes(t, own, listed, lanes, tops);
            return;
        }
    }
    for (int i = 0; i < listed.count; i += ROWS) {
        const listing few = {listed.rows + i, FC_MIN(ROWS, listed.count - i),
                             listed.figures + i * VD_LANES};
        vd squares[ROWS];
        if (pass->model->is_diagonal && !t->has_gaps) {
            measure_directly(t, own, few, squares);
        } else {
            const double *z = deviate(t, own, few, pass->model->n_numbers, NULL);
            measure(pass, own + fc_factors_line(pass) * FC_LINE, z, false, squares);
        }
        for (int r = 0; r < few.count; r++)
            charge(few, r, squares[r], tops);
    }
}

FC_INLINE int64_t first_allowed(const fc_mixture_rows *rows, int64_t row) {
    return (int64_t)FC_MAX(rows->groups[row], 0) * rows->span;
}

/* The listing of the vector of clusters that starts here. */
FC_INLINE listing listing_of(const tile *t, int64_t cluster) {
    const fc_pass_scratch *own = t->scratch;
    return (listing){own->listed + cluster * TILE, own->n_listed[cluster],
                     own->scores + cluster * TILE};
}

/* Lists the rows that may be in these clusters, with the scores that they would have at the means.
 */
FC_INLINE listing list_rows(const tile *t, int64_t cluster, vd peak) {
    const fc_mixture_rows *rows = t->pass->rows;
    uint8_t *listed = t->scratch->listed + cluster * TILE;
    double *scores = t->scratch->scores + cluster * TILE;
    int count = rows->groups ? 0 : t->count;
    for (int r = 0; r < TILE; r++)
        listed[r] = (uint8_t)r;
    for (int r = 0; r < count; r++)
        set_vector(scores, r, peak);
    for (int r = 0; r < t->count && rows->groups; r++) {
        const int64_t low = first_allowed(rows, t->rows[r]) - cluster, high = low + rows->span;
        const vd_mask is_allowed =
            vd_both(vd_le(vd_set((double)low), vd_iota()), vd_lt(vd_iota(), vd_set((double)high)));
        set_vector(scores, count, vd_select(is_allowed, peak, vd_set(-INFINITY)));
        listed[count] = (uint8_t)r;
        count += low < VD_LANES && high > 0;
    }
    t->scratch->n_listed[cluster] = (uint8_t)count;
    return listing_of(t, cluster);
}

/* `tops` has each row's highest score in each lane. */
static void score_vector(tile *t, int64_t cluster, double *tops) {
    const fc_pass *pass = t->pass;
    const fc_mixture_rows *rows = pass->rows;
    const double *own = pass->blocks + fc_cluster_at(cluster, pass->model_lines);
    const double *chances = pass->log_chances + fc_cluster_at(cluster, pass->model->n_items);
    const listing listed = list_rows(t, cluster, line(own, 0));
    if (pass->is_foregone) {
        for (int i = 0; i < listed.count; i++)
            charge(listed, i, vd_zero(), tops);
        return;
    }
    for (int i = 0; i < listed.count && rows->indptr; i++) {
        const int64_t *span = rows->indptr + t->rows[listed.rows[i]];
        vd sum = vector(listed.figures, i);
        for (const int32_t *item = rows->items + span[0], *end = rows->items + span[1]; item < end;
             item++)
            sum = vd_add(sum, line(chances, *item));
        set_vector(listed.figures, i, sum);
    }
    turn_to(t, cluster);
    t->inverted = -1;
    switch (pass->model->is_diagonal ? 0 : pass->model->n_numbers) {
#define SCORE(d)                                                    \
    case d:                                                         \
        t->has_gaps ? score_narrow(t, own, listed, d, true, tops)   \
                    : score_narrow(t, own, listed, d, false, tops); \
        break;
        FOR_EACH_NARROW(SCORE)
    default:
        score_wide(t, own, listed, tops);
    }
    t->scratch->inverted[cluster] = (int8_t)t->inverted;
}

typedef struct {
    double highest[TILE];
    double totals[TILE * FC_LINE];  /* of the odds, in fixed lanes */
    double firsts[TILE * VD_LANES]; /* by lane: the first cluster with the highest score */
} row_figures;

/* Replaces scores by their odds against the row's highest. The vectors that count are listed first,
 * as no branch could foresee them. */
static void exponentiate(const tile *t, int64_t cluster, row_figures *by_row) {
    const listing all = listing_of(t, cluster);
    const vd negligible = vd_set(NEGLIGIBLE), clusters = vd_add(vd_iota(), vd_set((double)cluster));
    uint8_t *listed = t->scratch->listed + cluster * TILE;
    const int first_row = listed[0]; /* the others follow it */
    const double *highest = by_row->highest + first_row;
    uint64_t counting = 0;
    for (int i = all.count - 1; i >= 0; i--) {
        const vd behind = vd_sub(vector(all.figures, i), vd_set(highest[i]));
        counting = 2 * counting + (vd_bits(vd_lt(negligible, behind)) != 0);
    }
    int i = 0;
    for (; counting; counting &= counting - 1, i++) {
        const int from = fc_lowest_bit(counting), r = listed[i] = (uint8_t)(first_row + from);
        const vd behind = vd_sub(vector(all.figures, from), vd_set(highest[from]));
        const vd first = vector(by_row->firsts, r);
        const vd odds =
            vd_select(vd_lt(negligible, behind), vd_exp(vd_max(behind, negligible)), vd_zero());
        set_vector(all.figures, i, odds);
        add_to_line(by_row->totals + cluster % FC_LINE, r, odds);
        set_vector(by_row->firsts, r,
                   vd_select(vd_le(vd_zero(), behind), vd_min(first, clusters), first));
    }
    t->scratch->n_listed[cluster] = (uint8_t)i;
}

/* Writes the rows' results, and what turns their odds into masses. Returns the log-likelihood. */
static double normalise(const tile *t, int64_t low, int64_t high, const double *tops,
                        double *scales) {
    const fc_mixture_rows *rows = t->pass->rows;
    const fc_expectation *out = t->pass->out;
    const int64_t k = t->pass->model->n_clusters;
    double totals[TILE], logs[TILE], log_likelihood = 0;
    row_figures by_row;
    memset(by_row.totals, 0, sizeof by_row.totals);
    for (int r = 0; r < t->count; r++) {
        by_row.highest[r] = vd_greatest(vector(tops, r));
        set_vector(by_row.firsts, r, vd_set((double)(high - 1)));
    }
    for (int64_t cluster = low; cluster < high; cluster += VD_LANES)
        exponentiate(t, cluster, &by_row);
    for (int r = 0; r < TILE; r++) {
        const double *s = by_row.totals + r * FC_LINE;
        const double total = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
        totals[r] = FC_MAX(total, 1);
    }
    for (int r = 0; r < TILE; r += VD_LANES)
        vd_store(logs + r, vd_log(vd_load(totals + r)));
    for (int r = 0; r < t->count; r++) {
        const int64_t row = t->rows[r];
        double weight = rows->weights ? rows->weights[row] : 1;
        weight = rows->groups && rows->groups[row] < 0 ? 0 : weight;
        scales[r] = weight / totals[r];
        log_likelihood += weight * (by_row.highest[r] + logs[r]);
        if (out->labels)
            out->labels[row] = (int32_t)vd_least(vector(by_row.firsts, r));
        if (out->log_densities)
            out->log_densities[row] = by_row.highest[r] + logs[r];
        if (out->probabilities)
            memset(out->probabilities + row * k, 0, (size_t)k * sizeof(double));
    }
    for (int64_t cluster = low; cluster < high && out->probabilities; cluster += VD_LANES) {
        const listing listed = listing_of(t, cluster);
        for (int i = 0; i < listed.count; i++)
            for (int64_t lane = 0; lane < FC_MIN(VD_LANES, k - cluster); lane++)
                out->probabilities[t->rows[listed.rows[i]] * k + cluster + lane] =
                    listed.figures[i * VD_LANES + lane] / totals[listed.rows[i]];
    }
    return log_likelihood;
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

/* The deviations and the whole triangle at once, whose sums nearly fit in the registers. */
FC_INLINE void sum_narrow(tile *t, const double *own, listing listed, int d, bool has_gaps,
                          double *sums) {
    double *scatter = sums + fc_factors_line(t->pass) * FC_LINE;
    const double *filled = has_gaps ? deviate(t, own, listed, d, sums) : NULL;
    vd first[NARROW], second[NARROW][NARROW];
    FC_UNROLL
    for (int i = 0; i < d; i++) {
        first[i] = line(sums, fc_means_line() + i);
        FC_UNROLL
        for (int j = 0; j <= i; j++)
            second[i][j] = line(scatter, fc_triangle_line(i, j));
    }
    for (int r = 0; r < listed.count; r++) {
        const double *x = t->x[listed.rows[r]];
        vd z[NARROW];
        FC_UNROLL
        for (int i = 0; i < d; i++) {
            z[i] = has_gaps ? vector(filled, r * (d + d % 2) + i)
                            : vd_sub(vd_set(x[i]), line(own, fc_means_line() + i));
            const vd weighted = vd_mul(vector(listed.figures, r), z[i]);
            first[i] = vd_add(first[i], weighted);
            FC_UNROLL
            for (int j = 0; j <= i; j++)
                second[i][j] = vd_mul_add(weighted, z[j], second[i][j]);
        }
    }
    FC_UNROLL
    for (int i = 0; i < d; i++) {
        set_line(sums, fc_means_line() + i, first[i]);
        FC_UNROLL
        for (int j = 0; j <= i; j++)
            set_line(scatter, fc_triangle_line(i, j), second[i][j]);
    }
}

static void sum_wide(tile *t, const double *own, listing listed, double *sums) {
    const fc_pass *pass = t->pass;
    const int64_t d = pass->model->n_numbers, stride = pass->depth * VD_LANES;
    const double *masses = listed.figures;
    const int n_listed = listed.count;
    double *deviations = sums + fc_means_line() * FC_LINE;
    double *scatter = sums + fc_factors_line(pass) * FC_LINE;
    if (pass->model->is_diagonal && !t->has_gaps) {
        const double *x[TILE];
        for (int i = 0; i < n_listed; i++)
            x[i] = t->x[listed.rows[i]];
        for (int64_t i = 0; i + 4 <= d; i += 4)
            add_moments_directly(x, own, masses, n_listed, i, 4, deviations, scatter);
        for (int64_t i = d / 4 * 4; i < d; i++)
            add_moments_directly(x, own, masses, n_listed, i, 1, deviations, scatter);
        return;
    }
    const double *z = deviate(t, own, listed, d, sums);
    for (int64_t i = 0; i < pass->depth; i += 2) {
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

static void sum_vector(tile *t, int64_t cluster, const double *scales, double *part) {
    const fc_pass *pass = t->pass;
    const fc_mixture_rows *rows = pass->rows;
    const double *own = pass->blocks + fc_cluster_at(cluster, pass->model_lines);
    double *sums = part + fc_cluster_at(cluster, pass->sum_lines);
    double *counts =
        part + pass->sum_lines * pass->width + fc_cluster_at(cluster, pass->model->n_items);
    const listing listed = listing_of(t, cluster);
    vd size = line(sums, 0);
    for (int i = 0; i < listed.count; i++) {
        const vd mass = vd_mul(vector(listed.figures, i), vd_set(scales[listed.rows[i]]));
        set_vector(listed.figures, i, mass);
        size = vd_add(size, mass);
        if (!rows->indptr)
            continue;
        const int64_t *span = rows->indptr + t->rows[listed.rows[i]];
        for (const int32_t *item = rows->items + span[0], *end = rows->items + span[1]; item < end;
             item++)
            add_to_line(counts, *item, mass);
    }
    set_line(sums, 0, size);
    turn_to(t, cluster);
    if (pass->own_cells) {
        for (int lane = 0; lane < VD_LANES; lane++)
            sum_cluster(t, cluster + lane, listed, part);
        return;
    }
    t->inverted = keeps_fills(t) ? t->scratch->inverted[cluster] : -1;
    switch (pass->model->is_diagonal ? 0 : pass->model->n_numbers) {
#define SUM(d)                                                    \
    case d:                                                       \
        t->has_gaps ? sum_narrow(t, own, listed, d, true, sums)   \
                    : sum_narrow(t, own, listed, d, false, sums); \
        break;
        FOR_EACH_NARROW(SUM)
    default:
        sum_wide(t, own, listed, sums);
    }
}

void FC_SIMD(fc_expect_tile)(const fc_pass *pass, const int32_t *listed, int count,
                             const fc_pass_scratch *scratch, double *part) {
    const fc_mixture_rows *rows = pass->rows;
    const int64_t d = pass->model->n_numbers;
    tile t = {.pass = pass, .scratch = scratch, .rows = listed, .count = count};
    double tops[TILE * VD_LANES], scales[TILE];
    int64_t low = 0, high = pass->model->n_clusters; /* the clusters that the rows may be in */
    if (rows->groups) {                              /* which rise along the tile */
        low = first_allowed(rows, listed[0]) / VD_LANES * VD_LANES;
        high = FC_MIN(first_allowed(rows, listed[count - 1]) + rows->span, high);
    }
    for (int r = 0; r < count; r++) {
        t.x[r] = d ? rows->numbers + listed[r] * d : NULL;
        set_vector(tops, r, vd_set(-INFINITY));
    }
    if (pass->most_gaps)
        find_patterns(&t);
    for (int64_t cluster = low; cluster < high; cluster += VD_LANES)
        score_vector(&t, cluster, tops);
    part[fc_part_size(pass) - 1] += normalise(&t, low, high, tops, scales);
    for (int64_t cluster = low; cluster < high && pass->out->sizes; cluster += VD_LANES)
        if (scratch->n_listed[cluster])
            sum_vector(&t, cluster, scales, part);
}
