/* Opening, filling and merging CF trees. See tree.h. */
#include "birch/node.h"

/* Values of rows and of a node's means between two looks at the clock. */
enum { CELLS_PER_CHECK = 1 << 20 };

static int64_t widest_node(const fc_cf_options *options) {
    return fc_round_up(FC_MAX(options->branching, options->leaf_size), CF_BLOCK);
}

/* Matches the layout in fc_cf_open. The refinement gathers two nodes at once. */
int64_t cf_scratch_bytes(const fc_cf_options *options) {
    int64_t d = options->n_columns, n = widest_node(options);
    return (2 * d + 2 * n * cf_width(d) + n) * sizeof(double) + 2 * n * sizeof(cf_node *) +
           n * sizeof(int32_t) + (n + d + 2 * n * d) * sizeof(float);
}

fc_status fc_cf_open(fc_run *run, fc_cf_tree *tree, const fc_cf_options *options,
                     double threshold) {
    int64_t d = options->n_columns, n = widest_node(options);
    fc_status status;
    tree->options = *options;
    tree->threshold = threshold;
    tree->firm_weight = tree->heavy_weight = INFINITY;
    tree->height = 1;
    fc_pool_init(&tree->pool, options->memory, run->pool.audit);
    tree->projected = fc_pool_alloc(&tree->pool, cf_scratch_bytes(options), 1, false, &status);
    if (!tree->projected)
        return FC_NO_MEMORY;
    tree->rows = (double *)(tree->projected + 2 * n * d);
    tree->gathered = tree->rows + 2 * d;
    tree->keys = tree->gathered + 2 * n * cf_width(d);
    tree->gathered_children = (cf_node **)(tree->keys + n);
    tree->slots = (int32_t *)(tree->gathered_children + 2 * n);
    tree->swept = (float *)(tree->slots + n);
    tree->query = tree->swept + n;
    return FC_OK;
}

void fc_cf_close(fc_cf_tree *tree) { fc_pool_clear(&tree->pool); }

fc_status fc_cf_insert(fc_run *run, fc_cf_tree *tree, const fc_points *points,
                       const double *weights) {
    int64_t step = 1 + CELLS_PER_CHECK / (widest_node(&tree->options) * (points->n_columns + 8));
    FC_TRY(fc_stage(run, "building the tree", points->n_rows));
    for (int64_t begin = 0; begin < points->n_rows; begin += step) {
        int64_t end = FC_MIN(begin + step, points->n_rows);
        FC_TRY(FC_KERNEL(run->isa, cf_insert_rows)(run, tree, points, weights, begin, end));
        FC_TRY(fc_advance(run, end - begin));
    }
    return fc_cf_settle(run, tree);
}

static fc_status insert_features(fc_run *run, fc_cf_tree *tree, const double *features, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        const double *feature = features + i * cf_width(tree->options.n_columns);
        if (!tree->is_settled)
            FC_TRY(fc_cf_settle(run, tree));
        FC_KERNEL(run->isa, cf_insert_feature)(tree, feature);
        tree->n_rows += (int64_t)feature[CF_ROWS];
        FC_TRY(fc_advance(run, 1));
    }
    return FC_OK;
}

fc_status fc_cf_merge(fc_run *run, fc_cf_tree *tree, fc_cf_tree *other) {
    FC_TRY(fc_cf_settle(run, other));
    FC_TRY(fc_cf_settle(run, tree));
    FC_TRY(fc_stage(run, "merging entries", other->n_entries + other->n_outliers));
    int64_t n_rows =
        tree->n_rows + other->n_rows; /* with those of weight 0, which no entry holds */
    tree->threshold = FC_MAX(tree->threshold, other->threshold);
    if (tree->options.has_guards && isinf(tree->heavy_weight)) {
        tree->firm_weight = other->firm_weight;
        tree->heavy_weight = other->heavy_weight;
    }
    for (const cf_node *leaf = cf_chain_nodes(other); leaf; leaf = leaf->next)
        FC_TRY(insert_features(run, tree, leaf->features, leaf->count));
    FC_TRY(insert_features(run, tree, other->outliers, other->n_outliers));
    tree->n_rows = n_rows;
    return fc_cf_settle(run, tree);
}
