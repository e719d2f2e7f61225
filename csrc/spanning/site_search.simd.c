/* The search of the site index: depth first, nearest box first, a group of queries at a time.
 *
 * Boxes and float32 coordinates only give a `score` that never exceeds a pair's `reach`, its true
 * cost in the index's units. Whatever they cannot rule out is measured from anchors and offsets in
 * float64, so the answer depends neither on the tree nor on the instruction set. Leaves use the
 * bound (r + e)^2 <= r^2 (1 + 1/1024) + 1025 e^2, for a distance r known to within e. Boxes must be
 * far tighter, or all the sites of a distant cluster would look equally near. */
#include <float.h>

#include "base/common.h"
#include "simd/vec.h"
#include "spanning/site_index.h"

enum { LEAF_VECTORS = FC_LEAF_SITES / VF_LANES };
enum { BLOCK = LEAF_VECTORS <= 2 ? 4 : 2 /* queries that share loads */ };

/* 2050 e^2 for each of two sources of error, as a share of the squared size of what was rounded. */
#define POSITION_SLACK 0x1p-88
#define COORDINATE_SLACK 0x1p-33
#define POSITION_ERROR 0x1p-50 /* in one column, as a share of the size of what was rounded */
/* For underflow. Boxes have float64's range, so they still prune when one row is 1e38 away. */
#define BOX_FLOOR 1e-300
#define LEAF_FLOOR 1e-30
#define LARGEST_REACH 1e38

typedef struct {
    const double *position;
    double reach, slack, error, lightness;
    int32_t owner, home; /* home: the leaf that was scanned first */
} probe;

typedef struct {
    const fc_site_index *index;
    fc_site_query *queries;
    double margin, leaf_margin;
    float *narrow;      /* a position less a leaf's origin */
    double *low, *high; /* the box of all the queries */
    probe all;          /* at least as demanding as each of them */
    probe probes[FC_LEAF_SITES];
} search;

FC_INLINE double reach_of(const search *s, double cost) {
    const fc_site_index *index = s->index;
    if (index->metric)
        cost *= cost * index->stretch;
    return (cost + DBL_MIN) * s->margin * index->scale * index->scale + BOX_FLOOR;
}

FC_INLINE float leaf_reach(const search *s, const probe *p) {
    return (float)(p->reach * s->leaf_margin + LEAF_FLOOR);
}

FC_INLINE double exact_cost(const fc_site_index *index, const fc_site_query *query, int32_t site,
                            int64_t d) {
    const fc_sites *sites = index->sites;
    if (index->metric)
        return fc_reduced_distance(index->metric, sites->rows[query->site], index->metric,
                                   sites->rows[site]);
    const double sum = fc_squared_gap(query->anchor, query->offset, sites->anchors + site * d,
                                      sites->offsets ? sites->offsets + site * d : NULL, d);
    if (!index->ward)
        return sum;
    return sum * fc_ward_factor(sites->weights[query->site], sites->weights[site]);
}

FC_INLINE void consider(search *s, int q, int32_t site, int64_t d) {
    const fc_sites *sites = s->index->sites;
    fc_site_query *query = &s->queries[q];
    if (sites->owners[site] == s->probes[q].owner)
        return;
    double cost = exact_cost(s->index, query, site, d);
    if (fc_offer_cost(sites, query, site, cost))
        s->probes[q].reach = reach_of(s, cost);
}

FC_INLINE void add_squares(vf *sums, const float *column, float value) {
    FC_UNROLL
    for (int v = 0; v < LEAF_VECTORS; v++) {
        vf gap = vf_sub(vf_load(column + v * VF_LANES), vf_set(value));
        sums[v] = vf_fma(gap, gap, sums[v]);
    }
}

FC_INLINE float *narrow_position(const search *s, int slot, const double *position, int32_t leaf,
                                 int64_t d) {
    const double *origin = s->index->leaf_origins + leaf * s->index->stride;
    float *narrow = s->narrow + slot * s->index->stride;
    for (int64_t c = 0; c < d; c += VD_LANES)
        vd_store_floats(narrow + c, vd_sub(vd_load(position + c), vd_load(origin + c)));
    return narrow;
}

FC_INLINE void leaf_squares(const search *s, const double *position, int32_t leaf, int64_t d,
                            vf *sums) {
    const double *origin = s->index->leaf_origins + leaf * s->index->stride;
    const float *columns = s->index->coordinates + leaf * d * FC_LEAF_SITES;
    vf others[LEAF_VECTORS];
    for (int v = 0; v < LEAF_VECTORS; v++)
        sums[v] = others[v] = vf_zero();
    if (d <= FC_FEW_COLUMNS) {
        for (int64_t c = 0; c < d; c++)
            add_squares(sums, columns + c * FC_LEAF_SITES, (float)(position[c] - origin[c]));
        return;
    }
    const float *narrow = narrow_position(s, 0, position, leaf, d);
    for (int64_t c = 0; c + 1 < d; c += 2) {
        add_squares(sums, columns + c * FC_LEAF_SITES, narrow[c]);
        add_squares(others, columns + (c + 1) * FC_LEAF_SITES, narrow[c + 1]);
    }
    if (d % 2)
        add_squares(sums, columns + (d - 1) * FC_LEAF_SITES, narrow[d - 1]);
    for (int v = 0; v < LEAF_VECTORS; v++)
        sums[v] = vf_add(sums[v], others[v]);
}

FC_INLINE uint32_t lanes_within(const vf *scores, float limit) {
    uint32_t lanes = 0;
    FC_UNROLL
    for (int v = 0; v < LEAF_VECTORS; v++)
        lanes |= (uint32_t)vf_bits(vf_le(scores[v], vf_set(limit))) << v * VF_LANES;
    return lanes;
}

/* `scores` come in as the squared distances in float32. */
FC_INLINE void pick_from_leaf(search *s, int q, int32_t number, vf *scores, int64_t d) {
    const fc_site_leaf *leaf = &s->index->leaves[number];
    const probe *p = &s->probes[q];
    vf least = vf_set(INFINITY);
    vf slack = vf_set((float)(p->slack + leaf->squared_radius * COORDINATE_SLACK));
    vf tag = vf_from_bits(fc_owner_tag(p->owner));
    FC_UNROLL
    for (int v = 0; v < LEAF_VECTORS; v++) {
        vf score = vf_sub(scores[v], slack);
        if (s->index->ward)
            score = vf_div(score, vf_add(vf_load(leaf->lightness + v * VF_LANES),
                                         vf_set((float)p->lightness)));
        vf_mask own = vf_eq(vf_load(leaf->owner_tags + v * VF_LANES), tag);
        scores[v] = vf_select(own, vf_set(INFINITY), score);
        least = vf_min(least, scores[v]);
    }
    uint32_t left = leaf->live;
    if (p->reach < LARGEST_REACH && !(left &= lanes_within(scores, leaf_reach(s, p))))
        return;
    /* The best lane goes first, and usually rules out the others. */
    uint32_t next = left & (left - 1) ? left & lanes_within(scores, vf_least(least)) : 0;
    for (; left; next = 0) {
        int lane = fc_lowest_bit(next ? next : left);
        consider(s, q, leaf->sites[lane], d);
        left &= ~((uint32_t)1 << lane);
        if (p->reach < LARGEST_REACH)
            left &= lanes_within(scores, leaf_reach(s, p));
    }
}

FC_INLINE void scan_leaf(search *s, int q, int32_t leaf, int64_t d) {
    vf scores[LEAF_VECTORS];
    leaf_squares(s, s->probes[q].position, leaf, d, scores);
    pick_from_leaf(s, q, leaf, scores, d);
}

FC_INLINE void scan_leaf_together(search *s, uint32_t group, int32_t leaf, int64_t d) {
    const float *columns = s->index->coordinates + leaf * d * FC_LEAF_SITES;
    while (d > FC_FEW_COLUMNS && fc_count_bits(group) >= BLOCK) {
        int members[BLOCK];
        const float *narrow[BLOCK];
        vf sums[BLOCK][LEAF_VECTORS];
        FC_UNROLL
        for (int i = 0; i < BLOCK; i++, group &= group - 1) {
            members[i] = fc_lowest_bit(group);
            narrow[i] = narrow_position(s, i, s->probes[members[i]].position, leaf, d);
            for (int v = 0; v < LEAF_VECTORS; v++)
                sums[i][v] = vf_zero();
        }
        for (int64_t c = 0; c < d; c++) {
            FC_UNROLL
            for (int i = 0; i < BLOCK; i++)
                add_squares(sums[i], columns + c * FC_LEAF_SITES, narrow[i][c]);
        }
        FC_UNROLL
        for (int i = 0; i < BLOCK; i++)
            pick_from_leaf(s, members[i], leaf, sums[i], d);
    }
    for (; group; group &= group - 1)
        scan_leaf(s, fc_lowest_bit(group), leaf, d);
}

/* Scores a node's children for the box [low, high], and returns those within reach. */
FC_INLINE unsigned score_children(const fc_site_index *index, int32_t number, const probe *p,
                                  const double *low, const double *high, int64_t d,
                                  double *scores) {
    const fc_site_node *node = &index->nodes[number];
    unsigned within = 0;
    for (int at = 0; at < FC_FANOUT; at += VD_LANES) {
        const double *box = index->boxes + number * d * 2 * FC_FANOUT + at;
        vd sum = vd_zero();
        for (int64_t c = 0; c < d; c++, box += 2 * FC_FANOUT) {
            vd gap = vd_max(vd_sub(vd_load(box), vd_set(high[c])),
                            vd_sub(vd_set(low[c]), vd_load(box + FC_FANOUT)));
            gap = vd_max(vd_sub(gap, vd_set(p->error)), vd_zero());
            sum = vd_fma(gap, gap, sum);
        }
        if (index->ward)
            sum = vd_div(sum, vd_add(vd_load(node->lightness + at), vd_set(p->lightness)));
        vd_store(scores + at, sum);
        unsigned own = vd_bits(vd_eq(vd_load(node->owners + at), vd_set(p->owner)));
        within |= (vd_bits(vd_le(sum, vd_set(p->reach))) & ~own) << at;
    }
    within &= (1u << node->n_children) - 1;
    for (unsigned lanes = index->metric ? within : 0; lanes; lanes &= lanes - 1) {
        int lane = fc_lowest_bit(lanes);
        scores[lane] = fc_score_in_metric(index, number * FC_FANOUT + lane, low, high, p->error);
        within &= ~((unsigned)(scores[lane] > p->reach) << lane);
    }
    return within;
}

FC_INLINE int least_lane(const double *scores, unsigned lanes) {
    int best = fc_lowest_bit(lanes);
    while (lanes &= lanes - 1) {
        int lane = fc_lowest_bit(lanes);
        best = scores[lane] < scores[best] ? lane : best;
    }
    return best;
}

/* The recursion is as deep as the tree: a third of log2(n). */
typedef void (*visitor)(search *s, int32_t node, uint32_t group);

FC_INLINE void visit_alone(search *s, int32_t node, int q, int64_t d, visitor visit) {
    const probe *p = &s->probes[q];
    double scores[FC_FANOUT];
    unsigned lanes = score_children(s->index, node, p, p->position, p->position, d, scores);
    while (lanes) {
        int lane = least_lane(scores, lanes);
        if (scores[lane] > p->reach)
            return;
        lanes &= ~(1u << lane);
        int32_t child = s->index->nodes[node].children[lane];
        if (child >= 0)
            visit(s, child, (uint32_t)1 << q);
        else if (~child != p->home)
            scan_leaf(s, q, ~child, d);
    }
}

FC_INLINE void visit_together(search *s, int32_t node, uint32_t group, int64_t d, visitor visit) {
    double scores[FC_LEAF_SITES][FC_FANOUT], nearest[FC_FANOUT];
    unsigned lanes = score_children(s->index, node, &s->all, s->low, s->high, d, nearest);
    const int32_t *children = s->index->nodes[node].children;
    if (!lanes)
        return;
    if (!(lanes & (lanes - 1)) && children[fc_lowest_bit(lanes)] >= 0) {
        visit(s, children[fc_lowest_bit(lanes)], group);
        return;
    }
    uint8_t wanted[FC_LEAF_SITES] = {0};
    lanes = 0;
    for (uint32_t rest = group; rest; rest &= rest - 1) {
        int q = fc_lowest_bit(rest);
        const probe *p = &s->probes[q];
        wanted[q] =
            (uint8_t)score_children(s->index, node, p, p->position, p->position, d, scores[q]);
        lanes |= wanted[q];
    }
    while (lanes) {
        int lane = least_lane(nearest, lanes);
        lanes &= ~(1u << lane);
        int32_t child = children[lane];
        if (child < 0 && ~child == s->all.home)
            continue;
        uint32_t entering = 0;
        for (uint32_t rest = group; rest; rest &= rest - 1) {
            int q = fc_lowest_bit(rest);
            const probe *p = &s->probes[q];
            bool unseen = child >= 0 || ~child != p->home;
            entering |= (uint32_t)(wanted[q] >> lane & unseen & (scores[q][lane] <= p->reach)) << q;
        }
        if (child < 0)
            scan_leaf_together(s, entering, ~child, d);
        else if (entering)
            visit(s, child, entering);
    }
}

FC_INLINE void start_probe(search *s, int q, double *position, int64_t d) {
    const fc_site_index *index = s->index;
    const fc_site_query *query = &s->queries[q];
    double size = 0, largest = 0;
    for (int64_t c = 0; c < d; c++) {
        position[c] = fc_site_position(index, query->anchor, query->offset, c);
        double extent =
            fabs(position[c]) + (query->offset ? fabs(query->offset[c]) * index->scale : 0);
        size += extent * extent;
        largest = FC_MAX(largest, extent);
    }
    probe *p = &s->probes[q];
    *p = (probe){
        position, reach_of(s, query->cost), size * POSITION_SLACK, largest * POSITION_ERROR, 0, -2,
        -1};
    if (query->site < 0)
        return;
    p->owner = index->sites->owners[query->site];
    p->home = (int32_t)(index->slots[query->site] / FC_LEAF_SITES);
    if (index->ward)
        p->lightness = index->heaviest / index->sites->weights[query->site];
    int32_t place = index->leaves[p->home].place;
    if (index->nodes[place / FC_FANOUT].owners[place % FC_FANOUT] != p->owner)
        scan_leaf(s, q, p->home, d);
}

FC_INLINE void enclose_probes(search *s, int count, int64_t d) {
    probe all = s->probes[0];
    for (int64_t c = 0; c < d; c++)
        s->low[c] = s->high[c] = all.position[c];
    for (int q = 1; q < count; q++) {
        const probe *p = &s->probes[q];
        for (int64_t c = 0; c < d; c++) {
            s->low[c] = FC_MIN(s->low[c], p->position[c]);
            s->high[c] = FC_MAX(s->high[c], p->position[c]);
        }
        all.reach = FC_MAX(all.reach, p->reach);
        all.error = FC_MAX(all.error, p->error);
        all.lightness = FC_MAX(all.lightness, p->lightness);
        all.owner = all.owner == p->owner ? all.owner : -2;
        all.home = all.home == p->home ? all.home : -1;
    }
    s->all = all;
}

#define DEFINE_SEARCH(name, d)                                           \
    static void visit_##name(search *s, int32_t node, uint32_t group) {  \
        if (group & (group - 1))                                         \
            visit_together(s, node, group, d, visit_##name);             \
        else                                                             \
            visit_alone(s, node, fc_lowest_bit(group), d, visit_##name); \
    }                                                                    \
    static void search_##name(search *s, int count, double *positions) { \
        for (int q = 0; q < count; q++)                                  \
            start_probe(s, q, positions + q * s->index->stride, d);      \
        if (count > 1)                                                   \
            enclose_probes(s, count, d);                                 \
        visit_##name(s, 0, (uint32_t)(((uint64_t)1 << count) - 1));      \
    }
DEFINE_SEARCH(plane, 2)
DEFINE_SEARCH(any, s->index->sites->n_columns)

void FC_SIMD(fc_site_search)(const fc_site_index *index, fc_site_query *queries, int count,
                             int worker) {
    int64_t d = index->sites->n_columns;
    double *scratch = index->scratch + worker * FC_SCRATCH_ROWS * index->stride;
    search s;
    s.index = index;
    s.queries = queries;
    s.margin = (1 + (double)(d + 8) * 0x1p-50) / index->heaviest;
    s.leaf_margin = 1 + 0x1p-9 + (double)d * 0x1p-22;
    s.low = scratch;
    s.high = scratch + index->stride;
    s.narrow = (float *)(scratch + 2 * index->stride);
    if (count > 0)
        (d == 2 ? search_plane : search_any)(&s, count, scratch + 4 * index->stride);
}
