/* Splitting and the merging refinement of a CF tree (section 4.3 of the BIRCH paper).
 *
 * A split costs O(branching^2 * d) on each level that it reaches, and takes only spare nodes. Of
 * equally far or close pairs the first wins, and an entry halfway between two seeds joins the
 * first. Entries keep their order. */
#include "birch/node.h"

typedef struct {
    int32_t first, second;
} pair;

FC_INLINE pair extreme_pair_in(const double *features, int32_t n, int64_t d, cf_distance distance,
                               double sign) {
    pair best = {0, 1};
    double best_key = -INFINITY;
    for (int32_t i = 0; i < n; i++)
        for (int32_t j = i + 1; j < n; j++) {
            cf_view other = cf_view_of(features + j * cf_width(d), d);
            double key = sign * cf_key_to(features + i * cf_width(d), other, d, distance);
            if (key > best_key)
                best = (pair){i, j}, best_key = key;
        }
    return best;
}

FC_INLINE float rough_gap(const float *left, const float *right, int64_t d) {
    vf even = vf_zero(), odd = vf_zero();
    int64_t j = 0;
    for (; j + VF_LANES <= d; j += VF_LANES) {
        vf step = vf_sub(vf_load(left + j), vf_load(right + j)), sum = vf_fma(step, step, even);
        even = odd, odd = sum;
    }
    float total = vf_sum(vf_add(even, odd));
    for (; j < d; j++)
        total += (left[j] - right[j]) * (left[j] - right[j]);
    return total;
}

/* The same pair by D0. Long rows are compared in float32 first, in any node's frame. */
static pair extreme_pair_filtered(fc_cf_tree *tree, const cf_node *frame, const double *features,
                                  int32_t n, double sign) {
    int64_t d = tree->options.n_columns, width = cf_width(d);
    double unit = 1 / (frame->scale * frame->scale), best_key = -INFINITY;
    pair best = {0, 1};
    /* Backwards, so that each entry is projected just before its first use. */
    for (int32_t i = n - 1; i >= 0; i--) {
        float *mean = tree->projected + i * d;
        cf_margin error = cf_prepare(frame, cf_view_of(features + i * width, d), d, false, mean);
        for (int32_t j = n - 1; j > i; j--) {
            float rough = rough_gap(mean, tree->projected + j * d, d);
            double bound = (sign * rough + rough * error.relative + error.absolute) * unit;
            if (rough < CF_FLOAT_CEILING && bound < best_key)
                continue;
            cf_view other = cf_view_of(features + j * width, d);
            double key = sign * cf_gap(features + i * width, other, d, false);
            if (key >= best_key)
                best = (pair){i, j}, best_key = key;
        }
    }
    return best;
}

/* The farthest pair for sign 1, and the closest for -1, among entries that were in `node`. */
static pair extreme_pair(fc_cf_tree *tree, const cf_node *node, const double *features, int32_t n,
                         double sign) {
    int64_t d = tree->options.n_columns;
    cf_distance distance = (cf_distance)tree->options.distance;
    if (distance == CF_D0 && d == 2)
        return extreme_pair_in(features, n, 2, CF_D0, sign);
    if (distance == CF_D0 && d >= 16)
        return extreme_pair_filtered(tree, node, features, n, sign);
    return extreme_pair_in(features, n, d, distance, sign);
}

static void summarise(const cf_node *node, int64_t d, double *sum) {
    memcpy(sum, node->features, cf_width(d) * sizeof(double));
    for (int32_t slot = 1; slot < node->count; slot++) {
        cf_view x = cf_view_of(cf_entry(node, slot, d), d);
        cf_add(sum, x, d, cf_gap(sum, x, d, false));
    }
}

/* Moves the node's entries to the scratch space, after the n that are there. Returns the total. */
static int32_t gather(fc_cf_tree *tree, cf_node *node, int32_t n) {
    int64_t width = cf_width(tree->options.n_columns);
    memcpy(tree->gathered + n * width, node->features, node->count * width * sizeof(double));
    if (node->children)
        memcpy(tree->gathered_children + n, node->children, node->count * sizeof(cf_node *));
    n += node->count;
    node->count = 0;
    return n;
}

static void hand_over(fc_cf_tree *tree, int32_t gathered, cf_node *node) {
    int64_t d = tree->options.n_columns;
    memcpy(cf_entry(node, node->count, d), tree->gathered + gathered * cf_width(d),
           cf_width(d) * sizeof(double));
    if (node->children)
        node->children[node->count] = tree->gathered_children[gathered];
    node->count++;
}

/* Shares n gathered entries between two empty nodes, around their farthest pair. Once a node is
 * full, the rest go to the other. */
static void share_out(fc_cf_tree *tree, int32_t n, cf_node *left, cf_node *right) {
    int64_t d = tree->options.n_columns, width = cf_width(d);
    cf_distance distance = (cf_distance)tree->options.distance;
    pair seeds = extreme_pair(tree, left, tree->gathered, n, 1);
    int32_t left_room = cf_capacity(&tree->options, !left->children) - 1, right_room = left_room;
    for (int32_t i = 0; i < n; i++) {
        bool goes_left = i == seeds.first;
        if (i != seeds.first && i != seeds.second) {
            cf_view x = cf_view_of(tree->gathered + i * width, d);
            double to_left = cf_key_to(tree->gathered + seeds.first * width, x, d, distance);
            double to_right = cf_key_to(tree->gathered + seeds.second * width, x, d, distance);
            goes_left = !right_room || (left_room && to_left <= to_right);
            *(goes_left ? &left_room : &right_room) -= 1;
        }
        hand_over(tree, i, goes_left ? left : right);
    }
    cf_reframe(tree, left);
    cf_reframe(tree, right);
}

static void set_child(fc_cf_tree *tree, cf_node *node, int32_t slot, cf_node *child) {
    int64_t d = tree->options.n_columns;
    node->children[slot] = child;
    summarise(child, d, cf_entry(node, slot, d));
}

/* Joins the children of the node's two closest entries, unless a split has just made them. */
static void refine(fc_cf_tree *tree, cf_node *node, pair just_made) {
    int64_t d = tree->options.n_columns;
    if (node->count == 2) /* as in a new root, which has no frame yet */
        return;
    pair closest = extreme_pair(tree, node, node->features, node->count, -1);
    if (closest.first == just_made.first && closest.second == just_made.second)
        return;
    cf_node *left = node->children[closest.first], *right = node->children[closest.second];
    int32_t n = gather(tree, right, gather(tree, left, 0));
    if (n > cf_capacity(&tree->options, !left->children)) {
        share_out(tree, n, left, right);
        set_child(tree, node, closest.second, right);
    } else {
        for (int32_t i = 0; i < n; i++)
            hand_over(tree, i, left);
        cf_reframe(tree, left);
        cf_release(tree, right);
        int32_t hole = closest.second, n_after = --node->count - hole;
        memmove(cf_entry(node, hole, d), cf_entry(node, hole + 1, d),
                n_after * cf_width(d) * sizeof(double));
        memmove(node->children + hole, node->children + hole + 1, n_after * sizeof(cf_node *));
    }
    set_child(tree, node, closest.first, left);
}

/* Splits a full leaf to take x, and then each full node above it. */
static void split_upwards(fc_cf_tree *tree, cf_node *node, const cf_view *x) {
    int64_t d = tree->options.n_columns;
    int32_t n = gather(tree, node, 0);
    cf_store(tree->gathered + n * cf_width(d), *x, d);
    for (;;) {
        cf_node *sibling = cf_take_spare(tree, !node->children);
        share_out(tree, n + 1, node, sibling);
        if (node == tree->root) {
            node->parent = tree->root = cf_take_spare(tree, false);
            tree->root->count = 1;
            tree->height++;
        }
        cf_node *parent = node->parent;
        set_child(tree, parent, parent->slot, node);
        if (parent->count < tree->options.branching) {
            set_child(tree, parent, parent->count++, sibling);
            refine(tree, parent, (pair){parent->slot, parent->count - 1});
            cf_reframe(tree, parent);
            return;
        }
        node = parent;
        n = gather(tree, node, 0);
        summarise(sibling, d, tree->gathered + n * cf_width(d));
        tree->gathered_children[n] = sibling;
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
    /* A frame that was chosen from a few entries is chosen again as they double. */
    if (slot < 16 && !(slot & (slot - 1)))
        cf_reframe(tree, leaf);
    else
        cf_mirror(leaf, slot, d, tree->query);
}
