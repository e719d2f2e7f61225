/* The join's kernel. A panel of rows is transposed once, so that lanes hold rows, and stays in the
 * first-level cache while the queries stream past it, ROWS at a time, with their sums in registers.
 */
#include "neighbors/join_tile.h"

#include "simd/dots.h"

enum {
    ROWS = VEC_REGISTERS == 32 ? 8 : 4,
    WIDTH = 2 * VF_LANES,
    ROWS_PER_MASK = WIDTH > 16 ? 2 : 4
};

typedef struct {
    float steps[WIDTH], squares[WIDTH], errors[WIDTH], reach[WIDTH];
    int32_t positions[WIDTH], groups[WIDTH];
    int count;
    int32_t *words;  /* by word, then row */
    int32_t *starts; /* by run, then row: minus what the queries' offset will add */
} panel;

FC_INLINE int64_t run_length(bool in_bytes, int64_t n_words) {
    return in_bytes && VB_RUN > 0 ? VB_RUN : n_words;
}

FC_INLINE vp offsets(void) { return vp_set((int32_t)(VB_OFFSET * 0x01010101u)); }

FC_INLINE void fill_panel(bool in_bytes, const fc_side *side, const int32_t *positions, panel *p) {
    const fc_rounded *rounded = side->rounded;
    const int64_t n_words = rounded->n_words, run = run_length(in_bytes, n_words);
    const int32_t *rows[WIDTH];
    for (int j = 0; j < WIDTH; j++) {
        const int32_t position = p->positions[j] = positions[FC_MIN(j, p->count - 1)];
        const fc_rounding *rounding = &rounded->roundings[position];
        rows[j] = rounded->words + position * rounded->stride;
        p->steps[j] = -2 * rounding->step;
        p->squares[j] = rounding->square;
        p->errors[j] = rounding->error;
        p->groups[j] = side->groups ? side->groups[position] : 0;
    }
    for (int lane = 0; lane < p->count; lane += VF_LANES) {
        for (int64_t word = 0; word < n_words; word += VF_LANES) {
            vp square[VF_LANES];
            FC_UNROLL for (int j = 0; j < VF_LANES; j++) square[j] = vp_load(rows[lane + j] + word);
            vp_transpose(square);
            FC_UNROLL for (int j = 0; j < VF_LANES; j++) vp_store(
                p->words + (word + j) * WIDTH + lane, in_bytes ? vb_lower(square[j]) : square[j]);
        }
        for (int64_t first = 0; in_bytes && first < n_words; first += run) {
            vp added = vp_set(0);
            for (int64_t word = first; VB_OFFSET > 0 && word < FC_MIN(first + run, n_words); word++)
                added = vb_dot(offsets(), vp_load(p->words + word * WIDTH + lane), added);
            vp_store(p->starts + first / run * WIDTH + lane, vb_negate(added));
        }
    }
}

FC_INLINE void add_word(bool in_bytes, int n_vectors, const int32_t *const *rows, int64_t word,
                        const int32_t *words, vp sums[ROWS][2]) {
    vp lanes[2];
    FC_UNROLL for (int v = 0; v < n_vectors; v++) lanes[v] =
        vp_load_once(words + word * WIDTH + v * VF_LANES);
    FC_UNROLL for (int r = 0; r < ROWS; r++) {
        int32_t bits;
        memcpy(&bits, rows[r] + word, sizeof bits);
        const vp x = vp_set(bits);
        FC_UNROLL for (int v = 0; v < n_vectors; v++) sums[r][v] =
            in_bytes ? vb_dot(x, lanes[v], sums[r][v]) : vw_dot(x, lanes[v], sums[r][v]);
    }
}

#define EACH_SUM \
    FC_UNROLL for (int r = 0; r < ROWS; r++) FC_UNROLL for (int v = 0; v < n_vectors; v++)

FC_INLINE void multiply(bool in_bytes, int n_vectors, const int32_t *const *rows, const panel *p,
                        int64_t n_words, vp totals[ROWS][2]) {
    const int32_t *words = p->words, *starts = p->starts;
    if (!in_bytes || !VB_RUN) {
        EACH_SUM totals[r][v] = in_bytes ? vp_load(starts + v * VF_LANES) : vp_set(0);
        for (int64_t word = 0; word < n_words; word++)
            add_word(in_bytes, n_vectors, rows, word, words, totals);
        return;
    }
    EACH_SUM totals[r][v] = vp_set(0);
    for (int64_t first = 0; first < n_words; first += VB_RUN, starts += WIDTH) {
        vp sums[ROWS][2];
        FC_UNROLL for (int r = 0; r < ROWS; r++) FC_PREFETCH(rows[ROWS + r] + first);
        EACH_SUM sums[r][v] = vp_load(starts + v * VF_LANES);
        if (first + VB_RUN <= n_words) {
            FC_UNROLL for (int word = 0; word < VB_RUN; word++)
                add_word(true, n_vectors, rows, first + word, words, sums);
        } else {
            for (int64_t word = first; word < n_words; word++)
                add_word(true, n_vectors, rows, word, words, sums);
        }
        EACH_SUM totals[r][v] = vp_add(totals[r][v], vb_widen(sums[r][v]));
    }
}

/* The lanes that may be within reach of one query. */
FC_INLINE uint64_t within_reach(int n_vectors, const fc_rounding *query, float reach,
                                const panel *p, const vp *products, float *squares) {
    uint64_t bits = 0;
    FC_UNROLL for (int v = 0; v < n_vectors; v++) {
        const int j = v * VF_LANES;
        const vf scaled = vf_mul(vp_to_floats(products[v]), vf_load(p->steps + j));
        const vf square = vf_fma(scaled, vf_set(query->step),
                                 vf_add(vf_load(p->squares + j), vf_set(query->square)));
        const vf limit = vf_add(vf_max(vf_load(p->reach + j), vf_set(reach)),
                                vf_add(vf_load(p->errors + j), vf_set(query->error)));
        vf_store(squares + j, square);
        bits |= (uint64_t)vf_bits(vf_le(square, vf_mul(limit, vf_abs(limit)))) << j;
    }
    return bits;
}

static uint64_t in_group(const panel *p, int32_t group) {
    uint32_t bits = 0;
    for (int j = 0; j < WIDTH; j++)
        bits |= (uint32_t)(p->groups[j] == group) << j;
    return bits;
}

/* Queries [0, n_a) against the panel. Query i pairs only with the lanes from i + 1 - `diagonal`. */
FC_INLINE fc_status sweep(bool in_bytes, int n_vectors, const fc_tiler *tiler, const int32_t *a,
                          int64_t n_a, int64_t diagonal, const panel *p) {
    const fc_rounded rounded = *tiler->queries->rounded;
    const float *reach = tiler->queries->reach;
    const int32_t *groups = tiler->queries->groups;
    const uint64_t lanes = ((uint64_t)1 << p->count) - 1;
    fc_pair *pairs = tiler->pairs;
    int64_t n_pairs = 0;
    for (int64_t first = 0; first < n_a; first += ROWS) {
        const int32_t *rows[2 * ROWS]; /* these, then the next, to be fetched meanwhile */
        int32_t positions[ROWS];
        float squares[ROWS * WIDTH];
        uint64_t near[ROWS], any = 0;
        vp products[ROWS][2];
        FC_UNROLL for (int r = 0; r < ROWS; r++) {
            positions[r] = a[FC_MIN(first + r, n_a - 1)];
            rows[r] = rounded.words + positions[r] * rounded.stride;
            rows[ROWS + r] = rounded.words + a[FC_MIN(first + ROWS + r, n_a - 1)] * rounded.stride;
        }
        multiply(in_bytes, n_vectors, rows, p, rounded.n_words, products);
        FC_UNROLL for (int r = 0; r < ROWS; r++) any |= near[r] =
            within_reach(n_vectors, &rounded.roundings[positions[r]], reach[positions[r]], p,
                         products[r], squares + r * WIDTH);
        if (!(any & lanes))
            continue;
        if (groups || first + ROWS > FC_MIN(n_a, diagonal))
            for (int r = 0; r < ROWS; r++) {
                const int64_t i = first + r, skipped = FC_MAX(i + 1 - diagonal, 0);
                near[r] = i < n_a ? near[r] >> skipped << skipped : 0;
                near[r] &= groups && near[r] ? ~in_group(p, groups[positions[r]]) : lanes;
            }
        FC_UNROLL for (int top = 0; top < ROWS; top += ROWS_PER_MASK) {
            uint64_t bits = 0;
            FC_UNROLL for (int r = 0; r < ROWS_PER_MASK; r++) bits |= (near[top + r] & lanes)
                                                                      << r * WIDTH;
            for (; bits; bits &= bits - 1) {
                const unsigned cell = (unsigned)(top * WIDTH + fc_lowest_bit(bits));
                pairs[n_pairs++] = (fc_pair){positions[cell / WIDTH], p->positions[cell % WIDTH],
                                             FC_MAX(squares[cell], 0)};
            }
        }
        if (n_pairs > FC_PAIRS_HELD - ROWS * WIDTH) {
            FC_TRY(tiler->handler->take(tiler->handler->context, pairs, n_pairs, tiler->worker));
            n_pairs = 0;
        }
    }
    return n_pairs ? tiler->handler->take(tiler->handler->context, pairs, n_pairs, tiler->worker)
                   : FC_OK;
}

FC_INLINE fc_status join_tile(bool in_bytes, const fc_tiler *tiler, const int32_t *a, int64_t n_a,
                              const int32_t *b, int64_t n_b) {
    const bool is_self = tiler->queries == tiler->rows;
    panel p = {.words = tiler->panel};
    p.starts = p.words + WIDTH * fc_round_up(tiler->rows->rounded->n_words, 16);
    for (int64_t first = 0; first < n_b; first += WIDTH) {
        p.count = (int)FC_MIN(WIDTH, n_b - first);
        fill_panel(in_bytes, tiler->rows, b + first, &p);
        for (int j = 0; j < WIDTH; j++)
            p.reach[j] = is_self ? tiler->rows->reach[p.positions[j]] : -INFINITY;
        const bool is_triangle = is_self && a == b;
        const int64_t count = is_triangle ? first + p.count : n_a,
                      diagonal = is_triangle ? first : INT32_MAX;
        FC_TRY(p.count > VF_LANES ? sweep(in_bytes, 2, tiler, a, count, diagonal, &p)
                                  : sweep(in_bytes, 1, tiler, a, count, diagonal, &p));
    }
    return FC_OK;
}

fc_status FC_SIMD(fc_join_tile)(const fc_tiler *tiler, const int32_t *a, int64_t n_a,
                                const int32_t *b, int64_t n_b) {
    if (!n_a)
        return FC_OK;
    return VB_MOST > 0 && tiler->rows->rounded->frame.in_bytes
               ? join_tile(true, tiler, a, n_a, b, n_b)
               : join_tile(false, tiler, a, n_a, b, n_b);
}

FC_INLINE vp add_products(bool in_bytes, vp raised, vp plain, vp sums) {
    return !in_bytes ? vw_dot(raised, plain, sums)
           : VB_RUN  ? vp_add(sums, vb_widen(vb_dot(raised, plain, vp_set(0))))
                     : vb_dot(raised, plain, sums);
}

FC_INLINE void project(bool in_bytes, const fc_rounded *rows, const int32_t *positions,
                       int64_t count, const int32_t *other, float step, int32_t *plain,
                       float *products) {
    const int64_t n_words = rows->n_words;
    vp start = vp_set(0);
    for (int64_t word = 0; word < n_words; word += VF_LANES)
        vp_store(plain + word, in_bytes ? vb_lower(vp_load(other + word)) : vp_load(other + word));
    vp_store(plain + n_words, vp_set(0)); /* so what is read past a row counts for nothing */
    for (int64_t word = 0; in_bytes && VB_OFFSET > 0 && word < n_words; word += VF_LANES)
        start =
            vp_add(start, vb_widen(vb_negate(vb_dot(offsets(), vp_load(plain + word), vp_set(0)))));
    for (int64_t first = 0; first < count; first += 4) {
        const int32_t *words[4];
        vp sums[4];
        FC_UNROLL for (int r = 0; r < 4; r++) {
            words[r] = rows->words + positions[FC_MIN(first + r, count - 1)] * rows->stride;
            sums[r] = start;
        }
        for (int64_t word = 0; word < n_words; word += VF_LANES) {
            FC_UNROLL for (int r = 0; r < 4; r++) sums[r] =
                add_products(in_bytes, vp_load(words[r] + word), vp_load(plain + word), sums[r]);
        }
        FC_UNROLL for (int r = 0; r < 4; r++) if (first + r < count) products[first + r] =
            vf_sum(vp_to_floats(sums[r])) * (step * rows->roundings[positions[first + r]].step);
    }
}

void FC_SIMD(fc_project)(const fc_rounded *rows, const int32_t *positions, int64_t count,
                         const fc_rounded *others, int32_t other, int32_t *scratch,
                         float *products) {
    const int32_t *words = others->words + other * others->stride;
    const float step = others->roundings[other].step;
    if (VB_MOST > 0 && rows->frame.in_bytes)
        project(true, rows, positions, count, words, step, scratch, products);
    else
        project(false, rows, positions, count, words, step, scratch, products);
}
