/* The memory and the float32 frame of a CF tree's nodes. See node.h. */
#include "birch/node.h"

/* Keeps the square of a node's scale, and of its inverse, finite. */
enum { LARGEST_EXPONENT = 480 };

static int64_t mirror_floats(const fc_cf_options *options, bool is_leaf) {
    return fc_round_up(cf_capacity(options, is_leaf), CF_BLOCK) * options->n_columns;
}

int64_t cf_node_bytes(const fc_cf_options *options, bool is_leaf) {
    int64_t d = options->n_columns;
    int64_t entry = cf_width(d) * sizeof(double) + (is_leaf ? 0 : sizeof(cf_node *));
    return cf_header_bytes(d) + mirror_floats(options, is_leaf) * sizeof(float) +
           cf_capacity(options, is_leaf) * entry;
}

fc_status cf_stock_spares(fc_cf_tree *tree, bool is_leaf, int64_t wanted) {
    const fc_cf_options *options = &tree->options;
    int64_t d = options->n_columns;
    while (tree->n_spares[is_leaf] > wanted)
        cf_release(tree, cf_take_spare(tree, is_leaf));
    while (tree->n_spares[is_leaf] < wanted) {
        fc_status status;
        cf_node *node =
            fc_pool_alloc(&tree->pool, cf_node_bytes(options, is_leaf), 1, false, &status);
        if (!node)
            return FC_NO_MEMORY;
        node->features = (double *)(cf_lane(node, 0, d) + mirror_floats(options, is_leaf));
        node->children = is_leaf ? NULL : (cf_node **)cf_entry(node, options->branching, d);
        node->parent = NULL;
        node->count = node->slot = 0;
        node->next = tree->spares[is_leaf];
        tree->spares[is_leaf] = node;
        tree->n_spares[is_leaf]++;
    }
    return FC_OK;
}

cf_node *cf_take_spare(fc_cf_tree *tree, bool is_leaf) {
    cf_node *node = tree->spares[is_leaf];
    tree->spares[is_leaf] = node->next;
    tree->n_spares[is_leaf]--;
    tree->n_nodes[is_leaf]++;
    return node;
}

void cf_release(fc_cf_tree *tree, cf_node *node) {
    tree->n_nodes[!node->children]--;
    fc_pool_free(&tree->pool, node);
}

/* The origin is a row of the heaviest entry and the unit a geometric mean of the distances from it,
 * so that one far entry doesn't blur the others. */
void cf_reframe(fc_cf_tree *tree, cf_node *node) {
    int64_t d = tree->options.n_columns, exponents = 0, n_exponents = 0;
    const double *heaviest = node->features;
    node->lightest = INFINITY;
    for (int32_t slot = 0; slot < node->count; slot++) {
        const double *entry = cf_entry(node, slot, d);
        heaviest = entry[CF_WEIGHT] > heaviest[CF_WEIGHT] ? entry : heaviest;
        node->lightest = FC_MIN(entry[CF_WEIGHT], node->lightest);
    }
    memcpy(node->origin, heaviest + CF_ANCHOR, d * sizeof(double));

    cf_view origin = {.anchor = node->origin};
    for (int32_t slot = 0; slot < node->count; slot++) {
        double reach = cf_gap(cf_entry(node, slot, d), origin, d, true);
        if (reach > 0) {
            exponents += ilogb(reach);
            n_exponents++;
        }
    }
    int64_t exponent = n_exponents ? exponents / n_exponents : 0;
    node->scale = ldexp(1, -(int)FC_MAX(FC_MIN(exponent, LARGEST_EXPONENT), -LARGEST_EXPONENT));

    float *mirror = cf_lane(node, 0, d);
    for (int64_t i = 0, n = mirror_floats(&tree->options, !node->children); i < n; i++)
        mirror[i] = INFINITY;
    for (int32_t slot = 0; slot < node->count; slot++)
        cf_mirror(node, slot, d, tree->query);
}

cf_node *cf_chain_nodes(fc_cf_tree *tree) {
    cf_node *node = tree->root, *last = node;
    for (; node->children; node = node->next)
        for (int32_t slot = 0; slot < node->count; slot++)
            last = last->next = node->children[slot];
    last->next = NULL;
    return node;
}
