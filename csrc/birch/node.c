/* The memory of a CF tree's nodes. See node.h. */
#include "birch/node.h"

int64_t cf_node_bytes(const fc_cf_options *options, bool is_leaf) {
    int64_t d = options->n_columns;
    int64_t entry = cf_width(d) * sizeof(double) + (is_leaf ? 0 : sizeof(cf_node *));
    return cf_header_bytes(d) + cf_mirror_floats(options, is_leaf) * sizeof(float) +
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
        node->features = (double *)(cf_mirrors(node, d) + cf_mirror_floats(options, is_leaf));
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

cf_node *cf_chain_nodes(fc_cf_tree *tree) {
    cf_node *node = tree->root, *last = node;
    for (; node->children; node = node->next)
        for (int32_t slot = 0; slot < node->count; slot++)
            last = last->next = node->children[slot];
    last->next = NULL;
    return node;
}
