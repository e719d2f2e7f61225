/* The float32 frame of a CF tree's node. See node.h. */
#include "birch/node.h"

enum {
    LARGEST_EXPONENT = 480, /* keeps the square of a node's scale, and of its inverse, finite */
    LONG_SAMPLE = 5         /* about as many long entries set the unit */
};

/* The origin is a row of the heaviest entry and the unit a geometric mean of the distances from it,
 * so that one far entry doesn't blur the others. */
void FC_SIMD(cf_reframe)(fc_cf_tree *tree, cf_node *node) {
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
    int32_t stride = d >= CF_LONG ? 1 + node->count / LONG_SAMPLE : 1;
    for (int32_t slot = 0; slot < node->count; slot += stride) {
        double reach = cf_gap(cf_entry(node, slot, d), origin, d, true);
        if (reach > 0) {
            exponents += ilogb(reach);
            n_exponents++;
        }
    }
    int64_t exponent = n_exponents ? exponents / n_exponents : 0;
    node->scale = ldexp(1, -(int)FC_MAX(FC_MIN(exponent, LARGEST_EXPONENT), -LARGEST_EXPONENT));

    float *mirror = cf_mirrors(node, d);
    int64_t n_floats = d >= CF_LONG ? 0 : cf_mirror_floats(&tree->options, !node->children);
    for (int64_t i = 0; i < n_floats; i++)
        mirror[i] = INFINITY;
    for (int32_t slot = 0; slot < node->count; slot++)
        cf_mirror(node, slot, d, tree->query);
}
