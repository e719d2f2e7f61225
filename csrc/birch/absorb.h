/* Whether a leaf entry takes a row, or another entry.
 *
 * The paper asks only that the union stay within the threshold. But scattered rows drive that up to
 * their own spacing, at which all clusters would share an entry. So a tree that chooses its own
 * threshold has two guards. Both go by weight, and so hold at any scale and in any order of rows.
 *
 * - A firm entry takes nothing from far outside its own radius. Dense entries thus stay tight.
 * - A heavy entry lets one row in each `heavy_weight` start a new entry. Dense regions thus get
 *   entries even if they come after the threshold has grown. */
#ifndef FC_BIRCH_ABSORB_H
#define FC_BIRCH_ABSORB_H

#include "birch/node.h"

#define CF_FOREIGN_RADII 6.0 /* entries that touch are under four radii apart */

FC_INLINE bool cf_is_within_threshold(const fc_cf_tree *tree, const double *feature, cf_view x,
                                      double gap) {
    double divisor = cf_joint_divisor(feature, x, tree->options.by_diameter);
    return cf_joint_scatter(feature, x, gap) <= tree->threshold * tree->threshold * divisor;
}

FC_INLINE bool cf_keeps_out(const fc_cf_tree *tree, cf_view host, cf_view guest, double gap) {
    double reach = CF_FOREIGN_RADII * CF_FOREIGN_RADII * host.scatter;
    return (host.weight >= tree->firm_weight) &
           ((gap + guest.scatter / guest.weight) * host.weight > reach);
}

/* A lone row has no radius to go by. */
FC_INLINE bool cf_is_foreign(const fc_cf_tree *tree, const double *feature, cf_view x, double gap) {
    cf_view entry = cf_view_of(feature, 0);
    return (cf_keeps_out(tree, entry, x, gap) && entry.rows > 1) ||
           (x.rows > 1 && cf_keeps_out(tree, x, entry, gap));
}

/* The draw is a hash of two counts, one of which changes whatever the answer. So it needs no state,
 * and no period in the rows can fall in step with it. */
FC_INLINE bool cf_starts_entry(const fc_cf_tree *tree, const double *feature, cf_view x,
                               double gap) {
    if (feature[CF_WEIGHT] + x.weight <= tree->heavy_weight || gap == 0)
        return false;
    uint64_t draw = fc_mix((uint64_t)(int64_t)feature[CF_ROWS] ^ (uint64_t)tree->n_entries << 32);
    return (double)(int64_t)(draw >> 11) * 0x1p-53 * tree->heavy_weight < x.weight;
}

FC_INLINE bool cf_fits(const fc_cf_tree *tree, const double *feature, cf_view x, double gap) {
    return cf_is_within_threshold(tree, feature, x, gap) && !cf_is_foreign(tree, feature, x, gap) &&
           !cf_starts_entry(tree, feature, x, gap);
}

/* The leaf's nearest entry, other than `skipped`, that x is not foreign to. -1 if there is none. */
FC_INLINE int32_t cf_nearest_kin(const fc_cf_tree *tree, const cf_node *leaf, cf_view x,
                                 int32_t skipped, double *nearest_gap) {
    int64_t d = tree->options.n_columns;
    int32_t nearest = -1;
    *nearest_gap = INFINITY;
    for (int32_t slot = 0; slot < leaf->count; slot++) {
        const double *entry = cf_entry(leaf, slot, d);
        double gap = cf_gap(entry, x, d, false);
        if (slot != skipped && gap < *nearest_gap && !cf_is_foreign(tree, entry, x, gap))
            nearest = slot, *nearest_gap = gap;
    }
    return nearest;
}

#endif
