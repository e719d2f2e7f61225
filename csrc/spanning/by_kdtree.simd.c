/* The asking rows of one leaf search together: their own leaf first, and then the other side of
 * each node above it. A branch is left out if it is too far, too sparse or all of their component.
 * Distances have the bits of fc_reduced_distance. */
#include "spanning/by_kdtree.h"

#include "spaces/terms.h"

typedef struct {
    const fc_exit_tree *t;
    const fc_forest *f;
    int count;
    double *columns, *points; /* the queries by column, in lines of FC_BLOCK, and by row */
    double limits[FC_BLOCK];  /* reduced */
    double lengths[FC_BLOCK];
    float tags[FC_BLOCK];
    int32_t places[FC_BLOCK];
    fc_exit best[FC_BLOCK];
} batch;

FC_INLINE uint32_t tagged(const float *tags, float tag, int count) {
    uint32_t lanes = 0;
    for (int at = 0; at < count; at += VF_LANES)
        lanes |= (uint32_t)vf_bits(vf_eq(vf_load(tags + at), vf_set(tag))) << at;
    return lanes;
}

/* The widest gap alone would let in a whole cluster that lies far away on a diagonal. */
static uint32_t within_powers(const batch *b, const double *low, int64_t d, uint32_t queries) {
    const double p = b->t->tree->panel.space->parameter;
    uint32_t near = queries;
    FC_FOR_EACH_BIT(q, queries) {
        const double *point = b->points + q * d, limit = b->limits[q] * (1 + 0x1p-40);
        double total = 0;
        for (int64_t c = 0; c < d; c++) {
            const double gap = FC_MAX(low[c] - point[c], point[c] - low[d + c]);
            total += gap > 0 ? fc_power(gap / limit, p) : 0;
        }
        near &= ~((uint32_t)(total > 1) << q);
    }
    return near;
}

FC_INLINE uint32_t entering(fc_norm norm, int64_t d, const batch *b, int32_t node,
                            uint32_t queries) {
    const fc_branch branch = b->t->branches[node];
    const double *low = b->t->tree->boxes + 2 * node * d;
    uint32_t near = 0;
    if (branch.owner != 0)
        queries &= ~tagged(b->tags, branch.owner, b->count);
    for (uint32_t left = queries; left;) {
        const int at = fc_lowest_bit(left) & -VD_LANES;
        vd total = vd_zero();
        for (int64_t c = 0; c < d; c++)
            total = fc_add_term(norm, total,
                                fc_gap(vd_load(b->columns + c * FC_BLOCK + at), vd_set(low[c]),
                                       vd_set(low[d + c])));
        near |= vd_bits(vd_both(vd_le(total, vd_load(b->limits + at)),
                                vd_le(vd_set(branch.least_core), vd_load(b->lengths + at))))
                << at;
        left &= ~(fc_first_bits(VD_LANES) << at);
    }
    if (norm == FC_WIDEST && b->t->tree->panel.space->metric->norm == FC_POWERS)
        return within_powers(b, low, d, queries & near);
    return queries & near;
}

FC_INLINE void aim(batch *b, int q) {
    const double reduced = fc_reduced_to_beat(b->f, b->places[q], b->best[q]);
    b->limits[q] = FC_MIN(b->limits[q], reduced);
    b->lengths[q] = FC_MIN(b->lengths[q], b->best[q].length);
}

/* What one query finds limits the others of its component. */
static void share_limit(batch *b, int finder) {
    const double length = b->best[finder].length;
    const double reduced = fc_reduced_reach(b->f, length);
    FC_FOR_EACH_BIT(q, tagged(b->tags, b->tags[finder], b->count) & fc_first_bits(b->count)) {
        b->limits[q] = b->f->floors[b->places[q]] > length ? -1 : FC_MIN(b->limits[q], reduced);
        b->lengths[q] = FC_MIN(b->lengths[q], length);
    }
}

FC_INLINE void scan_leaf(fc_norm norm, int64_t d, batch *b, fc_kd_node leaf, uint32_t queries) {
    const fc_panel *panel = &b->t->tree->panel;
    const fc_space *space = panel->space;
    const double *values = panel->values + leaf.begin * d;
    FC_FOR_EACH_BIT(q, queries) {
        double reduced[FC_BLOCK];
        uint32_t near = 0;
        FC_UNROLL
        for (int at = 0; at < FC_BLOCK; at += FC_GROUP) {
            vd totals[FC_GROUP_VECTORS];
            fc_group_totals(norm, b->points + q * d, values + at * d, d, totals);
            for (int v = 0; v < FC_GROUP_VECTORS; v++) {
                vd_store(reduced + at + v * VD_LANES, totals[v]);
                near |= vd_bits(vd_le(totals[v], vd_set(b->limits[q]))) << (at + v * VD_LANES);
            }
        }
        if (!near)
            continue;
        near &= fc_first_bits(leaf.end - leaf.begin) &
                ~tagged(b->t->tags + leaf.begin, b->tags[q], FC_BLOCK);
        bool has_found = false;
        FC_FOR_EACH_BIT(lane, near) {
            const int32_t place = leaf.begin + (int32_t)lane;
            if (reduced[lane] > b->limits[q] || b->f->cores[place] > b->lengths[q])
                continue;
            const double distance =
                norm == FC_WIDEST && space->metric->norm == FC_POWERS
                    ? fc_distance(space, panel->rows[b->places[q]], space, panel->rows[place])
                    : fc_finish(space, reduced[lane]);
            if (distance <= b->lengths[q] &&
                fc_offer_exit(b->f, b->places[q], place, distance, &b->best[q])) {
                aim(b, (int)q);
                has_found = true;
            }
        }
        if (has_found)
            share_limit(b, (int)q);
    }
}

FC_INLINE void search_below(fc_norm norm, int64_t d, batch *b, int32_t top) {
    const fc_kd_node *nodes = b->t->tree->nodes;
    struct {
        int32_t node;
        uint32_t queries;
    } stack[FC_KD_MAX_DEPTH];
    int32_t node = top;
    uint32_t queries = fc_first_bits(b->count);
    for (int depth = 0;;) {
        queries = entering(norm, d, b, node, queries);
        const fc_kd_node *at = &nodes[node];
        if (queries && at->right) {
            const bool is_left = b->points[fc_lowest_bit(queries) * d + at->column] <= at->split;
            stack[depth].node = is_left ? at->right : node + 1;
            stack[depth++].queries = queries;
            node = is_left ? node + 1 : at->right;
            continue;
        }
        if (queries)
            scan_leaf(norm, d, b, *at, queries);
        if (!depth--)
            return;
        node = stack[depth].node;
        queries = stack[depth].queries;
    }
}

FC_INLINE void search_from(fc_norm norm, int64_t d, batch *b, int32_t home) {
    const fc_kdtree *tree = b->t->tree;
    for (int q = 0; q < b->count; q++) {
        const double *values = fc_panel_at(&tree->panel, b->places[q]);
        for (int64_t c = 0; c < d; c++)
            b->columns[c * FC_BLOCK + q] = b->points[q * d + c] = values[c * FC_GROUP];
        b->tags[q] = b->t->tags[b->places[q]];
        b->best[q] = fc_exit_to_beat(b->f, b->places[q], fc_bound_at(b->f, b->places[q]));
        b->limits[q] = b->lengths[q] = INFINITY;
        aim(b, q);
    }
    for (int32_t top = home, done = home;;) {
        search_below(norm, d, b, top);
        if (!done)
            break;
        const int32_t parent = b->t->branches[done].parent;
        top = done == parent + 1 ? tree->nodes[parent].right : parent + 1;
        done = parent;
    }
    for (int q = 0; q < b->count; q++)
        fc_settle_search(b->f, b->places[q], b->best[q], b->lengths[q]);
}

fc_status FC_SIMD(fc_find_exits)(void *context, int64_t begin, int64_t end, int worker) {
    const fc_exit_tree *t = context;
    const fc_space *space = t->tree->panel.space;
    const int64_t d = t->tree->panel.n_columns;
    batch b = {.t = t, .f = t->forest, .columns = t->scratch + worker * fc_exit_scratch(t->tree)};
    b.points = b.columns + FC_BLOCK * d;
    for (int64_t block = begin; block < end; block++) {
        const int32_t home = t->leaves[block];
        b.count = 0;
        for (int32_t place = t->tree->nodes[home].begin; place < t->tree->nodes[home].end;
             place++) {
            b.places[b.count] = place;
            b.count += fc_asks(b.f, place);
        }
        if (!b.count)
            continue;
#define SEARCH(norm) search_from(norm, d, &b, home)
        if (d == 2 && fc_sums_squares(space))
            search_from(FC_SQUARES, 2, &b, home);
        else
            FC_FOR_NORM(space, SEARCH);
        if (d > 3)
            FC_TRY(fc_check(b.f->run));
    }
    return FC_OK;
}
