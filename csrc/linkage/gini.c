/* The distinct sizes are the leaves of a binary trie on their bits (Morrison, 1968), which order
 * as the sizes do. A branch's sums are worked out afresh from its children's, so no rounding builds
 * up, and whole numbers are exact. A change costs the depth, which is under 64. */
#include "linkage/gini.h"

#include <string.h>

FC_INLINE bool is_leaf(const fc_gini_node *node) { return !node->children[0]; }

/* Gives the key a leaf, unless it has one. */
static void make_leaf(fc_gini *gini, uint64_t key) {
    fc_gini_node *nodes = gini->nodes;
    int64_t closest = gini->root, *link = &gini->root;
    while (closest && !is_leaf(&nodes[closest]))
        closest = nodes[closest].children[(key & nodes[closest].bits) != 0];
    if (closest && nodes[closest].bits == key)
        return;
    int64_t added = ++gini->n_nodes;
    nodes[added] = (fc_gini_node){.bits = key};
    if (closest) {
        uint64_t bit = (uint64_t)1 << 63;
        while (!(bit & (key ^ nodes[closest].bits)))
            bit >>= 1;
        while (!is_leaf(&nodes[*link]) && nodes[*link].bits > bit)
            link = &nodes[*link].children[(key & nodes[*link].bits) != 0];
        nodes[++gini->n_nodes] = (fc_gini_node){
            .bits = bit, .children = {key & bit ? *link : added, key & bit ? added : *link}};
    }
    *link = gini->n_nodes;
}

fc_status fc_gini_add(fc_run *run, fc_gini *gini, double size, double count) {
    if (gini->n_nodes + 3 > gini->capacity)
        FC_RESIZE(run, gini->nodes, gini->capacity = 2 * gini->capacity + 256);
    uint64_t key;
    memcpy(&key, &size, sizeof key);
    if (count > 0)
        make_leaf(gini, key);
    fc_gini_node *path[64], *node = &gini->nodes[gini->root];
    int depth = 0;
    for (; !is_leaf(node); node = &gini->nodes[node->children[(key & node->bits) != 0]])
        path[depth++] = node;
    node->count += count;
    node->sum = node->count * size;
    while (depth--) {
        node = path[depth];
        const fc_gini_node *low = &gini->nodes[node->children[0]];
        const fc_gini_node *high = &gini->nodes[node->children[1]];
        node->count = low->count + high->count;
        node->sum = low->sum + high->sum;
        node->gaps = low->gaps + high->gaps + (low->count * high->sum - high->count * low->sum);
    }
    return FC_OK;
}

double fc_least_size(const fc_gini *gini) {
    const fc_gini_node *node = &gini->nodes[gini->root];
    while (!is_leaf(node))
        node = &gini->nodes[node->children[gini->nodes[node->children[0]].count == 0]];
    double size;
    memcpy(&size, &node->bits, sizeof size);
    return size;
}
