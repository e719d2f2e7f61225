/* Descent and absorption in a CF tree: O(height * branching * d) for each row.
 *
 * A float32 sweep over a node's means leaves the few entries that could be the closest, nearly
 * always one, and float64 decides among them. Of equally close entries the first wins. */
#include <float.h>

#include "birch/absorb.h"
#include "birch/rough.h"

enum { GROUP = 4 };    /* vectors swept together */
enum { AHEAD = 1024 }; /* bytes of a leaf that are fetched early */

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
            even[v] = cf_add_term(even[v], vf_load(column), vf_set(query[j]), manhattan);
            odd[v] =
                cf_add_term(odd[v], vf_load(column + CF_BLOCK), vf_set(query[j + 1]), manhattan);
        }
    for (int v = 0; v < n; v++) {
        if (j < d)
            even[v] =
                cf_add_term(even[v], vf_load(means[v] + j * CF_BLOCK), vf_set(query[j]), manhattan);
        vf sum = vf_add(even[v], odd[v]);
        vf_store(swept + slot + v * VF_LANES, sum);
        least = v ? vf_min(least, sum) : sum;
    }
    return least;
}

FC_INLINE float sweep_long_by(const cf_node *node, const float *query, int64_t d, bool manhattan,
                              float *swept) {
    for (int32_t slot = 0; slot < node->count; slot += CF_ROUGH_CELLS) {
        const float *means = cf_mirrors(node, d) + slot * d;
        int32_t n = node->count - slot;
        if (n > CF_ROUGH_CELLS / 2)
            cf_rough_gaps(query, 1, means, CF_ROUGH_CELLS, n, d, manhattan, swept + slot);
        else
            cf_rough_gaps(query, 1, means, CF_ROUGH_CELLS / 2, n, d, manhattan, swept + slot);
    }
    float least = INFINITY;
    for (int32_t slot = 0; slot < node->count; slot++)
        least = FC_MIN(swept[slot], least);
    for (int32_t slot = node->count; slot % CF_BLOCK; slot++)
        swept[slot] = INFINITY;
    return least;
}

static float sweep_long(const cf_node *node, const float *query, int64_t d, bool manhattan,
                        float *swept) {
    return manhattan ? sweep_long_by(node, query, d, true, swept)
                     : sweep_long_by(node, query, d, false, swept);
}

FC_INLINE float sweep(const cf_node *node, int32_t n_slots, const float *query, int64_t d,
                      bool manhattan, float *swept) {
    if (d >= CF_LONG)
        return sweep_long(node, query, d, manhattan, swept);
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

/* No entry of the node whose gap from x is wider than this has a key of at most `key`. */
FC_INLINE double widest_gap(const cf_node *node, cf_view x, double key, cf_distance distance) {
    key += DBL_MIN;                             /* keys that underflow may tie */
    if (distance == CF_D4 && x.weight > 1e-250) /* or its share of a union could underflow */
        return key / node->lightest + key / x.weight;
    return distance == CF_D3 || distance == CF_D4 ? INFINITY : key;
}

/* Lists the entries whose swept gap is within a finite limit, or else all. Returns how many. */
FC_INLINE int32_t list_within(const cf_node *node, const float *swept, float limit,
                              int32_t *slots) {
    int32_t n = 0;
    if (!(limit < CF_FLOAT_CEILING)) {
        for (; n < node->count; n++)
            slots[n] = n;
        return n;
    }
    for (int32_t first = 0; first < node->count; first += 64) {
        uint64_t bits = 0;
        for (int32_t at = 0; at < 64 && first + at < node->count; at += VF_LANES)
            bits |= (uint64_t)vf_bits(vf_le(vf_load(swept + first + at), vf_set(limit))) << at;
        for (; bits; bits &= bits - 1)
            slots[n++] = first + fc_lowest_bit(bits);
    }
    return n;
}

/* The closest entry by any distance, in a node of any size. */
static int32_t closest_in_general(fc_cf_tree *tree, const cf_node *node, const cf_view *view) {
    cf_view x = *view;
    int64_t d = tree->options.n_columns;
    cf_distance distance = (cf_distance)tree->options.distance;
    const float *swept = tree->swept;
    cf_margin error = cf_prepare(node, x, d, distance == CF_D1, tree->query);
    float least = distance == CF_D1 ? sweep(node, node->count, tree->query, d, true, tree->swept)
                                    : sweep(node, node->count, tree->query, d, false, tree->swept);
    bool is_sound = least + error.absolute < CF_FLOAT_CEILING;
    double unit = distance == CF_D1 ? 1 / node->scale : 1 / (node->scale * node->scale);

    /* Every key grows with the gap, so the gaps that the sweep allows bound it on both sides. */
    int32_t *slots = tree->slots;
    float limit = INFINITY;
    if (is_sound && distance != CF_D3 && error.relative < 0.25f) {
        double gap = (least * (1 + error.relative) + error.absolute) * unit;
        if (distance == CF_D2 || distance == CF_D4) {
            list_within(node, swept, least, slots);
            gap = cf_key(cf_entry(node, slots[0], d), x, gap, distance);
        }
        gap = FC_MIN(widest_gap(node, x, gap, distance) / unit, CF_FLOAT_CEILING);
        limit = ((float)gap + error.absolute) * (1 + 2 * error.relative);
    }
    int32_t n = list_within(node, swept, limit, slots), first = 0;
    if (n == 1)
        return slots[0];

    double *floors = tree->keys, lowest = INFINITY;
    for (int32_t i = 0; i < n; i++) {
        float low =
            FC_MIN(swept[slots[i]], CF_FLOAT_CEILING) * (1 - error.relative) - error.absolute;
        double gap = is_sound && low > 0 ? low * unit : 0;
        floors[i] = cf_key(cf_entry(node, slots[i], d), x, gap, distance);
        first = floors[i] < lowest ? i : first;
        lowest = FC_MIN(floors[i], lowest);
    }
    int32_t best = slots[first];
    double best_key = cf_key_to(cf_entry(node, best, d), x, d, distance);
    for (int32_t i = 0; i < n; i++) {
        if (floors[i] > best_key || i == first)
            continue;
        double key = cf_key_to(cf_entry(node, slots[i], d), x, d, distance);
        if (key < best_key || (key == best_key && slots[i] < best))
            best = slots[i], best_key = key;
    }
    return best;
}

/* The entries among the first n_slots <= 64 that could be the closest by D0, a bit for each. */
FC_INLINE uint64_t candidates(const cf_node *node, int32_t n_slots, const float *query, int64_t d,
                              cf_margin error) {
    float swept[64];
    float least = sweep(node, n_slots, query, d, false, swept);
    float limit = least * (1 + error.relative) + error.absolute;
    uint64_t bits = 0;
    for (int32_t slot = 0; slot < n_slots; slot += VF_LANES)
        bits |= (uint64_t)vf_bits(vf_le(vf_load(swept + slot), vf_set(limit))) << slot;
    return limit < CF_FLOAT_CEILING ? bits : 0;
}

FC_INLINE int32_t closest(fc_cf_tree *tree, const cf_node *node, cf_view x, int64_t d,
                          float *query) {
    if (tree->options.distance == CF_D0 && node->count <= 64) {
        cf_margin error = cf_prepare(node, x, d, false, query);
        uint64_t bits = node->count <= 16   ? candidates(node, 16, query, d, error)
                        : node->count <= 32 ? candidates(node, 32, query, d, error)
                        : node->count <= 48 ? candidates(node, 48, query, d, error)
                                            : candidates(node, 64, query, d, error);
        if (bits && !(bits & (bits - 1)))
            return fc_lowest_bit(bits);
    }
    cf_view copy = x; /* so that x itself can stay in registers */
    return closest_in_general(tree, node, &copy);
}

FC_INLINE void prefetch(const void *start, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 64)
        FC_PREFETCH((const char *)start + at);
    FC_PREFETCH((const char *)start + bytes - 1);
}

FC_INLINE int32_t fetch_closest(fc_cf_tree *tree, const cf_node *node, cf_view x, int64_t d,
                                float *query) {
    int32_t slot = closest(tree, node, x, d, query);
    prefetch(cf_entry(node, slot, d), FC_MIN(cf_width(d) * (int64_t)sizeof(double), 2 * AHEAD));
    return slot;
}

/* Marks x's way to a leaf, and changes no entry. */
FC_INLINE void plan_path(fc_cf_tree *tree, cf_view x, int64_t d, float *query) {
    cf_node *node = tree->root;
    for (int64_t depth = 1; depth < tree->height; depth++) {
        node->planned = fetch_closest(tree, node, x, d, query);
        node = node->children[node->planned];
    }
    prefetch(node, FC_MIN(cf_header_bytes(d) + 3 * CF_BLOCK * d * (int64_t)sizeof(float), AHEAD));
}

static void plan_path_in_general(fc_cf_tree *tree, cf_view x) {
    plan_path(tree, x, tree->options.n_columns, tree->query);
}

/* Adds x to the inner entries on its planned path, and returns the leaf. */
FC_INLINE cf_node *follow_path(fc_cf_tree *tree, cf_view x, int64_t d, float *query) {
    cf_node *node = tree->root;
    for (int64_t depth = 1; depth < tree->height; depth++) {
        int32_t slot = node->slot = node->planned;
        cf_join(cf_entry(node, slot, d), x, d);
        cf_mirror(node, slot, d, query);
        node->children[slot]->parent = node;
        node = node->children[slot];
    }
    return node;
}

/* For an x that the leaf's closest entry didn't take. In many columns a dense entry is the closest
 * to most scattered rows, which must still be able to join each other. */
static void enter_elsewhere(fc_cf_tree *tree, cf_node *leaf, const cf_view *x) {
    int64_t d = tree->options.n_columns;
    double gap;
    int32_t slot = cf_nearest_kin(tree, leaf, *x, -1, &gap);
    if (slot >= 0 && cf_fits(tree, cf_entry(leaf, slot, d), *x, gap)) {
        cf_add(cf_entry(leaf, slot, d), *x, d, gap);
        cf_mirror(leaf, slot, d, tree->query);
    } else {
        FC_SIMD(cf_add_entry)(tree, leaf, x);
    }
}

/* Adds x to the leaf's closest entry, or as a new one. */
FC_INLINE void enter_leaf(fc_cf_tree *tree, cf_node *leaf, int32_t slot, cf_view x, int64_t d,
                          float *query) {
    bool is_kept_out = false;
    if (leaf->count) {
        double *entry = cf_entry(leaf, slot, d), gap = cf_gap(entry, x, d, false);
        if (cf_is_within_threshold(tree, entry, x, gap) &&
            !(is_kept_out = cf_is_foreign(tree, entry, x, gap)) &&
            !cf_starts_entry(tree, entry, x, gap)) {
            cf_add(entry, x, d, gap);
            cf_mirror(leaf, slot, d, query);
            return;
        }
    }
    cf_view copy = x;
    if (is_kept_out)
        enter_elsewhere(tree, leaf, &copy);
    else
        FC_SIMD(cf_add_entry)(tree, leaf, &copy);
}

/* Two rows are in use at a time, so they take turns in the scratch space. */
FC_INLINE cf_view view_row(fc_cf_tree *tree, const fc_points *points, const double *weights,
                           int64_t row) {
    const double *values = fc_point_row(points, row, tree->rows + (row & 1) * points->n_columns);
    return (cf_view){weights ? weights[row] : 1, 0, 1, values, NULL};
}

/* A descent mostly waits, for its last step or for memory. So the next row's path is planned while
 * this row's leaf entry arrives. Only a split or a rebuild can spoil that plan. */
FC_INLINE fc_status insert_rows(fc_run *run, fc_cf_tree *tree, fc_points points,
                                const double *weights, int64_t begin, int64_t end, int64_t d,
                                float *query) {
    points.n_columns = d;
    for (int64_t row = begin; row < end;) {
        if (!tree->is_settled)
            FC_TRY(fc_cf_settle(run, tree));
        cf_view next = view_row(tree, &points, weights, row);
        plan_path_in_general(tree, next);
        while (row < end && tree->is_settled) {
            cf_view x = next;
            cf_node *leaf = x.weight > 0 ? follow_path(tree, x, d, query) : NULL;
            int32_t slot = leaf && leaf->count ? fetch_closest(tree, leaf, x, d, query) : 0;
            if (++row < end) {
                next = view_row(tree, &points, weights, row);
                if (next.weight > 0)
                    plan_path(tree, next, d, query);
            }
            if (leaf)
                enter_leaf(tree, leaf, slot, x, d, query);
            tree->n_rows++;
        }
    }
    return FC_OK;
}

fc_status FC_SIMD(cf_insert_rows)(fc_run *run, fc_cf_tree *tree, const fc_points *points,
                                  const double *weights, int64_t begin, int64_t end) {
    float query[16]; /* short rows gain up to a third from a width that the compiler knows */
    switch (points->n_columns) {
    case 2:
        return insert_rows(run, tree, *points, weights, begin, end, 2, query);
        /* Each copy is slow to compile with a sanitizer, and long with narrow vectors. */
#if VD_LANES >= 4 && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    case 3:
        return insert_rows(run, tree, *points, weights, begin, end, 3, query);
    case 4:
        return insert_rows(run, tree, *points, weights, begin, end, 4, query);
    case 8:
        return insert_rows(run, tree, *points, weights, begin, end, 8, query);
    case 16:
        return insert_rows(run, tree, *points, weights, begin, end, 16, query);
#endif
    default:
        return insert_rows(run, tree, *points, weights, begin, end, points->n_columns, tree->query);
    }
}

void FC_SIMD(cf_insert_feature)(fc_cf_tree *tree, const double *feature) {
    int64_t d = tree->options.n_columns;
    cf_view x = cf_view_of(feature, d);
    plan_path_in_general(tree, x);
    cf_node *leaf = follow_path(tree, x, d, tree->query);
    int32_t slot = leaf->count ? closest(tree, leaf, x, d, tree->query) : 0;
    enter_leaf(tree, leaf, slot, x, d, tree->query);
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
