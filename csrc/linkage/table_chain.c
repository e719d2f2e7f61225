/* A nearest-neighbour chain (Benzecri, 1982) over a table of lower bounds from 16-bit products.
 *
 * The cost of two clusters is the mean squared chord between their rows, or the greatest, so a
 * merged cluster's bounds are a plain blend of its parts', or the greater. The few that they leave
 * open are measured as in mean_heights.c, or by farthest_cells.c. O(n^2 d) for the table, and
 * O(n (n + d)) after it. A cluster is known by its lowest row. Copies tie at 0, and any other tie
 * at a merge is a close call. */
#include "linkage/table_chain.h"

#include "linkage/farthest_cells.h"
#include "linkage/gap_table.h"
#include "linkage/mean_heights.h"

enum { MEASURED_PER_ROW = 32, PAIRS_PER_MEASURED = 32 }; /* past both, all pairs are quicker */
enum { READ_PER_MEASURED = 256, HEIGHTS_PER_TASK = 32 };

typedef struct {
    fc_run *run;
    const fc_groups *rows;
    fc_sites means; /* the anchors move, and there are no offsets */
    double *spreads;
    fc_gap_table table;
    fc_farthest_cells farthest; /* for complete linkage, whose anchors stay */
    int32_t (*pairs)[2];        /* likewise, by merge: its farthest rows */
    int64_t allowance;          /* of costs to measure */
} chaining;

typedef struct {
    int32_t cluster;
    double cost, gap; /* both are squares */
    bool has_rival;
    int32_t pair[2];
} neighbor;

static neighbor measure(chaining *c, int32_t from, int32_t to) {
    if (c->pairs) {
        const fc_farthest_pair p =
            fc_find_farthest(c->run, &c->farthest, from, to, c->table.scores[to], c->allowance);
        c->allowance -= p.n_measured + p.n_read / READ_PER_MEASURED;
        return (neighbor){to, p.square, .pair = {p.rows[0], p.rows[1]}};
    }
    const int64_t d = c->means.n_columns;
    const double gap = FC_KERNEL(c->run->isa, fc_wide_gap)(c->means.anchors + from * d, NULL,
                                                           c->means.anchors + to * d, NULL, d);
    c->allowance--;
    return (neighbor){to, gap + (c->spreads[from] + c->spreads[to]), .gap = gap};
}

/* Each merge can also move a mean of unit vectors by a few roundings. */
static double limit_of_rivals(const chaining *c, double cost) {
    const double root = sqrt(cost) + 0x1p-49 * (double)c->means.count;
    return root * root * (1 + c->rows->doubt);
}

/* `known` is the cluster before it in the chain, or -1. It wins a tie, so that the chain ends. */
static neighbor nearest_to(chaining *c, int32_t from, neighbor known) {
    const fc_gap_table *t = &c->table;
    const fc_isa isa = c->run->isa;
    const float least = FC_KERNEL(isa, fc_score_line)(t, fc_gap_line(t, from), 0, NULL, t->scores);
    if (known.cluster < 0 || t->scores[known.cluster] > least) {
        FC_KERNEL(isa, fc_list_scores)(t->scores, t->n_sites, least, t->listed);
        const neighbor likeliest = measure(c, from, t->listed[0]);
        known = likeliest.cost < known.cost ? likeliest : known;
    }
    neighbor best = known;
    double second = INFINITY;
    float reach = fc_table_reach(t, limit_of_rivals(c, best.cost), 1);
    const int64_t count = FC_KERNEL(isa, fc_list_scores)(t->scores, t->n_sites, reach, t->listed);
    for (int64_t i = 0; i < count && best.cost > 0 && c->allowance > 0; i++) {
        const int32_t to = t->listed[i];
        if (to == known.cluster || to == from || t->scores[to] > reach)
            continue;
        const neighbor other = measure(c, from, to);
        second = FC_MIN(second, FC_MAX(other.cost, best.cost));
        best = other.cost < best.cost ? other : best;
        reach = fc_table_reach(t, limit_of_rivals(c, best.cost), 1);
    }
    best.has_rival =
        c->allowance <= 0 || (best.cost > 0 && second <= limit_of_rivals(c, best.cost));
    return best;
}

static void blend_means(chaining *c, int32_t low, int32_t high, double gap) {
    const int64_t d = c->means.n_columns;
    double *weights = c->means.weights, *kept = c->means.anchors + low * d;
    const int32_t light = weights[high] <= weights[low] ? high : low, heavy = low + high - light;
    const double total = weights[low] + weights[high];
    const double share = fc_share(c->rows->method, weights[light], total);
    FC_KERNEL(c->run->isa, fc_join_rows)(kept, c->means.anchors + heavy * d,
                                         c->means.anchors + light * d, d, share);
    c->spreads[low] = fc_join_spreads(c->spreads[heavy], c->spreads[light], gap, share);
    weights[low] = total;
    fc_gap_table_blend(c->run, &c->table, low, heavy, light, fc_blend_of(&c->table, share, 0));
    fc_gap_table_remove(&c->table, high);
}

static void merge(chaining *c, int32_t before, neighbor tip, fc_edges *merges) {
    const int32_t low = FC_MIN(before, tip.cluster), high = FC_MAX(before, tip.cluster);
    if (c->pairs) {
        c->pairs[merges->count][0] = tip.pair[0], c->pairs[merges->count][1] = tip.pair[1];
        if (tip.cost > 0) /* one row stands for its copies */
            fc_farthest_cells_merge(&c->farthest, low, high);
        fc_gap_table_take_greater(&c->table, low, high);
    } else {
        blend_means(c, low, high, tip.gap);
    }
    fc_edges_add(merges, low, high, fc_finish(c->rows->space, tip.cost));
}

/* A link is a cluster, with its cost from the one before and whether that had a rival. */
static fc_status follow_chain(chaining *c, fc_edges *merges) {
    const int64_t n = c->means.count;
    neighbor *chain;
    bool *is_linked;
    FC_NEW(c->run, chain, n);
    FC_NEW_ZEROED(c->run, is_linked, n);
    FC_TRY(fc_stage(c->run, "merging", n - 1));
    for (int64_t length = 0; merges->count < n - 1 && c->allowance > 0;) {
        if (length == 0)
            chain[length++] = (neighbor){0};
        const neighbor tip = chain[length - 1];
        const int32_t before = length > 1 ? chain[length - 2].cluster : -1;
        neighbor back = tip;
        back.cluster = before, back.cost = before < 0 ? INFINITY : tip.cost;
        const neighbor found = nearest_to(c, tip.cluster, back);
        const bool is_mutual = found.cluster == before;
        is_linked[tip.cluster] = true; /* only rounding could lead back to an earlier link */
        if (is_mutual ? found.has_rival || tip.has_rival : is_linked[found.cluster])
            break;
        if (is_mutual) {
            merge(c, before, tip, merges);
            is_linked[before] = is_linked[tip.cluster] = false;
            length -= 2;
        } else {
            chain[length++] = found;
        }
        FC_TRY(fc_advance(c->run, is_mutual));
    }
    FC_FREE_ALL(c->run, chain, is_linked);
    return FC_OK;
}

typedef struct {
    const chaining *chain;
    fc_edges *merges;
} measuring;

static fc_status measure_pairs(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const measuring *job = context;
    const fc_space *space = job->chain->rows->space;
    for (int64_t at = begin; at < end; at++) {
        const int32_t *pair = job->chain->pairs[at];
        job->merges->list[at].length = fc_distance(space, pair[0], space, pair[1]);
    }
    return FC_OK;
}

static fc_status follow_farthest(chaining *c, fc_edges *merges) {
    const int64_t n = c->means.count;
    FC_NEW(c->run, c->pairs, n);
    FC_TRY(fc_farthest_cells_open(c->run, &c->farthest, c->rows, &c->means, &c->table));
    FC_TRY(follow_chain(c, merges));
    fc_farthest_cells_close(c->run, &c->farthest);
    if (merges->count == n - 1)
        FC_TRY(fc_parallel_stage(c->run, "heights", n - 1, HEIGHTS_PER_TASK, measure_pairs,
                                 &(measuring){c, merges}));
    fc_free(c->run, c->pairs);
    return FC_OK;
}

/* Each worker has a strip of 16-bit rows, a line of scores and a list. */
double fc_bytes_of_chain(const fc_run *run, const fc_groups *rows) {
    const double side = (double)rows->count + 64, d = (double)fc_dimensions(rows->space) + 64;
    return (rows->method == FC_COMPLETE ? 6 : 4) * side * side + fc_bytes_of_means(rows->space) +
           fc_workers(run) * (2 * FC_TABLE_STRIP * d + 8 * side);
}

fc_status fc_chain_over_table(fc_run *run, const fc_groups *rows, fc_edges *merges) {
    const int64_t n = rows->count, d = fc_dimensions(rows->space);
    chaining c = {run, rows, .allowance = n * (MEASURED_PER_ROW + n / PAIRS_PER_MEASURED)};
    FC_TRY(fc_sites_init(run, &c.means, n, d));
    FC_NEW_ZEROED(run, c.spreads, n);
    for (int32_t row = 0; row < n; row++) {
        c.means.rows[row] = row;
        c.means.weights[row] = rows->weights ? rows->weights[row] : 1;
    }
    FC_TRY(fc_sites_anchor(run, rows->space, &c.means));
    FC_TRY(fc_gap_table_build(run, &c.table, &c.means, 0));
    if (c.table.cells)
        FC_TRY((rows->method == FC_COMPLETE ? follow_farthest : follow_chain)(&c, merges));
    fc_gap_table_close(run, &c.table);
    fc_sites_free(run, &c.means);
    fc_free(run, c.spreads);
    return FC_OK;
}
