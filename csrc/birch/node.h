/* The nodes of a CF tree, and what its source files share.
 *
 * Beside its features a node keeps their means as float32, in blocks of 16 entries laid column by
 * column, so that one vector sweep covers them all. Long means fill the vectors by themselves, and
 * lie one after another. They are measured from the node's origin, in a unit that suits it. The
 * sweep only filters: no result depends on the origin or the unit. */
#ifndef FC_BIRCH_NODE_H
#define FC_BIRCH_NODE_H

#include "birch/feature.h"
#include "birch/tree.h"

enum { CF_BLOCK = 16, CF_LONG = 48 /* columns */ };

struct cf_node {
    double *features;
    cf_node **children; /* NULL in a leaf */
    cf_node *parent;    /* as of the last descent */
    cf_node *next;      /* in whichever list holds the node */
    int32_t count;
    int32_t slot;    /* the entry that the last descent chose */
    int32_t planned; /* the one that the next will choose */
    int64_t first;   /* where its entries start in a flat copy */
    double lightest; /* no entry weighs less */
    double scale;
    double origin[];
};

FC_INLINE int32_t cf_capacity(const fc_cf_options *options, bool is_leaf) {
    return is_leaf ? options->leaf_size : options->branching;
}

FC_INLINE double *cf_entry(const cf_node *node, int64_t slot, int64_t d) {
    return node->features + slot * cf_width(d);
}

FC_INLINE int64_t cf_header_bytes(int64_t d) {
    return (int64_t)(sizeof(cf_node) + d * sizeof(double) + 63) & ~(int64_t)63;
}

FC_INLINE float *cf_mirrors(const cf_node *node, int64_t d) {
    return (float *)((char *)node + cf_header_bytes(d));
}

/* Column j of this entry's short mean is at [j * CF_BLOCK]. Unused entries lie at infinity. */
FC_INLINE float *cf_lane(const cf_node *node, uint32_t slot, int64_t d) {
    return cf_mirrors(node, d) + slot / CF_BLOCK * CF_BLOCK * d + slot % CF_BLOCK;
}

/* x's mean in the node's frame. Returns the sum of its squares, or of its absolute values. */
FC_INLINE double cf_project(const cf_node *node, cf_view x, int64_t d, bool manhattan, float *out) {
    double size = 0;
    int64_t j = 0;
    if (d >= VD_LANES) {
        vd sizes = vd_zero();
        for (; j + VD_LANES <= d; j += VD_LANES) {
            vd mean = vd_sub(vd_load(x.anchor + j), vd_load(node->origin + j));
            mean = x.offset ? vd_add(mean, vd_load(x.offset + j)) : mean;
            mean = vd_mul(mean, vd_set(node->scale));
            vd_store_floats(out + j, mean);
            sizes = manhattan ? vd_add(sizes, vd_abs(mean)) : vd_fma(mean, mean, sizes);
        }
        size = vd_sum(sizes);
    }
    for (; j < d; j++) {
        double mean = x.anchor[j] - node->origin[j];
        mean = (x.offset ? mean + x.offset[j] : mean) * node->scale;
        out[j] = (float)mean;
        size += manhattan ? fabs(mean) : mean * mean;
    }
    return size;
}

#define CF_FLOAT_CEILING 1e37f /* sums under this haven't overflowed */
#define CF_FLOAT_FLOOR 1e-30f  /* covers whatever underflowed */

/* The true distance differs from a swept one, s, by at most s * relative + absolute, with room for
 * a second such error.
 *
 * With u = 2^-24, rounding the query q and a mean to float32 moves their distance r by at most
 * e = 2u|q| + ur. For squares, 2re <= r^2 / 2^15 + 2^15 e^2 splits that into the two terms. */
typedef struct {
    float relative, absolute;
} cf_margin;

FC_INLINE cf_margin cf_margin_of(float query_size, int64_t d, bool manhattan) {
    return (cf_margin){0x1p-13f + 0x1p-22f * (float)d,
                       query_size * (manhattan ? 0x1p-20f : 0x1p-28f) + CF_FLOAT_FLOOR};
}

/* Writes x to `query` for a sweep of this node. */
FC_INLINE cf_margin cf_prepare(const cf_node *node, cf_view x, int64_t d, bool manhattan,
                               float *query) {
    float size = (float)cf_project(node, x, d, manhattan, query);
    return cf_margin_of(size, d, manhattan);
}

/* Brings an entry's float32 mean up to date. */
FC_INLINE void cf_mirror(cf_node *node, int32_t slot, int64_t d, float *scratch) {
    cf_view entry = cf_view_of(cf_entry(node, slot, d), d);
    if (d >= CF_LONG) {
        cf_project(node, entry, d, false, cf_mirrors(node, d) + slot * d);
        return;
    }
    float *lane = cf_lane(node, slot, d);
    cf_project(node, entry, d, false, scratch);
    int64_t j = 0;
    for (; j + 4 <= d; j += 4)
        for (int64_t k = j; k < j + 4; k++)
            lane[k * CF_BLOCK] = scratch[k];
    for (; j < d; j++)
        lane[j * CF_BLOCK] = scratch[j];
}

FC_INLINE int64_t cf_mirror_floats(const fc_cf_options *options, bool is_leaf) {
    return fc_round_up(cf_capacity(options, is_leaf), CF_BLOCK) * options->n_columns;
}

/* node.c */
int64_t cf_node_bytes(const fc_cf_options *options, bool is_leaf);
fc_status cf_stock_spares(fc_cf_tree *tree, bool is_leaf, int64_t wanted);
cf_node *cf_take_spare(fc_cf_tree *tree, bool is_leaf);
void cf_release(fc_cf_tree *tree, cf_node *node);
/* Chains all nodes through `next`, level by level from the root. Returns the first leaf. */
cf_node *cf_chain_nodes(fc_cf_tree *tree);

/* rebuild.c */
fc_status cf_make_outlier_room(fc_cf_tree *tree);

/* tree.c */
int64_t cf_scratch_bytes(const fc_cf_options *options);

/* descend.simd.c */
FC_DECLARE_KERNEL(fc_status, cf_insert_rows,
                  (fc_run * run, fc_cf_tree *tree, const fc_points *points, const double *weights,
                   int64_t begin, int64_t end));
FC_DECLARE_KERNEL(void, cf_insert_feature, (fc_cf_tree * tree, const double *feature));
/* The leaf that the feature descends to. Only `parent` and `slot` along the path change. */
FC_DECLARE_KERNEL(cf_node *, cf_find_leaf, (fc_cf_tree * tree, const double *feature));

/* frame.simd.c: chooses the node's origin and unit afresh, and mirrors all its entries. */
FC_DECLARE_KERNEL(void, cf_reframe, (fc_cf_tree * tree, cf_node *node));

/* split.simd.c: a new entry for the leaf that the last descent reached. */
FC_DECLARE_KERNEL(void, cf_add_entry, (fc_cf_tree * tree, cf_node *leaf, const cf_view *x));

#endif
