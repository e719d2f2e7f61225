/* A tile of rows in one pass, and their deviations from a vector of means. For *.simd.c files.
 *
 * Gaps are marginalised through the precision P. With M the gaps of a row and z its deviation, the
 * expected z[M] is -inverse(P[M, M]) P[M, rest] z[rest], and their covariance is that inverse. The
 * filled row has the Mahalanobis distance of the other cells alone. Rows that follow each other
 * with the same gaps are a pattern, and share the inverse. */
#ifndef FC_MIXTURE_TILE_H
#define FC_MIXTURE_TILE_H

#include "mixture/lines.h"

enum { TILE = FC_MIXTURE_TILE, ROWS = FC_MIXTURE_ROWS };

typedef struct {
    const fc_pass *pass;
    const fc_pass_scratch *scratch;
    const int32_t *rows;
    int count;
    const double *x[TILE];
    bool has_gaps;
    uint8_t pattern_of[TILE];
    int32_t n_gaps[TILE]; /* by pattern */
    /* Of the vector of clusters at hand. See fc_pass.keeps_fills. */
    double *deviations, *inverse;
    int inverted; /* the pattern that `inverse` is of, or -1 */
    double gap_score[VD_LANES];
} tile;

/* Some of the tile's rows, rising, with a vector of figures for each. */
typedef struct {
    const uint8_t *rows;
    int count;
    double *figures;
} listing;

FC_INLINE vd vector(const double *vectors, int64_t at) { return vd_load(vectors + at * VD_LANES); }
FC_INLINE void set_vector(double *vectors, int64_t at, vd x) {
    vd_store(vectors + at * VD_LANES, x);
}

/* The numbers that a pattern lacks, rising, and then the others. */
FC_INLINE int32_t *columns_of(const tile *t, int pattern) {
    return t->scratch->columns + pattern * t->pass->model->n_numbers;
}

static void find_patterns(tile *t) {
    const int32_t d = (int32_t)t->pass->model->n_numbers;
    const int64_t n_words = t->pass->gap_words;
    const uint64_t *last = NULL;
    for (int r = 0, pattern = -1; r < t->count; r++) {
        const uint64_t *bits = t->pass->gap_bits + t->rows[r] * n_words;
        bool is_new = !last || bits[0] != last[0];
        for (int64_t word = 1; word < n_words && !is_new; word++)
            is_new = bits[word] != last[word];
        last = bits;
        if (is_new) {
            int32_t *columns = columns_of(t, ++pattern), m = 0;
            for (int32_t j = 0; j < d; j++) { /* what is wrong is overwritten */
                columns[m] = columns[d - 1 - (j - m)] = j;
                m += (int32_t)(bits[(uint32_t)j / 64] >> (uint32_t)j % 64 & 1);
            }
            t->n_gaps[pattern] = m;
            t->has_gaps |= m > 0;
        }
        t->pattern_of[r] = (uint8_t)pattern;
    }
}

/* Inverts P[M, M] by Gauss-Jordan steps, and notes what the gaps add to a row's score. */
FC_INLINE void invert_pattern(tile *t, const double *own, int pattern, int64_t m, bool is_scored) {
    const fc_pass *pass = t->pass;
    const int32_t *gaps = columns_of(t, pattern);
    const int64_t d = pass->model->n_numbers;
    double *a = t->inverse;
    vd score = vd_zero();
    for (int64_t i = 0; i < m; i++) {
        score = vd_add(score, line(own, fc_refunds_line(pass) + gaps[i]));
        for (int64_t j = 0; j < m && !pass->model->is_diagonal; j++)
            set_vector(a, i * m + j, line(own, fc_precision_line(pass) + gaps[i] * d + gaps[j]));
    }
    for (int64_t p = 0; p < m && !pass->model->is_diagonal; p++) {
        const vd whole = line(own, fc_precision_line(pass) + gaps[p] * (d + 1));
        const vd pivot = vd_max(vector(a, p * m + p), vd_mul(whole, vd_set(1e-15)));
        const vd reciprocal = vd_div(vd_set(1), pivot);
        if (is_scored)
            score = vd_sub(score, vd_mul(vd_set(0.5), vd_log(pivot)));
        set_vector(a, p * m + p, vd_set(1));
        for (int64_t j = 0; j < m; j++)
            set_vector(a, p * m + j, vd_mul(vector(a, p * m + j), reciprocal));
        for (int64_t i = 0; i < m; i++) {
            if (i == p)
                continue;
            const vd times = vd_sub(vd_zero(), vector(a, i * m + p));
            set_vector(a, i * m + p, vd_zero());
            for (int64_t j = 0; j < m; j++)
                set_vector(a, i * m + j,
                           vd_mul_add(times, vector(a, p * m + j), vector(a, i * m + j)));
        }
    }
    vd_store(t->gap_score, score);
    t->inverted = pattern;
}

/* Puts the expected deviations into the gaps of up to ROWS rows of the inverted pattern. */
FC_INLINE void fill_rows(const tile *t, const double *own, int64_t m, int count, double *z) {
    const int32_t *columns = columns_of(t, t->inverted);
    const int64_t d = t->pass->model->n_numbers, depth = t->pass->depth;
    const bool is_full = !t->pass->model->is_diagonal;
    double *inverse = t->inverse;
    vd sums[ROWS];
    for (int64_t i = 0; i < m && is_full; i++) {
        const double *precision = own + (fc_precision_line(t->pass) + columns[i] * d) * FC_LINE;
        for (int r = 0; r < count; r++)
            sums[r] = vd_zero();
        for (const int32_t *j = columns + m; j < columns + d; j++)
            for (int r = 0; r < count; r++)
                sums[r] = vd_sub(sums[r], vd_mul(line(precision, *j), vector(z, r * depth + *j)));
        for (int r = 0; r < count; r++)
            set_vector(inverse, m * m + i * ROWS + r, sums[r]);
    }
    for (int64_t i = 0; i < m; i++) {
        for (int r = 0; r < count; r++)
            sums[r] = vd_zero();
        for (int64_t j = 0; j < m && is_full; j++)
            for (int r = 0; r < count; r++)
                sums[r] = vd_mul_add(vector(inverse, i * m + j),
                                     vector(inverse, m * m + j * ROWS + r), sums[r]);
        for (int r = 0; r < count; r++)
            set_vector(z, r * depth + columns[i], sums[r]);
    }
}

/* Adds the gaps of the inverted pattern, and their covariance, for rows of this total mass. */
FC_INLINE void add_gaps(const tile *t, const double *own, int64_t m, vd mass, double *sums) {
    const fc_pass *pass = t->pass;
    const int32_t *gaps = columns_of(t, t->inverted);
    const int64_t base = fc_factors_line(pass);
    for (int64_t i = 0; i < m; i++) {
        add_to_line(sums, fc_refunds_line(pass) + gaps[i], mass);
        if (pass->model->is_diagonal)
            add_to_line(sums, base + gaps[i], vd_div(mass, line(own, base + gaps[i])));
        for (int64_t j = 0; j <= i && !pass->model->is_diagonal; j++)
            add_to_line(sums, base + fc_triangle_line(gaps[i], gaps[j]),
                        vd_mul(mass, vector(t->inverse, i * m + j)));
    }
}

/* Where the pattern of listed row `begin` ends. */
FC_INLINE int end_of_pattern(const tile *t, listing listed, int begin) {
    const int pattern = t->pattern_of[listed.rows[begin]];
    if (t->pattern_of[listed.rows[listed.count - 1]] == pattern)
        return listed.count;
    while (t->pattern_of[listed.rows[begin]] == pattern)
        begin++;
    return begin;
}

/* As fill_gaps, for listed rows that are all of one pattern with m gaps. */
FC_INLINE void fill_pattern(tile *t, const double *own, listing listed, int64_t m, double *z,
                            double *sums) {
    const int64_t stride = t->pass->depth * VD_LANES;
    const int pattern = t->pattern_of[listed.rows[0]];
    if (t->inverted != pattern)
        invert_pattern(t, own, pattern, m, !sums);
    int i = z ? 0 : listed.count;
    for (; i + ROWS <= listed.count; i += ROWS)
        fill_rows(t, own, m, ROWS, z + i * stride);
    for (; i < listed.count; i++)
        fill_rows(t, own, m, 1, z + i * stride);
    vd mass = vd_zero();
    for (i = 0; i < listed.count && sums; i++)
        mass = vd_add(mass, vector(listed.figures, i));
    if (sums)
        add_gaps(t, own, m, mass, sums);
    for (i = 0; i < listed.count && !sums; i++)
        set_vector(listed.figures, i, vd_add(vector(listed.figures, i), vd_load(t->gap_score)));
}

/* Fills the gaps of `z`, unless that is NULL. With `sums` the figures are masses, and the gaps are
 * added there. Else they are scores. Most patterns have a gap or two, and get unrolled loops. */
static void fill_gaps(tile *t, const double *own, listing listed, double *z, double *sums) {
    for (int begin = 0, end; begin < listed.count; begin = end) {
        end = end_of_pattern(t, listed, begin);
        const listing some = {listed.rows + begin, end - begin, listed.figures + begin * VD_LANES};
        const int64_t m = t->n_gaps[t->pattern_of[some.rows[0]]];
        double *first = z ? z + begin * t->pass->depth * VD_LANES : NULL;
        if (m == 1)
            fill_pattern(t, own, some, 1, first, sums);
        else if (m == 2)
            fill_pattern(t, own, some, 2, first, sums);
        else if (m)
            fill_pattern(t, own, some, m, first, sums);
    }
}

FC_INLINE bool keeps_fills(const tile *t) { return t->has_gaps && t->pass->keeps_fills; }

FC_INLINE void turn_to(tile *t, int64_t cluster) {
    const fc_pass *pass = t->pass;
    const int64_t own = keeps_fills(t) ? cluster : 0;
    t->deviations = t->scratch->deviations + own * fc_deviation_lines(pass);
    t->inverse = t->scratch->inverse + own * fc_inverse_lines(pass);
}

/* The deviations that were kept at their rows' places, closed up for those that are still listed.
 */
FC_INLINE void close_up_deviations(const tile *t, listing listed, int64_t depth) {
    for (int i = 0; i < listed.count && listed.rows[listed.count - 1] >= listed.count; i++)
        for (int64_t j = 0; j < depth; j++)
            set_vector(t->deviations, i * depth + j,
                       vector(t->deviations, listed.rows[i] * depth + j));
}

/* The listed rows' deviations, one after another. `sums` is as for fill_gaps. */
FC_INLINE const double *deviate(tile *t, const double *own, listing listed, int64_t d,
                                double *sums) {
    const int64_t depth = d + d % 2;
    if (sums && keeps_fills(t)) {
        close_up_deviations(t, listed, depth);
        fill_gaps(t, own, listed, NULL, sums);
        return t->deviations;
    }
    double *first = t->deviations + (keeps_fills(t) ? listed.rows[0] * depth * VD_LANES : 0);
    double *z = first;
    for (int i = 0; i < listed.count; i++, z += depth * VD_LANES) {
        const double *x = t->x[listed.rows[i]];
        for (int64_t j = 0; j < d; j++)
            set_vector(z, j, vd_sub(vd_set(x[j]), line(own, fc_means_line() + j)));
        if (d % 2)
            set_vector(z, d, vd_zero());
    }
    if (t->has_gaps)
        fill_gaps(t, own, listed, first, sums);
    return first;
}

#endif
