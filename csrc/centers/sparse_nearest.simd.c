/* The nearest centre of sparse rows. Each stored value adds to the products with a few vectors of
 * centres, which stay in registers. Where the float32 expansion can't tell the nearest, the errors
 * of record do, and a tie goes to the first centre. O(stored values x k) time.
 *
 * Invariant: a scaled error is within (1 - shrink) (A + C) + TINY of A + C - 2 dot, where A and C
 * are the squared lengths from the origin. A score is shrink C - 2 dot. */
#include "centers/sparse.h"

#include "centers/nearest.h"
#include "simd/vec.h"

enum { MOST_VECTORS = 8, AHEAD = 16 };
#define TOO_FAR 0x1p100 /* a squared length whose products could overflow */
#define TINY 0x1p-90    /* more than all that underflow can lose */

typedef struct {
    fc_cursor stored;
    float shrink;
    double square;
    vf least, second; /* of the scores in each lane */
} scoring;

FC_INLINE void score_block(int n_vectors, const fc_sparse_search *s, fc_origin origin,
                           int64_t first, scoring *row, float *scores) {
    const fc_sparse rows = row->stored.rows;
    const float *table = s->by_column + first;
    const int64_t stride = s->stride, n_stored = rows.indptr[rows.n_rows];
    const double scale = s->scale;
    double square = 0;
    vf dots[MOST_VECTORS];
    FC_UNROLL for (int v = 0; v < n_vectors; v++) dots[v] = vf_zero();
    FC_FOR_EACH_SHIFTED(x, origin, ((fc_cursor){rows, row->stored.at, row->stored.end, 0})) {
        const int64_t soon = x.row.at + AHEAD;
        const float *later = table + (soon < n_stored ? rows.indices[soon] : 0) * stride;
        const float *cells = table + x.column * stride;
        const double scaled = x.value * scale;
        const vf value = vf_set((float)scaled);
        square += scaled * scaled;
        FC_UNROLL for (int i = 0; i < n_vectors * VF_LANES; i += 16) FC_PREFETCH(later + i);
        FC_UNROLL for (int v = 0; v < n_vectors; v++) dots[v] =
            vf_fma(value, vf_load(cells + v * VF_LANES), dots[v]);
    }
    FC_UNROLL for (int v = 0; v < n_vectors; v++) {
        const vf shrunk = vf_mul(vf_set(row->shrink), vf_load(s->squares + first + v * VF_LANES));
        const vf score = vf_fma(vf_set(-2), dots[v], shrunk);
        vf_store(scores + first + v * VF_LANES, score);
        row->second = vf_min(row->second, vf_max(row->least, score));
        row->least = vf_min(row->least, score);
    }
    row->square = square;
}

FC_INLINE void score_row(const fc_sparse_search *s, fc_origin origin, scoring *row, float *scores) {
    for (int64_t first = 0; first < s->stride; first += MOST_VECTORS * VF_LANES)
        switch (FC_MIN((s->stride - first) / VF_LANES, MOST_VECTORS)) {
#define CASE(n_vectors)                                        \
    case n_vectors:                                            \
        score_block(n_vectors, s, origin, first, row, scores); \
        break;
            CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)
        }
}

/* Among the centres whose scores are not above the cutoff. */
static int32_t nearest_exactly(const fc_sparse_search *s, int32_t position, const float *scores,
                               double cutoff) {
    int32_t nearest = 0;
    double least = INFINITY;
    for (int32_t label = 0; label < s->centers->count; label++) {
        if (scores[label] > cutoff)
            continue;
        const double error = fc_sparse_error(s->members, position, s->centers, label, s->sizes);
        if (error < least)
            least = error, nearest = label;
    }
    return nearest;
}

static int32_t nearest_center(const fc_sparse_search *s, int32_t position, float *scores,
                              double *lead) {
    const fc_cursor stored = fc_member_cursor(s->members, position);
    const double n_terms = (double)fc_most_shifted(s->origin, stored);
    const double shrink = FC_MAX(1 - (n_terms + 16) * 0x1p-23, 0.5);
    scoring row = {stored, (float)shrink, 0, vf_set(INFINITY), vf_set(INFINITY)};
    if (s->origin.count)
        score_row(s, s->origin, &row, scores);
    else
        score_row(s, FC_NO_ORIGIN, &row, scores);
    *lead = 0;
    if (row.square > TOO_FAR || shrink == 0.5)
        return nearest_exactly(s, position, scores, INFINITY);

    const float least = vf_least(row.least);
    const vf_mask is_least = vf_eq(row.least, vf_set(least));
    const unsigned lanes = vf_bits(is_least);
    const float second =
        lanes & (lanes - 1) ? least : vf_least(vf_select(is_least, row.second, row.least));
    int32_t best = fc_lowest_bit(lanes);
    while (scores[best] != least)
        best += VF_LANES;
    const double own = shrink * row.square - TINY; /* with a score, a lower bound on the error */
    const double upper = least + own + 2 * ((1 - shrink) * (row.square + s->squares[best]) + TINY);
    if (second + own <= upper)
        return nearest_exactly(s, position, scores, upper - own);
    *lead = (sqrt(second + own) * (1 - FC_BOUND_MARGIN) - sqrt(upper)) / s->scale;
    return best;
}

void FC_SIMD(fc_nearest_sparse)(const fc_sparse_search *s, const int32_t *positions, int count,
                                int worker, int32_t *labels, double *leads) {
    float *scores = s->scores + worker * (s->stride + FC_SCORES_APART);
    for (int i = 0; i < count; i++)
        labels[i] = nearest_center(s, positions[i], scores, &leads[i]);
}
