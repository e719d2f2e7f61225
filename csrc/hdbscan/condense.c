/* Condenses from the bottom up, in one pass over the sorted edges.
 *
 * Rows gather in small sets, and a set joins a cluster as a whole. That pass takes equal edges one
 * at a time, so its draft has clusters that are born and die at one level. These are then dissolved
 * into their parents, which leaves what taking the edges together would have made. */
#include "hdbscan/condensed.h"

enum { CHECK_EVERY = 1 << 16, AHEAD = 16 };

typedef struct {
    int32_t parent, cluster; /* cluster: -1 while the set is too small */
    double value;            /* its weight while it is, and then the level at which it joined */
} row_set;

typedef struct {
    int32_t parent, top; /* top: a shortcut to an ancestor */
    int32_t head;        /* the highest draft that it reaches through equal deaths */
    int32_t n_children, final;
    double death;
} draft;

typedef struct {
    fc_run *run;
    row_set *sets;
    draft *drafts;
    int32_t n_drafts;
    double least_size;
    fc_condensed *tree;
} condensing;

FC_INLINE row_set *set_of(row_set *sets, int32_t row) {
    while (sets[row].parent != row)
        row = sets[row].parent = sets[sets[row].parent].parent;
    return &sets[row];
}

FC_INLINE int32_t top_of(draft *drafts, int32_t cluster) {
    while (drafts[cluster].top != cluster)
        cluster = drafts[cluster].top = drafts[drafts[cluster].top].top;
    return cluster;
}

FC_INLINE int32_t new_draft(condensing *c, double death) {
    c->drafts[c->n_drafts] = (draft){.parent = -1, .top = c->n_drafts, .death = death};
    return c->n_drafts++;
}

FC_INLINE void join_cluster(row_set *set, int32_t cluster, double level) {
    set->cluster = cluster;
    set->value = level;
}

FC_INLINE void take_edge(condensing *c, fc_edge edge) {
    row_set *a = set_of(c->sets, edge.low_row), *b = set_of(c->sets, edge.high_row);
    if (a->cluster >= 0 && b->cluster >= 0) {
        draft *left = &c->drafts[top_of(c->drafts, a->cluster)];
        draft *right = &c->drafts[top_of(c->drafts, b->cluster)];
        left->parent = left->top = right->parent = right->top = new_draft(c, edge.length);
    } else if (a->cluster >= 0 || b->cluster >= 0) {
        const int32_t cluster = top_of(c->drafts, FC_MAX(a->cluster, b->cluster));
        join_cluster(a->cluster < 0 ? a : b, cluster, edge.length);
    } else {
        row_set *kept = a->value < b->value ? b : a;
        (kept == a ? b : a)->parent = kept->parent;
        kept->value = a->value + b->value;
        if (fc_weighs_enough(kept->value, c->least_size))
            join_cluster(kept, new_draft(c, edge.length), edge.length);
    }
}

static fc_status write_draft(condensing *c, const fc_edges *edges, const double *cores,
                             const double *weights) {
    const int64_t n = edges->n_rows;
    double total = weights ? 0 : (double)n;
    for (int64_t row = 0; weights && row < n; row++)
        total += weights[row];
    FC_NEW(c->run, c->sets, n);
    FC_NEW(c->run, c->drafts, 2 * (int64_t)FC_MIN(total / c->least_size + 2, (double)n));
    for (int32_t row = 0; row < n; row++) {
        if (row % CHECK_EVERY == 0)
            FC_TRY(fc_check(c->run));
        c->sets[row] = (row_set){row, -1, weights ? weights[row] : 1};
        if (fc_weighs_enough(c->sets[row].value, c->least_size))
            join_cluster(&c->sets[row], new_draft(c, cores[row]), cores[row]);
    }
    for (int64_t i = 0; i < edges->count; i++) {
        if (i % CHECK_EVERY == 0)
            FC_TRY(fc_check(c->run));
        const fc_edge *far = &edges->list[FC_MIN(i + 2 * AHEAD, edges->count - 1)];
        const fc_edge *near = &edges->list[FC_MIN(i + AHEAD, edges->count - 1)];
        FC_PREFETCH(&c->sets[far->low_row]);
        FC_PREFETCH(&c->sets[far->high_row]);
        FC_PREFETCH(&c->sets[c->sets[near->low_row].parent]);
        FC_PREFETCH(&c->sets[c->sets[near->high_row].parent]);
        take_edge(c, edges->list[i]);
    }
    if (!c->n_drafts) /* too few rows for any cluster: they are in the root at no level */
        join_cluster(set_of(c->sets, 0), new_draft(c, INFINITY), INFINITY);
    return FC_OK;
}

/* An only child goes on as its parent. */
static fc_status dissolve_drafts(condensing *c) {
    fc_condensed *tree = c->tree;
    draft *drafts = c->drafts, *root = drafts + c->n_drafts - 1;
    FC_NEW(c->run, tree->parents, c->n_drafts);
    FC_NEW(c->run, tree->deaths, c->n_drafts);
    root->head = c->n_drafts - 1;
    for (int32_t i = c->n_drafts - 2; i >= 0; i--) {
        const draft *parent = &drafts[drafts[i].parent];
        drafts[i].head = drafts[i].death == parent->death ? parent->head : i;
        drafts[parent->head].n_children += drafts[i].head == i;
    }
    tree->n_clusters = 1;
    tree->parents[0] = -1;
    tree->deaths[0] = root->death;
    for (int32_t i = c->n_drafts - 2; i >= 0; i--) {
        const draft *above = &drafts[drafts[drafts[i].parent].head];
        drafts[i].final = above->final;
        if (drafts[i].head != i)
            continue;
        if (above->n_children > 1) {
            drafts[i].final = (int32_t)tree->n_clusters++;
            tree->parents[drafts[i].final] = above->final;
        }
        tree->deaths[drafts[i].final] = drafts[i].death;
    }
    return fc_check(c->run);
}

static fc_status place_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const condensing *c = context;
    for (int64_t row = begin; row < end; row++) {
        FC_PREFETCH(&c->sets[c->sets[FC_MIN(row + AHEAD, end - 1)].parent]);
        const row_set *set = &c->sets[row];
        while (set != &c->sets[set->parent])
            set = &c->sets[set->parent];
        const draft *home = &c->drafts[set->cluster];
        if (home->parent >= 0 && c->drafts[home->parent].death == set->value)
            home = &c->drafts[home->parent];
        c->tree->row_clusters[row] = home->final;
        c->tree->row_levels[row] = set->value;
    }
    return FC_OK;
}

/* weight * (1 / level - 1 / birth), without the cancellation. */
FC_INLINE double excess_of_mass(double weight, double level, double birth) {
    return weight > 0 ? weight * (birth < INFINITY ? (birth - level) / birth : 1) / level : 0;
}

static fc_status weigh_clusters(fc_run *run, fc_condensed *tree, const double *weights) {
    FC_NEW_ZEROED(run, tree->sizes, tree->n_clusters);
    FC_NEW_ZEROED(run, tree->stabilities, tree->n_clusters);
    FC_NEW(run, tree->floors, tree->n_clusters);
    for (int64_t row = 0; row < tree->n_rows; row++) {
        if (row % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
        const int32_t cluster = tree->row_clusters[row];
        const double weight = weights ? weights[row] : 1;
        tree->sizes[cluster] += weight;
        tree->stabilities[cluster] +=
            excess_of_mass(weight, tree->row_levels[row], fc_birth(tree, cluster));
    }
    for (int64_t cluster = 0; cluster < tree->n_clusters; cluster++)
        tree->floors[cluster] = tree->deaths[cluster];
    for (int64_t cluster = tree->n_clusters - 1; cluster > 0; cluster--) {
        const int32_t parent = tree->parents[cluster];
        tree->sizes[parent] += tree->sizes[cluster];
        tree->stabilities[parent] +=
            excess_of_mass(tree->sizes[cluster], tree->deaths[parent], fc_birth(tree, parent));
        tree->floors[parent] = FC_MIN(tree->floors[parent], tree->floors[cluster]);
    }
    return FC_OK;
}

fc_status fc_condense(fc_run *run, const fc_edges *edges, const double *cores,
                      const double *weights, double least_size, fc_condensed *tree) {
    condensing c = {.run = run, .least_size = least_size, .tree = tree};
    tree->n_rows = edges->n_rows;
    FC_TRY(write_draft(&c, edges, cores, weights));
    FC_TRY(dissolve_drafts(&c));
    FC_NEW(run, tree->row_clusters, tree->n_rows);
    FC_NEW(run, tree->row_levels, tree->n_rows);
    FC_TRY(fc_parallel_for(run, tree->n_rows, CHECK_EVERY, place_rows, &c));
    FC_FREE_ALL(run, c.sets, c.drafts);
    return weigh_clusters(run, tree, weights);
}
