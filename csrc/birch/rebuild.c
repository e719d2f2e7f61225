/* Keeps a CF tree inside its limits (section 5.1 of the BIRCH paper).
 *
 * Past a limit the threshold grows, sparse entries are set aside, and the others are packed into a
 * queue of full leaves. Each leaf is freed as soon as its entries are back in the tree, so old and
 * new together stay inside the budget. If the new tree passes a limit too, it rejoins the queue.
 * A rebuild costs one insertion for each entry and frees a steady share of them. */
#include <float.h>
#include <stdlib.h>

#include "birch/absorb.h"

#define SPARSE_SHARE 0.25 /* of the mean weight of an entry */
#define HEAVY_MEANS 8.0   /* so that new entries for heavy ones take an eighth of the room */
#define LEAST_GROWTH 1.001
#define BLIND_GROWTH 1.02 /* when the sample gives no guide */
enum {
    SAMPLE_SIZE = 512,
    LEAST_SAMPLE = 64, /* of wide entries, each of which is compared with a whole leaf */
    SAMPLE_CELLS = 1 << 17,
    BLOCK_OVERHEAD = 112, /* what the pool and malloc add to each node */
    HEADROOM = 3,         /* nodes of each kind for a rebuild to start in */
    LEAST_NODES = 3,
    LEAST_FREED_PART = 32,
    LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG,
    N_EXPONENTS = DBL_MAX_EXP - LEAST_EXPONENT,
    OUTLIER_PART = 10 /* outliers get one part in this many of `memory` */
};

int64_t fc_cf_outlier_capacity(const fc_cf_options *options) {
    int64_t feature_bytes = cf_width(options->n_columns) * sizeof(double);
    return FC_MIN(options->max_entries / 4, options->memory / OUTLIER_PART / feature_bytes);
}

fc_status cf_make_outlier_room(fc_cf_tree *tree) {
    fc_status status;
    size_t feature_bytes = cf_width(tree->options.n_columns) * sizeof(double);
    if (!tree->outliers)
        tree->outliers = fc_pool_alloc(&tree->pool, fc_cf_outlier_capacity(&tree->options),
                                       feature_bytes, false, &status);
    return tree->outliers ? FC_OK : FC_NO_MEMORY;
}

static int64_t bytes_for(const fc_cf_options *options, int64_t n_inner, int64_t n_leaves) {
    return cf_scratch_bytes(options) + n_inner * (cf_node_bytes(options, false) + BLOCK_OVERHEAD) +
           n_leaves * (cf_node_bytes(options, true) + BLOCK_OVERHEAD);
}

int64_t fc_cf_least_memory(const fc_cf_options *options) {
    int64_t bytes = bytes_for(options, LEAST_NODES + HEADROOM, LEAST_NODES + HEADROOM);
    return fc_ceil_div(bytes, OUTLIER_PART - 1) * OUTLIER_PART;
}

/* Counts the spares that the next split could need, whether or not they are in stock. */
static bool is_over_limit(const fc_cf_tree *tree) {
    const fc_cf_options *options = &tree->options;
    int64_t headroom = tree->queue ? 0 : HEADROOM;
    int64_t bytes = bytes_for(options, tree->n_nodes[false] + tree->height + headroom,
                              tree->n_nodes[true] + 1 + headroom);
    return tree->n_entries > options->max_entries ||
           (tree->has_grown && bytes > options->memory - options->memory / OUTLIER_PART);
}

/* The least squared radius or diameter of this entry joined with another in its leaf. */
static double tightest_union(const fc_cf_tree *tree, const cf_node *leaf, int32_t slot) {
    int64_t d = tree->options.n_columns;
    cf_view x = cf_view_of(cf_entry(leaf, slot, d), d);
    double gap;
    int32_t nearest = cf_nearest_kin(tree, leaf, x, slot, &gap);
    if (nearest < 0)
        return INFINITY;
    const double *entry = cf_entry(leaf, nearest, d);
    return cf_joint_scatter(entry, x, gap) / cf_joint_divisor(entry, x, tree->options.by_diameter);
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Lets half of the neighbouring entries that don't yet fit together do so. A fixed factor won't do:
 * in many dimensions, 2% can be the step from thousands of entries to one. */
static fc_status raise_threshold(fc_run *run, fc_cf_tree *tree, const cf_node *leaves) {
    double sizes[SAMPLE_SIZE];
    const int64_t wanted = FC_MAX(SAMPLE_CELLS / tree->options.n_columns, LEAST_SAMPLE);
    int64_t stride = fc_ceil_div(tree->n_entries, FC_MIN(wanted, SAMPLE_SIZE)), n = 0, slot = 0;
    for (const cf_node *leaf = leaves; leaf; slot -= leaf->count, leaf = leaf->next) {
        for (; slot < leaf->count; slot += stride) {
            double size = tightest_union(tree, leaf, (int32_t)slot);
            if (size < INFINITY)
                sizes[n++] = size;
        }
        FC_TRY(fc_check(run));
    }
    qsort(sizes, (size_t)n, sizeof *sizes, compare_doubles);
    int64_t n_fitting = 0;
    while (n_fitting < n && sizes[n_fitting] <= tree->threshold * tree->threshold)
        n_fitting++;
    /* The widest eighth may be no more than a few far outliers. */
    int64_t chosen = FC_MIN((n_fitting + n - 1) / 2, (n - 1) * 7 / 8);
    if (n_fitting == n || chosen < n_fitting)
        tree->threshold = FC_MAX(tree->threshold * BLIND_GROWTH, sqrt(DBL_MIN));
    else /* the nudge keeps the square of the root from falling short of the size */
        tree->threshold =
            FC_MAX(sqrt(sizes[chosen]) * (1 + 0x1p-30), tree->threshold * LEAST_GROWTH);
    return FC_OK;
}

typedef struct {
    double weight;
    int64_t n_entries, by_exponent[N_EXPONENTS];
} census;

static fc_status weigh(fc_run *run, const cf_node *leaf, int64_t d, census *all) {
    for (; leaf; leaf = leaf->next) {
        for (int32_t slot = 0; slot < leaf->count; slot++) {
            double weight = cf_entry(leaf, slot, d)[CF_WEIGHT];
            all->weight += weight;
            all->by_exponent[ilogb(weight) - LEAST_EXPONENT]++;
        }
        all->n_entries += leaf->count;
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}

/* At most a quarter of the entries are firm, so that the rest can make room. Where they have just
 * failed to, the guards give way step by step: the limits come first. */
static void set_guards(fc_cf_tree *tree, const census *all) {
    int place = N_EXPONENTS - 1;
    for (int64_t n_firm = 0; (n_firm += all->by_exponent[place]) <= all->n_entries / 4;)
        place--;
    double firm = ldexp(2, place + LEAST_EXPONENT);
    double heavy = HEAVY_MEANS * (all->weight / (double)all->n_entries);
    tree->firm_weight = tree->n_queued ? FC_MAX(firm, 2 * tree->firm_weight) : firm;
    tree->heavy_weight = tree->n_queued ? FC_MAX(heavy, 2 * tree->heavy_weight) : heavy;
    tree->n_queued = all->n_entries;
}

static bool has_stalled(const fc_cf_tree *tree) {
    return tree->n_queued && !tree->queue && tree->n_entries > 1 &&
           tree->n_entries >= tree->n_queued - tree->n_queued / LEAST_FREED_PART;
}

/* Changes nothing if it fails. */
static fc_status start_rebuild(fc_run *run, fc_cf_tree *tree) {
    cf_node *leaves = cf_chain_nodes(tree), *last = leaves;
    census all = {0};
    FC_TRY(cf_make_outlier_room(tree));
    FC_TRY(weigh(run, leaves, tree->options.n_columns, &all));
    FC_TRY(weigh(run, tree->queue, tree->options.n_columns, &all));
    for (; last->next; last = last->next)
        FC_TRY(fc_check(run));
    FC_TRY(raise_threshold(run, tree, leaves));
    tree->sparse_weight = SPARSE_SHARE * all.weight / (double)all.n_entries;
    if (tree->options.has_guards)
        set_guards(tree, &all);
    while (tree->root != leaves) {
        cf_node *inner = tree->root;
        tree->root = inner->next;
        cf_release(tree, inner);
    }
    last->next = tree->queue;
    tree->queue = tree->filling = tree->unpacked = leaves;
    tree->root = NULL;
    tree->height = 1;
    tree->n_entries = 0;
    tree->n_rebuilds++;
    return FC_OK;
}

/* Sets a leaf's sparse entries aside while there is room, and moves the rest up the queue. */
static void pack_one_leaf(fc_cf_tree *tree) {
    int64_t d = tree->options.n_columns, room = fc_cf_outlier_capacity(&tree->options);
    cf_node *leaf = tree->unpacked;
    int32_t count = leaf->count;
    leaf->count = 0;
    for (int32_t slot = 0; slot < count; slot++) {
        double *entry = cf_entry(leaf, slot, d), *place;
        if (entry[CF_WEIGHT] < tree->sparse_weight && tree->n_outliers < room) {
            place = tree->outliers + tree->n_outliers++ * cf_width(d);
        } else {
            if (tree->filling->count == tree->options.leaf_size)
                tree->filling = leaf;
            place = cf_entry(tree->filling, tree->filling->count++, d);
        }
        memmove(place, entry, cf_width(d) * sizeof(double));
    }
    tree->n_to_offer = tree->n_outliers;
    tree->unpacked = leaf->next;
    if (leaf != tree->filling) {
        tree->filling->next = leaf->next;
        cf_release(tree, leaf);
    }
}

static void put_back_one(fc_run *run, fc_cf_tree *tree) {
    cf_node *leaf = tree->queue;
    const double *entry = cf_entry(leaf, --leaf->count, tree->options.n_columns);
    FC_KERNEL(run->isa, cf_insert_feature)(tree, entry);
    if (!leaf->count) {
        tree->queue = leaf->next;
        cf_release(tree, leaf);
        tree->has_grown |= !tree->queue; /* the headroom is due again */
    }
}

/* An outlier comes back only if an entry can absorb it. */
static void offer_one(fc_run *run, fc_cf_tree *tree) {
    int64_t d = tree->options.n_columns;
    double *outlier = tree->outliers + --tree->n_to_offer * cf_width(d);
    cf_node *leaf = FC_KERNEL(run->isa, cf_find_leaf)(tree, outlier);
    const double *entry = cf_entry(leaf, leaf->slot, d);
    cf_view x = cf_view_of(outlier, d);
    if (!cf_fits(tree, entry, x, cf_gap(entry, x, d, false)))
        return;
    FC_KERNEL(run->isa, cf_insert_feature)(tree, outlier);
    const double *last = tree->outliers + --tree->n_outliers * cf_width(d);
    memmove(outlier, last, cf_width(d) * sizeof(double));
}

fc_status fc_cf_settle(fc_run *run, fc_cf_tree *tree) {
    tree->is_settled = false;
    for (int64_t step = 1;; step++) {
        if (!tree->unpacked && (is_over_limit(tree) || has_stalled(tree)))
            FC_TRY(start_rebuild(run, tree));
        while (tree->unpacked) {
            FC_TRY(fc_check(run));
            pack_one_leaf(tree);
        }
        tree->has_grown = false;
        FC_TRY(cf_stock_spares(tree, false, tree->height));
        FC_TRY(cf_stock_spares(tree, true, tree->root ? 1 : 2));
        if (!tree->root)
            tree->root = cf_take_spare(tree, true);
        if (tree->queue)
            put_back_one(run, tree);
        else if (tree->n_to_offer)
            offer_one(run, tree);
        else
            break;
        if (step % 32 == 0)
            FC_TRY(fc_check(run));
    }
    tree->n_queued = 0;
    tree->is_settled = true;
    return FC_OK;
}
