/* Descent and absorption in a CF tree: O(height * branching * d) for each row.
 *
 * A float32 sweep over a node's means leaves the few entries that could be the closest, nearly
 * always one, and float64 decides among them. Of equally close entries the first wins. */
#include "birch/node.h"

enum { GROUP = 4 };         /* vectors swept together */
#define FLOAT_CEILING 1e37f /* sums under this haven't overflowed */
#define FLOAT_FLOOR 1e-30f  /* covers whatever underflowed */

/* The true distance differs from a swept one, s, by at most s * relative + absolute, with room for
 * a second such error.
 *
 * With u = 2^-24, rounding the query q and a mean to float32 moves their distance r by at most
 * e = 2u|q| + ur. For squares, 2re <= r^2 / 2^15 + 2^15 e^2 splits that into the two terms. */
typedef struct {
    float relative, absolute;
} margin;

FC_INLINE margin margin_of(const float *query, int64_t d, bool manhattan) {
    float size = 0;
    int64_t j = 0;
    if (d >= VF_LANES) {
        vf sizes = vf_zero();
        for (; j + VF_LANES <= d; j += VF_LANES) {
            vf q = vf_load(query + j);
            sizes = manhattan ? vf_add(sizes, vf_abs(q)) : vf_fma(q, q, sizes);
        }
        size = vf_sum(sizes);
    }
    for (; j < d; j++)
        size += manhattan ? fabsf(query[j]) : query[j] * query[j];
    return (margin){0x1p-13f + 0x1p-22f * (float)d,
                    size * (manhattan ? 0x1p-20f : 0x1p-28f) + FLOAT_FLOOR};
}

FC_INLINE vf add_term(vf sum, const float *means, vf query, bool manhattan) {
    vf step = vf_sub(query, vf_load(means));
    return manhattan ? vf_add(sum, vf_abs(step)) : vf_fma(step, step, sum);
}

/* Sweeps n <= GROUP vectors of entries from `slot` on, and returns the least of each lane. */
FC_INLINE vf sweep_group(const cf_node *node, int32_t slot, int n, const float *query, int64_t d,
                         bool manhattan, float *swept) {
    const float *means[GROUP];
    vf even[GROUP], odd[GROUP], least = vf_zero();
    for (int v = 0; v < n; v++) {
        means[v] = cf_lane(node, slot + v * VF_LANES, d);
        even[v] = odd[v] = vf_zero();
    }
    int64_t j = 0;
    for (; j + 2 <= d; j += 2)
        for (int v = 0; v < n; v++) {
            const float *column = means[v] + j * CF_BLOCK;
            even[v] = add_term(even[v], column, vf_set(query[j]), manhattan);
            odd[v] = add_term(odd[v], column + CF_BLOCK, vf_set(query[j + 1]), manhattan);
        }
    for (int v = 0; v < n; v++) {
        if (j < d)
            even[v] = add_term(even[v], means[v] + j * CF_BLOCK, vf_set(query[j]), manhattan);
        vf sum = vf_add(even[v], odd[v]);
        vf_store(swept + slot + v * VF_LANES, sum);
        least = v ? vf_min(least, sum) : sum;
    }
    return least;
}

FC_INLINE float sweep(const cf_node *node, int32_t n_slots, const float *query, int64_t d,
                      bool manhattan, float *swept) {
    vf least = vf_set(INFINITY);
    int32_t slot = 0;
    for (; slot + (GROUP - 1) * VF_LANES < n_slots; slot += GROUP * VF_LANES)
        least = vf_min(least, sweep_group(node, slot, GROUP, query, d, manhattan, swept));
    if (slot + 2 * VF_LANES < n_slots)
        least = vf_min(least, sweep_group(node, slot, 3, query, d, manhattan, swept));
    else if (slot + VF_LANES < n_slots)
        least = vf_min(least, sweep_group(node, slot, 2, query, d, manhattan, swept));
    else if (slot < n_slots)
        least = vf_min(least, sweep_group(node, slot, 1, query, d, manhattan, swept));
    return vf_least(least);
}

/* The closest entry by any distance, in a node of any size. */
static int32_t closest_in_general(fc_cf_tree *tree, const cf_node *node, const cf_view *view) {
    cf_view x = *view;
    int64_t d = tree->options.n_columns;
    cf_distance distance = (cf_distance)tree->options.distance;
    const float *swept = tree->swept;
    cf_project(node, x, d, tree->query);
    margin error = margin_of(tree->query, d, distance == CF_D1);
    float least = distance == CF_D1 ? sweep(node, node->count, tree->query, d, true, tree->swept)
                                    : sweep(node, node->count, tree->query, d, false, tree->swept);
    bool is_sound = least + error.absolute < FLOAT_CEILING;
    double unit = distance == CF_D1 ? 1 / node->scale : 1 / (node->scale * node->scale);

    /* Every key grows with the gap, so the least gap that the sweep allows bounds it from below. */
    int32_t best = 0;
    double *floors = tree->keys, lowest = INFINITY;
    for (int32_t slot = 0; slot < node->count; slot++) {
        float low = FC_MIN(swept[slot], FLOAT_CEILING) * (1 - error.relative) - error.absolute;
        double gap = is_sound && low > 0 ? low * unit : 0;
        floors[slot] = cf_key(cf_entry(node, slot, d), x, gap, distance);
        best = floors[slot] < lowest ? slot : best;
        lowest = FC_MIN(floors[slot], lowest);
    }
    double best_key = cf_key_to(cf_entry(node, best, d), x, d, distance);
    for (int32_t slot = 0, first_tried = best; slot < node->count; slot++) {
        if (floors[slot] > best_key || slot == first_tried)
            continue;
        double key = cf_key_to(cf_entry(node, slot, d), x, d, distance);
        if (key < best_key || (key == best_key && slot < best))
            best = slot, best_key = key;
    }
    return best;
}

/* The entries among the first n_slots <= 64 that could be the closest by D0, a bit for each. */
FC_INLINE uint64_t candidates(const cf_node *node, int32_t n_slots, const float *query, int64_t d) {
    float swept[64];
    margin error = margin_of(query, d, false);
    float least = sweep(node, n_slots, query, d, false, swept);
    float limit = least * (1 + error.relative) + error.absolute;
    uint64_t bits = 0;
    for (int32_t slot = 0; slot < n_slots; slot += VF_LANES)
        bits |= (uint64_t)vf_bits(vf_le(vf_load(swept + slot), vf_set(limit))) << slot;
    return limit < FLOAT_CEILING ? bits : 0;
}

FC_INLINE int32_t closest(fc_cf_tree *tree, const cf_node *node, cf_view x, int64_t d,
                          float *query) {
    if (tree->options.distance == CF_D0 && node->count <= 64) {
        cf_project(node, x, d, query);
        uint64_t bits = node->count <= 16   ? candidates(node, 16, query, d)
                        : node->count <= 32 ? candidates(node, 32, query, d)
                        : node->count <= 48 ? candidates(node, 48, query, d)
                                            : candidates(node, 64, query, d);
        if (bits && !(bits & (bits - 1)))
            return fc_lowest_bit(bits);
    }
    cf_view copy = x; /* so that x itself can stay in registers */
    return closest_in_general(tree, node, &copy);
}

FC_INLINE void insert(fc_cf_tree *tree, cf_view x, int64_t d, float *query) {
    cf_node *node = tree->root;
    while (node->count) {
        int32_t slot = closest(tree, node, x, d, query);
        double *entry = cf_entry(node, slot, d);
        double gap = cf_gap(entry, x, d, false);
        if (!node->children && !cf_fits(tree, entry, x, gap))
            break;
        cf_add(entry, x, d, gap);
        cf_mirror(node, slot, d, query);
        if (!node->children)
            return;
        node->slot = slot;
        node->children[slot]->parent = node;
        node = node->children[slot];
    }
    cf_view copy = x;
    FC_SIMD(cf_add_entry)(tree, node, &copy);
}

FC_INLINE fc_status insert_rows(fc_run *run, fc_cf_tree *tree, fc_points points,
                                const double *weights, int64_t begin, int64_t end, int64_t d,
                                float *query) {
    points.n_columns = d;
    for (int64_t row = begin; row < end; row++) {
        if (!tree->is_settled)
            FC_TRY(fc_cf_settle(run, tree));
        cf_view x = {weights ? weights[row] : 1, 0, 1, fc_point_row(&points, row, tree->row), NULL};
        if (x.weight > 0)
            insert(tree, x, d, query);
        tree->n_rows++;
    }
    return FC_OK;
}

fc_status FC_SIMD(cf_insert_rows)(fc_run *run, fc_cf_tree *tree, const fc_points *points,
                                  const double *weights, int64_t begin, int64_t end) {
    float query[3];
    switch (points->n_columns) {
    case 2:
        return insert_rows(run, tree, *points, weights, begin, end, 2, query);
    case 3:
        return insert_rows(run, tree, *points, weights, begin, end, 3, query);
    default:
        return insert_rows(run, tree, *points, weights, begin, end, points->n_columns, tree->query);
    }
}

void FC_SIMD(cf_insert_feature)(fc_cf_tree *tree, const double *feature) {
    int64_t d = tree->options.n_columns;
    insert(tree, cf_view_of(feature, d), d, tree->query);
}

cf_node *FC_SIMD(cf_find_leaf)(fc_cf_tree *tree, const double *feature) {
    cf_view x = cf_view_of(feature, tree->options.n_columns);
    for (cf_node *node = tree->root;; node = node->children[node->slot]) {
        node->slot = closest_in_general(tree, node, &x);
        if (!node->children)
            return node;
        node->children[node->slot]->parent = node;
    }
}
