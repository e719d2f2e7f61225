/* The CF tree of BIRCH (Zhang, Ramakrishnan and Livny, SIGMOD 1996).
 *
 * Every inner entry is the sum of its child's entries, and all leaves have one depth. A row is
 * added whole or not at all. A rebuild that fails or is cancelled keeps its entries in a queue, and
 * the next call takes it up where it stopped, so the tree depends only on the sequence of rows. The
 * caller keeps two threads from using one tree at once. */
#ifndef FC_BIRCH_TREE_H
#define FC_BIRCH_TREE_H

#include "base/points.h"
#include "base/run.h"

typedef struct {
    int64_t n_columns;
    int64_t max_entries, memory; /* both always set, if only to 2^62 */
    int32_t branching, leaf_size;
    int distance; /* 0 to 4 for D0 to D4 */
    bool by_diameter;
    bool has_guards; /* see absorb.h */
} fc_cf_options;

typedef struct cf_node cf_node;

typedef struct {
    fc_cf_options options;
    double threshold;
    double firm_weight, heavy_weight; /* infinite until a rebuild sets the guards */
    int64_t n_rows, n_rebuilds;

    cf_node *root;     /* NULL at the start of a rebuild */
    int64_t height;    /* 1 when the root is a leaf */
    int64_t n_entries; /* in the leaves under the root */
    cf_node *queue;    /* leaves whose entries wait to be put back */

    /* The queue is packed first: the leaves up to `filling` are done, and `unpacked` is next. */
    cf_node *filling, *unpacked;
    double sparse_weight; /* lighter entries are set aside */
    int64_t n_queued;     /* entries at the start of the rebuild, and 0 once it is done */

    double *outliers; /* features that were set aside */
    int64_t n_outliers, n_to_offer;

    /* Indexed by is_leaf. Spares are taken ahead of each insertion, so that a split can't fail. */
    cf_node *spares[2];
    int64_t n_spares[2], n_nodes[2];
    bool has_grown;  /* the budget is yet to be checked */
    bool is_settled; /* nothing is due before the next insertion */

    fc_pool pool;
    double *rows, *gathered, *keys; /* scratch */
    cf_node **gathered_children;
    int32_t *slots;
    float *query, *swept, *projected;
} fc_cf_tree;

/* A tree as arrays. Nodes come level by level from the root, children in their parents' order. */
typedef struct {
    int64_t height, n_nodes, n_features, n_outliers;
    int32_t *counts;  /* entries in each node */
    double *features; /* the nodes' entries, then the outliers */
} fc_cf_flat;

/* The least `memory` that a tree of this shape can work in. */
int64_t fc_cf_least_memory(const fc_cf_options *options);
/* How many entries can be set aside. */
int64_t fc_cf_outlier_capacity(const fc_cf_options *options);

/* `tree` starts zeroed, and needs fc_cf_close even if this fails. */
fc_status fc_cf_open(fc_run *run, fc_cf_tree *tree, const fc_cf_options *options, double threshold);
void fc_cf_close(fc_cf_tree *tree);

/* Brings the tree inside its limits, with no entry left waiting, and ready for one insertion. */
fc_status fc_cf_settle(fc_run *run, fc_cf_tree *tree);

/* weights may be NULL. Rows of weight 0 are only counted. */
fc_status fc_cf_insert(fc_run *run, fc_cf_tree *tree, const fc_points *points,
                       const double *weights);
/* Adds the leaf entries and outliers of a different tree, under the larger of the thresholds. */
fc_status fc_cf_merge(fc_run *run, fc_cf_tree *tree, fc_cf_tree *other);

/* The arrays belong to the run. With `offer`, outliers that fit an entry join it in the copy, and
 * the tree itself stays as it was. */
fc_status fc_cf_flatten(fc_run *run, fc_cf_tree *tree, bool offer, fc_cf_flat *flat);
/* Fills a tree that was just opened. The counts are trusted. */
fc_status fc_cf_unflatten(fc_run *run, fc_cf_tree *tree, const fc_cf_flat *flat);

#endif
