/* Splitting and the merging refinement of a CF tree (section 4.3 of the BIRCH paper).
 *
 * A split costs O(branching^2 * d) on each level that it reaches, and takes only spare nodes. Of
 * equally far or close pairs the first wins, and an entry halfway between two seeds joins the
 * first. Entries keep their order. */
#include "birch/node.h"
#include "birch/rough.h"

enum { FILTERED_COLUMNS = 16, QUERIES = 2, ROWS = CF_ROUGH_CELLS / QUERIES };
enum { NARROW_COLUMNS = 7, NARROW_MEMBERS = 128 };

typedef struct {
    int32_t first, second;
} pair;

/* A node's entries where they lie, and then some more in the scratch space. */
typedef struct {
    cf_node *node;
    int32_t n_own, count;
    const float *means; /* from project_all, where float32 filters */
} lineup;

FC_INLINE double *member(const fc_cf_tree *tree, lineup all, int32_t i, int64_t d) {
    return i < all.n_own ? cf_entry(all.node, i, d)
                         : tree->gathered + (i - all.n_own) * cf_width(d);
}

FC_INLINE pair extreme_pair_in(const fc_cf_tree *tree, lineup all, int64_t d, cf_distance distance,
                               double sign) {
    pair best = {0, 1};
    double best_key = -INFINITY;
    for (int32_t i = 0; i < all.count; i++)
        for (int32_t j = i + 1; j < all.count; j++) {
            cf_view other = cf_view_of(member(tree, all, j, d), d);
            double key = sign * cf_key_to(member(tree, all, i, d), other, d, distance);
            if (key > best_key)
                best = (pair){i, j}, best_key = key;
        }
    return best;
}

/* All the means in the node's frame, one after another: after its own, if they fit there. */
static const float *project_all(fc_cf_tree *tree, lineup all) {
    int64_t d = tree->options.n_columns;
    int32_t n_ready = d >= CF_LONG ? all.n_own : 0;
    float *means = cf_mirrors(all.node, d);
    if (!n_ready || all.count * d > cf_mirror_floats(&tree->options, !all.node->children))
        means = memcpy(tree->projected, means, n_ready * d * sizeof(float));
    for (int32_t i = n_ready; i < all.count; i++)
        cf_project(all.node, cf_view_of(member(tree, all, i, d), d), d, false, means + i * d);
    return means;
}

/* For float32 gaps from this projected mean. */
FC_INLINE cf_margin margin_at(const float *mean, int64_t d) {
    vf sizes = vf_zero();
    float size = 0;
    int64_t j = 0;
    for (; j + VF_LANES <= d; j += VF_LANES)
        sizes = vf_fma(vf_load(mean + j), vf_load(mean + j), sizes);
    for (; j < d; j++)
        size += mean[j] * mean[j];
    return cf_margin_of(size + vf_sum(sizes), d, false);
}

FC_INLINE bool is_filtered(const fc_cf_tree *tree) {
    return tree->options.distance == CF_D0 && tree->options.n_columns >= FILTERED_COLUMNS;
}

static lineup line_up(fc_cf_tree *tree, cf_node *node, int32_t n_gathered) {
    lineup all = {node, node->count, node->count + n_gathered, NULL};
    all.means = is_filtered(tree) ? project_all(tree, all) : NULL;
    return all;
}

/* The same pair by D0. Long rows are compared in float32 first. */
static pair extreme_pair_filtered(const fc_cf_tree *tree, lineup all, double sign) {
    int64_t d = tree->options.n_columns;
    const float *means = all.means;
    double unit = 1 / (all.node->scale * all.node->scale), best_key = -INFINITY;
    pair best = {0, 1};
    for (int32_t first = 0; first + 1 < all.count; first += QUERIES) {
        const float *queries = means + first * d;
        cf_margin errors[QUERIES] = {margin_at(queries, d), margin_at(queries + d, d)};
        float gaps[CF_ROUGH_CELLS];
        for (int32_t from = first + 1; from < all.count; from += ROWS) {
            cf_rough_gaps(queries, QUERIES, means + from * d, ROWS, all.count - from, d, false,
                          gaps);
            for (int cell = 0; cell < CF_ROUGH_CELLS; cell++) {
                int32_t i = first + cell / ROWS, j = from + cell % ROWS;
                cf_margin error = errors[cell / ROWS];
                float rough = gaps[cell];
                double bound = (sign * rough + rough * error.relative + error.absolute) * unit;
                if ((rough < CF_FLOAT_CEILING && bound < best_key) || j <= i || j >= all.count)
                    continue;
                cf_view other = cf_view_of(member(tree, all, j, d), d);
                double key = sign * cf_gap(member(tree, all, i, d), other, d, false);
                if (key > best_key || (key == best_key && i < best.first))
                    best = (pair){i, j}, best_key = key;
            }
        }
    }
    return best;
}

/* The same by D0 for rows that cf_gap sums in column order. Lanes hold different pairs. */
static pair extreme_pair_narrow(const fc_cf_tree *tree, lineup all, double sign) {
    const int64_t d = tree->options.n_columns;
    double columns[2 * NARROW_COLUMNS][NARROW_MEMBERS + VD_LANES], best_key = -INFINITY;
    pair best = {0, 1};
    for (int32_t i = 0; i < all.count + VD_LANES; i++)
        for (int64_t c = 0; c < 2 * d; c++) /* NaN beats no key */
            columns[c][i] = i < all.count ? member(tree, all, i, d)[CF_ANCHOR + c] : NAN;
    for (int32_t i = 0; i < all.count; i++)
        for (int32_t j = i + 1; j < all.count; j += VD_LANES) {
            vd gaps = vd_zero();
            for (int64_t c = 0; c < d; c++) {
                const double *anchors = columns[c], *offsets = columns[d + c];
                const vd step = vd_sub(vd_sub(vd_load(anchors + j), vd_set(anchors[i])),
                                       vd_sub(vd_set(offsets[i]), vd_load(offsets + j)));
                gaps = vd_add(gaps, vd_mul(step, step));
            }
            gaps = vd_mul(gaps, vd_set(sign));
            if (!vd_bits(vd_lt(vd_set(best_key), gaps)))
                continue;
            double keys[VD_LANES];
            vd_store(keys, gaps);
            for (int lane = 0; lane < VD_LANES; lane++)
                if (keys[lane] > best_key)
                    best = (pair){i, j + lane}, best_key = keys[lane];
        }
    return best;
}

/* The farthest pair for sign 1, and the closest for -1. */
static pair extreme_pair(fc_cf_tree *tree, lineup all, double sign) {
    int64_t d = tree->options.n_columns;
    cf_distance distance = (cf_distance)tree->options.distance;
    if (distance == CF_D0 && d <= NARROW_COLUMNS && all.count <= NARROW_MEMBERS)
        return extreme_pair_narrow(tree, all, sign);
    if (is_filtered(tree))
        return extreme_pair_filtered(tree, all, sign);
    return extreme_pair_in(tree, all, d, distance, sign);
}

static void summarise(const cf_node *node, int64_t d, double *sum) {
    memcpy(sum, node->features, cf_width(d) * sizeof(double));
    for (int32_t slot = 1; slot < node->count; slot++)
        cf_join(sum, cf_view_of(cf_entry(node, slot, d), d), d);
}

/* Makes the i-th of the lineup the next entry of `node`. It never moves up within its own. */
static void hand_over(fc_cf_tree *tree, lineup all, int32_t i, cf_node *node) {
    int64_t d = tree->options.n_columns;
    double *from = member(tree, all, i, d), *to = cf_entry(node, node->count, d);
    if (from != to)
        memcpy(to, from, cf_width(d) * sizeof(double));
    if (node->children)
        node->children[node->count] =
            i < all.n_own ? all.node->children[i] : tree->gathered_children[i - all.n_own];
    node->count++;
}

/* Marks the members that are nearer to the second seed. */
static void choose_sides(fc_cf_tree *tree, lineup all, pair seeds, uint8_t *side_of) {
    int64_t d = tree->options.n_columns;
    cf_distance distance = (cf_distance)tree->options.distance;
    const int32_t seed[2] = {seeds.first, seeds.second};
    float gaps[2][CF_ROUGH_CELLS] = {{0}};
    cf_margin errors[2] = {{0, INFINITY}, {0, INFINITY}};
    for (int32_t i = 0; i < all.count; i++) {
        for (int s = 0; s < 2 && i % CF_ROUGH_CELLS == 0 && is_filtered(tree); s++) {
            const float *mean = all.means + seed[s] * d;
            errors[s] = i ? errors[s] : margin_at(mean, d);
            cf_rough_gaps(mean, 1, all.means + i * d, CF_ROUGH_CELLS, all.count - i, d, false,
                          gaps[s]);
        }
        float first = gaps[0][i % CF_ROUGH_CELLS], second = gaps[1][i % CF_ROUGH_CELLS];
        float doubt =
            (first + second) * errors[0].relative + errors[0].absolute + errors[1].absolute;
        side_of[i] = second < first;
        if (first + second < CF_FLOAT_CEILING && fabsf(first - second) > doubt)
            continue;
        cf_view x = cf_view_of(member(tree, all, i, d), d);
        side_of[i] = cf_key_to(member(tree, all, seeds.second, d), x, d, distance) <
                     cf_key_to(member(tree, all, seeds.first, d), x, d, distance);
    }
}

/* Shares the entries between their node and an empty one, around their farthest pair. Once a side
 * is full, the rest go to the other. sides[0] becomes the node of the first seed. */
static void share_out(fc_cf_tree *tree, lineup all, cf_node *empty, cf_node *sides[2]) {
    pair seeds = extreme_pair(tree, all, 1);
    uint8_t *side_of = (uint8_t *)tree->slots;
    choose_sides(tree, all, seeds, side_of);
    int32_t room = cf_capacity(&tree->options, !empty->children) - 1, rooms[2] = {room, room};
    for (int32_t i = 0; i < all.count; i++) {
        if (i == seeds.first || i == seeds.second) {
            side_of[i] = i == seeds.second;
            continue;
        }
        side_of[i] ^= !rooms[side_of[i]];
        rooms[side_of[i]]--;
    }
    bool fuller = rooms[1] < rooms[0]; /* stays, so that little fresh memory is touched */
    sides[fuller] = all.node, sides[!fuller] = empty;
    all.node->count = empty->count = 0;
    for (int32_t i = 0; i < all.count; i++)
        hand_over(tree, all, i, sides[side_of[i]]);
    FC_SIMD(cf_reframe)(tree, all.node);
    FC_SIMD(cf_reframe)(tree, empty);
}

/* The node has a frame. */
static void set_child(fc_cf_tree *tree, cf_node *node, int32_t slot, cf_node *child) {
    int64_t d = tree->options.n_columns;
    node->children[slot] = child;
    summarise(child, d, cf_entry(node, slot, d));
    node->lightest = FC_MIN(cf_entry(node, slot, d)[CF_WEIGHT], node->lightest);
    cf_mirror(node, slot, d, tree->query);
}

/* Joins the children of the node's two closest entries, unless a split has just made them. */
static void refine(fc_cf_tree *tree, cf_node *node, pair just_made) {
    int64_t d = tree->options.n_columns;
    pair closest = extreme_pair(tree, line_up(tree, node, 0), -1);
    if (closest.first == just_made.first && closest.second == just_made.second)
        return;
    cf_node *left = node->children[closest.first], *right = node->children[closest.second];
    memcpy(tree->gathered, right->features, right->count * cf_width(d) * sizeof(double));
    if (right->children)
        memcpy(tree->gathered_children, right->children, right->count * sizeof(cf_node *));
    lineup all = line_up(tree, left, right->count);
    if (all.count > cf_capacity(&tree->options, !left->children)) {
        cf_node *sides[2];
        share_out(tree, all, right, sides);
        set_child(tree, node, closest.first, sides[0]);
        set_child(tree, node, closest.second, sides[1]);
        return;
    }
    for (int32_t i = all.n_own; i < all.count; i++)
        hand_over(tree, all, i, left);
    FC_SIMD(cf_reframe)(tree, left);
    cf_release(tree, right);
    int32_t hole = closest.second, n_after = --node->count - hole;
    memmove(cf_entry(node, hole, d), cf_entry(node, hole + 1, d),
            n_after * cf_width(d) * sizeof(double));
    memmove(node->children + hole, node->children + hole + 1, n_after * sizeof(cf_node *));
    set_child(tree, node, closest.first, left);
    FC_SIMD(cf_reframe)(tree, node);
}

static void add_root(fc_cf_tree *tree, cf_node *sides[2]) {
    int64_t d = tree->options.n_columns;
    cf_node *root = tree->root = cf_take_spare(tree, false);
    for (; root->count < 2; root->count++) {
        root->children[root->count] = sides[root->count];
        summarise(sides[root->count], d, cf_entry(root, root->count, d));
    }
    FC_SIMD(cf_reframe)(tree, root);
    tree->height++;
}

/* A frame that was chosen from a few entries is chosen again as they double. */
FC_INLINE bool is_due_for_frame(int32_t slot) { return slot < 16 && !(slot & (slot - 1)); }

/* Splits a full leaf to take x, and then each full node above it. */
static void split_upwards(fc_cf_tree *tree, cf_node *node, const cf_view *x) {
    int64_t d = tree->options.n_columns;
    cf_store(tree->gathered, *x, d);
    for (;;) {
        cf_node *parent = node->parent, *sides[2];
        lineup all = line_up(tree, node, 1);
        share_out(tree, all, cf_take_spare(tree, !node->children), sides);
        if (node == tree->root) {
            add_root(tree, sides);
            return;
        }
        set_child(tree, parent, parent->slot, sides[0]);
        if (parent->count < tree->options.branching) {
            int32_t slot = parent->count++;
            set_child(tree, parent, slot, sides[1]);
            if (d < CF_LONG || is_due_for_frame(slot))
                FC_SIMD(cf_reframe)(tree, parent);
            refine(tree, parent, (pair){parent->slot, slot});
            return;
        }
        node = parent;
        summarise(sides[1], d, tree->gathered);
        tree->gathered_children[0] = sides[1];
    }
}

void FC_SIMD(cf_add_entry)(fc_cf_tree *tree, cf_node *leaf, const cf_view *x) {
    int64_t d = tree->options.n_columns;
    if (++tree->n_entries > tree->options.max_entries)
        tree->is_settled = false;
    if (leaf->count == tree->options.leaf_size) {
        split_upwards(tree, leaf, x);
        tree->has_grown = true;
        tree->is_settled = false;
        return;
    }
    int32_t slot = leaf->count++;
    cf_store(cf_entry(leaf, slot, d), *x, d);
    leaf->lightest = slot ? FC_MIN(x->weight, leaf->lightest) : x->weight;
    if (is_due_for_frame(slot))
        FC_SIMD(cf_reframe)(tree, leaf);
    else
        cf_mirror(leaf, slot, d, tree->query);
}
