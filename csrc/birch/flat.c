/* A CF tree to arrays and back, in linear time. The arrays hold all that later insertions depend
 * on, so a tree made from them goes on exactly as the original would. */
#include "birch/absorb.h"

/* Adds an outlier to the copies of the entries on its path, if the copy of the last can take it. */
static bool absorb_in_copy(fc_run *run, fc_cf_tree *tree, const double *outlier, double *copies) {
    int64_t d = tree->options.n_columns;
    cf_view x = cf_view_of(outlier, d);
    for (cf_node *node = FC_KERNEL(run->isa, cf_find_leaf)(tree, outlier);; node = node->parent) {
        double *entry = copies + (node->first + node->slot) * cf_width(d);
        double gap = cf_gap(entry, x, d, false);
        if (!node->children && !cf_fits(tree, entry, x, gap))
            return false;
        cf_add(entry, x, d, gap);
        if (node == tree->root)
            return true;
    }
}

fc_status fc_cf_flatten(fc_run *run, fc_cf_tree *tree, bool offer, fc_cf_flat *flat) {
    FC_TRY(fc_cf_settle(run, tree));
    int64_t width = cf_width(tree->options.n_columns);
    int64_t n_nodes = tree->n_nodes[false] + tree->n_nodes[true];
    *flat = (fc_cf_flat){.height = tree->height};
    FC_NEW(run, flat->counts, n_nodes);
    FC_NEW(run, flat->features, (n_nodes - 1 + tree->n_entries + tree->n_outliers) * width);
    cf_chain_nodes(tree);
    for (cf_node *node = tree->root; node; node = node->next) {
        node->first = flat->n_features;
        memcpy(flat->features + node->first * width, node->features,
               node->count * width * sizeof(double));
        flat->counts[flat->n_nodes++] = node->count;
        flat->n_features += node->count;
        FC_TRY(fc_check(run));
    }
    for (int64_t i = 0; i < tree->n_outliers; i++) {
        const double *outlier = tree->outliers + i * width;
        if (!offer || !absorb_in_copy(run, tree, outlier, flat->features)) {
            memcpy(flat->features + flat->n_features++ * width, outlier, width * sizeof(double));
            flat->n_outliers++;
        }
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}

fc_status fc_cf_unflatten(fc_run *run, fc_cf_tree *tree, const fc_cf_flat *flat) {
    int64_t width = cf_width(tree->options.n_columns), depth = 1, level_end = 1, n_read = 0;
    cf_node *parent = NULL, *last = NULL;
    tree->height = flat->height;
    for (int64_t i = 0; i < flat->n_nodes; i++) {
        if (i == level_end) /* each entry so far has one node under it */
            depth++, level_end = 1 + n_read;
        bool is_leaf = depth == flat->height;
        FC_TRY(cf_stock_spares(tree, is_leaf, 1));
        cf_node *node = cf_take_spare(tree, is_leaf);
        node->count = flat->counts[i];
        memcpy(node->features, flat->features + n_read * width,
               node->count * width * sizeof(double));
        n_read += node->count;
        tree->n_entries += is_leaf ? node->count : 0;
        if (node->count)
            FC_KERNEL(run->isa, cf_reframe)(tree, node);
        if (!last) {
            tree->root = parent = last = node;
            continue;
        }
        last = last->next = node;
        if (parent->slot == parent->count)
            parent = parent->next;
        parent->children[parent->slot++] = node;
        FC_TRY(fc_check(run));
    }
    if (flat->n_outliers) {
        FC_TRY(cf_make_outlier_room(tree));
        memcpy(tree->outliers, flat->features + n_read * width,
               flat->n_outliers * width * sizeof(double));
        tree->n_outliers = flat->n_outliers;
    }
    return FC_OK;
}
