/* The passes over the flat index. Every distance is known to within an error that depends only on
 * the query. So the nearest site scores little above the least score, and only such sites are
 * measured in float64. */
#include "linkage/flat_index.h"

#include <float.h>

#include "simd/dots.h"
#include "spanning/site_index.h"

enum { BLOCK = FC_FLAT_BLOCK, VECTORS = BLOCK / VF_LANES, MOST_QUERIES = FC_FLAT_QUERIES };
enum { TOGETHER = VECTORS == 1 ? MOST_QUERIES : MOST_QUERIES / 2 /* sums that fit in registers */ };

/* For floats, (r + e)^2 <= r^2 (1 + 1/1024) + 1025 e^2. The slacks are shares of the query's
 * squared distance from the origin, and the floor covers float64's rounding, which over all columns
 * is under 2^-48 of the radius. */
#define MARGIN (1 + 0x1p-8f)
#define FLOAT_SLACK 0x1p-31f
#define WHOLE_SLACK 0x1p-19f
#define FLOOR 0x1p-50f

/* What a search is compiled for. */
typedef struct {
    int n_queries;
    int64_t d;
    bool ward, is_whole;
    bool apart; /* each query has an answer of its own */
} shape;

FC_INLINE int64_t count_words(int64_t d, bool is_whole) { return is_whole ? (d + 1) / 2 : d; }

FC_INLINE const void *words_of(const fc_flat_index *x, int32_t site, int64_t d, bool is_whole) {
    return is_whole ? (const void *)(x->wholes + 2 * site * count_words(d, true))
                    : x->positions + site * d;
}

FC_INLINE void round_position(const fc_flat_index *x, int32_t site, int64_t d) {
    const float *restrict position = x->positions + site * d;
    int16_t *restrict whole = x->wholes + 2 * site * count_words(d, true);
    int32_t square = 0;
    for (int64_t c = 0; c < d; c++) {
        const int32_t value = (int32_t)(position[c] + 32768.5f) - 32768;
        whole[c] = (int16_t)value, square += value * value;
    }
    x->squares[x->slots[site]] = (float)square;
}

FC_INLINE void place(const fc_flat_index *x, int32_t site, int64_t d, bool is_whole) {
    const uint32_t slot = (uint32_t)x->slots[site], lane = slot % BLOCK;
    const uint32_t tag = fc_owner_tag(x->sites->owners[site]);
    const int64_t n_words = count_words(d, is_whole);
    const char *words = words_of(x, site, d, is_whole);
    int32_t *column = x->columns + (slot - lane) * n_words + lane;
    if (is_whole)
        round_position(x, site, d);
    for (int64_t word = 0; word < n_words; word++)
        memcpy(column + word * BLOCK, words + word * sizeof *column, sizeof *column);
    memcpy(x->tags + slot, &tag, sizeof tag);
    if (x->ward)
        x->lightness[slot] = (float)(x->heaviest / x->sites->weights[site]);
}

FC_INLINE void update(const fc_flat_index *x, int32_t site, int64_t d, bool is_whole) {
    const float *position = x->positions + site * d;
    float *box = fc_flat_box(x, (uint32_t)x->slots[site] / BLOCK);
    fc_flat_locate(x, site, d);
    for (int64_t c = 0; c < d; c++, box += 2 * BLOCK) {
        const float value = position[c];
        box[0] = FC_MIN(box[0], value), box[BLOCK] = FC_MAX(box[BLOCK], value);
    }
    place(x, site, d, is_whole);
}

void FC_SIMD(fc_flat_update)(const fc_flat_index *x, int32_t site) {
    if (x->sites->n_columns == 2)
        update(x, site, 2, false);
    else
        update(x, site, x->sites->n_columns, x->wholes != NULL);
}

void FC_SIMD(fc_flat_fill)(const fc_flat_index *x) {
    memset(x->lightest, 0, x->n_blocks * sizeof *x->lightest);
    for (int32_t slot = 0; slot < x->n_live; slot++) {
        x->slots[x->site_at[slot]] = slot;
        x->squares[slot] = 0;
        place(x, x->site_at[slot], x->sites->n_columns, x->wholes != NULL);
        x->lightest[slot / BLOCK] = FC_MAX(x->lightest[slot / BLOCK], x->lightness[slot]);
    }
    for (int64_t slot = x->n_live; slot < x->n_blocks * BLOCK; slot++)
        x->squares[slot] = INFINITY;
}

/* The way to one answer. */
typedef struct {
    uint32_t tag;
    float lightness, slack, error;
    float limit; /* no site that scores above it is the nearest */
    int64_t n_contenders;
    int32_t *contenders; /* the blocks that had a score within the limit */
    float *scores;       /* theirs */
} pursuit;

typedef struct {
    const fc_flat_index *index;
    const char *queries[MOST_QUERIES]; /* their words */
    const float *low, *high;
    float squares[MOST_QUERIES], lightest;
    pursuit pursuits[FC_FLAT_APART];
} search;

FC_INLINE int count_answers(shape form) { return form.apart ? form.n_queries : 1; }

typedef struct {
    vp products[MOST_QUERIES][VECTORS];
    vf squares[MOST_QUERIES][VECTORS];
} running_sums;

FC_INLINE void add_word(const int32_t *columns, const char *const *queries, int64_t at, int n,
                        bool is_whole, running_sums *sums, int first) {
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        const int32_t *lanes = columns + at * BLOCK + v * VF_LANES;
        const vp pairs = is_whole ? vp_load_once(lanes) : vp_set(0);
        FC_UNROLL for (int i = 0; i < n; i++) {
            int32_t word;
            memcpy(&word, queries[i] + at * sizeof word, sizeof word);
            if (is_whole) {
                vp *sum = &sums->products[first + i][v];
                *sum = vw_dot(pairs, vp_set(word), *sum);
            } else {
                const vf gap = vf_sub(vf_load((const float *)lanes), vf_from_bits((uint32_t)word));
                sums->squares[first + i][v] = vf_fma(gap, gap, sums->squares[first + i][v]);
            }
        }
    }
}

/* Lowers `least` to the squared distances from n queries, less the sites' `squares`. Few queries
 * are summed in strands of columns, so that the sums don't wait for each other. */
FC_INLINE void take_queries(const search *s, int64_t block, int first, int n, shape form,
                            vf (*least)[VECTORS]) {
    const int strands = form.d == 2 || 2 * n > TOGETHER ? 1 : 2;
    const int64_t n_words = count_words(form.d, form.is_whole);
    const int32_t *columns = s->index->columns + block * BLOCK * n_words;
    running_sums sums;
    FC_UNROLL for (int i = 0; i < MOST_QUERIES; i++) FC_UNROLL for (int v = 0; v < VECTORS; v++)
        sums.products[i][v] = vp_set(0),
        sums.squares[i][v] = vf_zero();
    int64_t at = 0;
    for (; at + strands <= n_words; at += strands)
        FC_UNROLL for (int k = 0; k < strands; k++)
            add_word(columns, s->queries + first, at + k, n, form.is_whole, &sums, k * n);
    if (strands > 1 && at < n_words)
        add_word(columns, s->queries + first, at, n, form.is_whole, &sums, 0);
    FC_UNROLL for (int i = 0; i < n; i++) FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        vf sum = form.is_whole ? vf_set(s->squares[first + i]) : sums.squares[i][v];
        FC_UNROLL for (int k = !form.is_whole; k < strands; k++) sum =
            form.is_whole ? vf_fma(vp_to_floats(sums.products[k * n + i][v]), vf_set(-2), sum)
                          : vf_add(sum, sums.squares[k * n + i][v]);
        least[form.apart * i][v] = vf_min(least[form.apart * i][v], sum);
    }
}

FC_INLINE float limit_above(const pursuit *s, float score, bool is_whole) {
    if (!is_whole)
        return score * MARGIN + s->slack;
    const float length = sqrtf(FC_MAX(score, 0) + s->slack) + s->error;
    return length * length * (1 + 0x1p-14f) + s->slack;
}

FC_INLINE void judge_block(const fc_flat_index *x, pursuit *s, int64_t block, vf *scores,
                           shape form) {
    vf divisors[VECTORS], least = vf_set(INFINITY);
    unsigned within = 0;
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        const int64_t slot = block * BLOCK + v * VF_LANES;
        const vf limit = vf_set(s->limit);
        scores[v] = vf_add(scores[v], vf_load(x->squares + slot));
        divisors[v] =
            form.ward ? vf_add(vf_load(x->lightness + slot), vf_set(s->lightness)) : limit;
        within |= vf_bits(vf_le(scores[v], form.ward ? vf_mul(limit, divisors[v]) : limit));
    }
    if (form.d > 2 && !within)
        return;
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        const vf_mask own =
            vf_eq(vf_load(x->tags + block * BLOCK + v * VF_LANES), vf_from_bits(s->tag));
        scores[v] = vf_select(own, vf_set(INFINITY),
                              form.ward ? vf_div(scores[v], divisors[v]) : scores[v]);
        least = vf_min(least, scores[v]);
    }
    FC_UNROLL for (int v = 0; v < VECTORS; v++)
        vf_store(s->scores + s->n_contenders * BLOCK + v * VF_LANES, scores[v]);
    const float best = vf_least(least), limit = limit_above(s, best, form.is_whole);
    s->contenders[s->n_contenders] = (int32_t)block;
    s->n_contenders += best <= s->limit;
    s->limit = FC_MIN(s->limit, limit);
}

FC_INLINE void scan_block(search *s, int64_t block, shape form) {
    vf scores[FC_FLAT_APART][VECTORS];
    FC_UNROLL for (int i = 0; i < FC_FLAT_APART; i++) FC_UNROLL for (int v = 0; v < VECTORS; v++)
        scores[i][v] = vf_set(INFINITY);
    take_queries(s, block, 0, FC_MIN(form.n_queries, TOGETHER), form, scores);
    if (form.n_queries > TOGETHER)
        take_queries(s, block, TOGETHER, form.n_queries - TOGETHER, form, scores);
    FC_UNROLL for (int i = 0; i < count_answers(form); i++)
        judge_block(s->index, &s->pursuits[i], block, scores[i], form);
}

FC_INLINE float widest_limit(const search *s, shape form) {
    float limit = s->pursuits[0].limit;
    FC_UNROLL for (int i = 1; i < count_answers(form); i++) limit =
        FC_MAX(limit, s->pursuits[i].limit);
    return limit;
}

/* Scores the boxes of the 16 blocks from `first`, and returns those within the limit. */
FC_INLINE unsigned score_boxes(const search *s, int64_t first, shape form, float *scores) {
    const fc_flat_index *x = s->index;
    const float *box = x->boxes + 2 * first * form.d;
    vf sums[VECTORS];
    FC_UNROLL for (int v = 0; v < VECTORS; v++) sums[v] = vf_zero();
    for (int64_t c = 0; c < form.d; c++, box += 2 * BLOCK)
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            const vf below = vf_sub(vf_load(box + v * VF_LANES), vf_set(s->high[c]));
            const vf above = vf_sub(vf_set(s->low[c]), vf_load(box + BLOCK + v * VF_LANES));
            const vf gap = vf_max(vf_max(below, above), vf_zero());
            sums[v] = vf_fma(gap, gap, sums[v]);
        }
    unsigned within = 0;
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        if (form.ward)
            sums[v] = vf_div(
                sums[v], vf_add(vf_load(x->lightest + first + v * VF_LANES), vf_set(s->lightest)));
        vf_store(scores + v * VF_LANES, sums[v]);
        within |= vf_bits(vf_le(sums[v], vf_set(widest_limit(s, form)))) << v * VF_LANES;
    }
    return within;
}

/* From the query's own block round. After 16 boxes that rule out nothing, the next 48 aren't tried.
 */
FC_INLINE void scan_blocks(search *s, int64_t home, shape form) {
    const int64_t start = home - home % BLOCK, n_blocks = s->index->n_blocks;
    int64_t first = start;
    float bounds[BLOCK];
    int n_untried = 0;
    scan_block(s, home, form);
    do {
        unsigned lanes = (1u << FC_MIN(BLOCK, n_blocks - first)) - 1;
        const bool is_tried = form.d == 2 || n_untried-- <= 0;
        if (is_tried)
            lanes &= score_boxes(s, first, form, bounds);
        if (is_tried && lanes == 0xffff && first != start)
            n_untried = 3;
        for (lanes &= ~((unsigned)(first == start) << home % BLOCK); lanes; lanes &= lanes - 1)
            if (form.d == 2 || !is_tried || bounds[fc_lowest_bit(lanes)] <= widest_limit(s, form))
                scan_block(s, first + fc_lowest_bit(lanes), form);
        first = first + BLOCK < n_blocks ? first + BLOCK : 0;
    } while (first != start);
}

FC_INLINE void measure(const fc_sites *sites, const int32_t *from, int count, int32_t to,
                       fc_site_query *query, shape form) {
    const int64_t d = form.d;
    double cost = INFINITY;
    for (int i = 0; i < count; i++) {
        const double square =
            fc_sum_of_gaps(sites->anchors + from[i] * d, sites->offsets + from[i] * d,
                           sites->anchors + to * d, sites->offsets + to * d, d);
        cost = FC_MIN(cost, square);
    }
    if (form.ward)
        cost *= fc_ward_factor(sites->weights[*from], sites->weights[to]);
    fc_offer_cost(sites, query, to, cost);
}

FC_INLINE void settle(const fc_flat_index *x, const pursuit *p, const int32_t *from, int count,
                      fc_site_query *query, shape form) {
    for (int64_t i = 0; i < p->n_contenders; i++) {
        const int32_t *sites = x->site_at + p->contenders[i] * BLOCK;
        unsigned lanes = 0;
        FC_UNROLL for (int v = 0; v < VECTORS; v++) lanes |=
            vf_bits(vf_le(vf_load(p->scores + i * BLOCK + v * VF_LANES), vf_set(p->limit)))
            << v * VF_LANES;
        for (; lanes; lanes &= lanes - 1)
            measure(x->sites, from, count, sites[fc_lowest_bit(lanes)], query, form);
    }
}

/* Queries beyond `count` repeat the last. */
FC_INLINE void search_from(const fc_flat_index *x, const int32_t *sites, int count,
                           fc_site_query *answers, int worker, shape form) {
    const int64_t d = form.d;
    float *restrict low = x->scores + worker * fc_flat_scratch_size(x), *restrict high = low + d;
    int32_t *contenders = x->contenders + worker * fc_flat_scratch_size(x);
    float size = 0;
    search s;
    s.index = x, s.low = low, s.high = high, s.lightest = 0;
    for (int i = 0; i < form.n_queries; i++) {
        const int32_t site = sites[FC_MIN(i, count - 1)];
        const float *position = x->positions + site * d;
        s.queries[i] = words_of(x, site, d, form.is_whole);
        for (int64_t c = 0; c < d; c++) {
            low[c] = i ? FC_MIN(low[c], position[c]) : position[c];
            high[c] = i ? FC_MAX(high[c], position[c]) : position[c];
        }
        if (form.is_whole)
            s.squares[i] = x->squares[x->slots[site]], size = FC_MAX(size, s.squares[i]);
    }
    for (int64_t c = 0; !form.is_whole && c < d; c++)
        size += FC_MAX(low[c] * low[c], high[c] * high[c]);
    FC_UNROLL for (int i = 0; i < count_answers(form); i++) {
        const int32_t site = sites[FC_MIN(i, count - 1)];
        const int64_t start = 2 * d + i * x->most_slots;
        const float lightness = form.ward ? x->lightness[x->slots[site]] : 1;
        const float slack = size * (form.is_whole ? WHOLE_SLACK : FLOAT_SLACK) + FLOOR;
        s.pursuits[i] = (pursuit){fc_owner_tag(x->sites->owners[site]),
                                  lightness,
                                  slack / lightness,
                                  form.is_whole ? fc_flat_doubt(d) / sqrtf(lightness) : 0,
                                  FLT_MAX,
                                  0,
                                  contenders + start,
                                  low + start};
        s.lightest = FC_MAX(s.lightest, lightness);
    }
    scan_blocks(&s, (uint32_t)x->slots[*sites] / BLOCK, form);
    FC_UNROLL for (int i = 0; i < count_answers(form); i++) if (i < count)
        settle(x, &s.pursuits[i], sites + i, form.apart ? 1 : count, answers + i, form);
}

typedef void searcher(const fc_flat_index *, const int32_t *, int, fc_site_query *, int);

#define DEFINE_SEARCH(name, ...)                                              \
    static void name(const fc_flat_index *x, const int32_t *sites, int count, \
                     fc_site_query *query, int worker) {                      \
        search_from(x, sites, count, query, worker, (shape){__VA_ARGS__});    \
    }
#define DEFINE_SEARCHES(name, n, ward)                                          \
    DEFINE_SEARCH(name##_in_plane, n, 2, ward, false, false)                    \
    DEFINE_SEARCH(name##_in_floats, n, x->sites->n_columns, ward, false, false) \
    DEFINE_SEARCH(name##_in_wholes, n, x->sites->n_columns, ward, true, false)  \
    static searcher *const name[] = {name##_in_plane, name##_in_floats, name##_in_wholes};
DEFINE_SEARCHES(by_ward, 1, true)
DEFINE_SEARCHES(from_one, 1, false)
DEFINE_SEARCHES(from_few, 4, false)
DEFINE_SEARCHES(from_many, MOST_QUERIES, false)
DEFINE_SEARCH(each_by_ward, FC_FLAT_APART, x->sites->n_columns, true, true, true)
DEFINE_SEARCH(from_each, FC_FLAT_APART, x->sites->n_columns, false, true, true)

void FC_SIMD(fc_flat_search)(const fc_flat_index *x, const int32_t *next_site, fc_site_query *query,
                             int worker) {
    const int kind = x->wholes ? 2 : x->sites->n_columns != 2;
    for (int32_t site = query->site; site >= 0;) {
        int32_t sites[MOST_QUERIES];
        int n = 0;
        for (; site >= 0 && n < MOST_QUERIES; site = next_site ? next_site[site] : -1)
            sites[n++] = site;
        (x->ward  ? by_ward
         : n == 1 ? from_one
         : n <= 4 ? from_few
                  : from_many)[kind](x, sites, n, query, worker);
    }
}

void FC_SIMD(fc_flat_search_each)(const fc_flat_index *x, const int32_t *sites, int count,
                                  fc_site_query *queries, int worker) {
    if (x->wholes && count > 1)
        (x->ward ? each_by_ward : from_each)(x, sites, count, queries, worker);
    else
        for (int i = 0; i < count; i++)
            FC_SIMD(fc_flat_search)(x, NULL, queries + i, worker);
}
