/* The exact kernels of the neighbour search. A whole batch descends the k-d tree together: at a
 * node the lanes hold queries, which drop out when the box is too far, and at a leaf they hold
 * rows. */
#include "neighbors/methods.h"
#include "spaces/terms.h"

/* In the few columns for which the walk is unrolled, adding the first square to 0 would count. */
FC_INLINE vd add_term(fc_norm norm, int64_t d, int64_t column, vd total, vd gap) {
    return norm == FC_SQUARES && d <= 3 && !column ? vd_mul(gap, gap)
                                                   : fc_add_term(norm, total, gap);
}

/* The queries whose nearest (or else farthest) point of the box is within their limit. */
FC_INLINE uint32_t reach_box(fc_norm norm, int64_t d, const double *columns, const double *limits,
                             const double *low, uint32_t queries, bool farthest) {
    enum { VECTORS = 4, LANES = VECTORS * VD_LANES };
    uint32_t within = 0;
    for (int first = 0; first < FC_BLOCK; first += LANES) {
        if (!(queries >> first & fc_first_bits(LANES)))
            continue;
        vd totals[VECTORS] = {vd_zero(), vd_zero(), vd_zero(), vd_zero()};
        for (int64_t c = 0; c < d; c++) {
            const vd least = vd_set(low[c]), greatest = vd_set(low[d + c]);
            FC_UNROLL for (int v = 0; v < VECTORS; v++) {
                const vd x = vd_load(columns + c * FC_BLOCK + first + v * VD_LANES);
                totals[v] = add_term(norm, d, c, totals[v],
                                     farthest ? vd_max(vd_sub(x, least), vd_sub(greatest, x))
                                              : fc_gap(x, least, greatest));
            }
        }
        FC_UNROLL for (int v = 0; v < VECTORS; v++) within |=
            vd_bits(vd_le(totals[v], vd_load(limits + first + v * VD_LANES)))
            << (first + v * VD_LANES);
    }
    return within & queries;
}

FC_INLINE uint32_t near_in_leaf(fc_norm norm, int64_t d, const double *query, double limit,
                                const double *leaf, double *line) {
    enum { VECTORS = VD_LANES == 8 ? 4 : 8 };
    uint32_t near = 0;
    for (int first = 0; first < FC_BLOCK; first += VECTORS * VD_LANES) {
        vd totals[VECTORS];
        FC_UNROLL for (int v = 0; v < VECTORS; v++) totals[v] = vd_zero();
        for (int64_t c = 0; c < d; c++) {
            const vd x = vd_set(query[c * FC_BLOCK]);
            FC_UNROLL for (int v = 0; v < VECTORS; v++) {
                const double *group = leaf + (first + v / FC_GROUP_VECTORS * FC_GROUP) * d;
                const vd y = vd_load(group + c * FC_GROUP + v % FC_GROUP_VECTORS * VD_LANES);
                totals[v] = add_term(norm, d, c, totals[v], vd_sub(x, y));
            }
        }
        FC_UNROLL for (int v = 0; v < VECTORS; v++) near |= vd_bits(vd_le(totals[v], vd_set(limit)))
                                                            << (first + v * VD_LANES);
        if (line)
            FC_UNROLL for (int v = 0; v < VECTORS; v++)
                vd_store(line + first + v * VD_LANES, totals[v]);
    }
    return near;
}

/* Minkowski's distance lies between Chebyshev's, which passed these, and Manhattan's. */
static uint32_t confirm_minkowski(const fc_walk *walk, uint32_t slot, int64_t block,
                                  uint32_t near) {
    const fc_index *index = walk->index;
    const double limit = walk->batch.limits[slot];
    const uint32_t sure =
        near_in_leaf(FC_ABSOLUTES, index->tree.panel.n_columns, walk->scratch + slot,
                     limit * (1 - 1e-6), fc_panel_at(&index->tree.panel, block * FC_BLOCK), NULL);
    FC_FOR_EACH_BIT(i, near & ~sure) {
        double distance = fc_reduced_distance(walk->queries, walk->batch.rows[slot], index->space,
                                              index->rows[block * FC_BLOCK + i]);
        near ^= (uint32_t)(distance > limit) << i;
    }
    return near;
}

FC_INLINE fc_status walk_tree(fc_norm norm, int64_t d, fc_walk *walk) {
    const fc_kdtree *tree = &walk->index->tree;
    const fc_visitor *visitor = walk->visitor;
    const bool is_minkowski = norm == FC_WIDEST && walk->queries->metric->norm == FC_POWERS;
    const double *columns = walk->scratch, *limits = walk->batch.limits;
    struct {
        int32_t node;
        uint32_t queries;
    } stack[FC_KD_MAX_DEPTH];
    stack[0].node = 0;
    stack[0].queries = walk->batch.active;
    for (int depth = 1; depth && walk->batch.active;) {
        const int32_t at = stack[--depth].node;
        const fc_kd_node *node = &tree->nodes[at];
        const double *box = tree->boxes + 2 * d * at;
        const int64_t begin = node->begin / FC_BLOCK, end = fc_ceil_div(node->end, FC_BLOCK);
        const bool holds_queries = begin <= walk->batch.block && walk->batch.block < end;
        uint32_t queries = stack[depth].queries & walk->batch.active;
        if (!holds_queries)
            queries = reach_box(norm, d, columns, limits, box, queries, false);
        if (!queries)
            continue;
        queries = fc_wanted(walk, queries, begin, end);
        if (visitor->cover && !is_minkowski) {
            const uint32_t covered = reach_box(norm, d, columns, limits, box, queries, true);
            if (covered)
                visitor->cover(visitor->context, &walk->batch, covered, begin, end);
            queries ^= covered;
        }
        if (queries && node->right) {
            const bool left_first =
                begin <= walk->home && walk->home < end
                    ? walk->home * FC_BLOCK < node[1].end
                    : columns[node->column * FC_BLOCK + fc_lowest_bit(queries)] <= node->split;
            stack[depth].queries = stack[depth + 1].queries = queries;
            stack[depth + left_first].node = at + 1;
            stack[depth + !left_first].node = node->right;
            depth += 2;
        } else if (queries) {
            const double *leaf = tree->panel.values + node->begin * d;
            const uint32_t members = fc_first_bits(node->end - node->begin);
            uint32_t near[FC_BLOCK], found = 0;
            double *line = visitor->measures && !is_minkowski ? walk->tile : NULL;
            walk->batch.reduced = line;
            FC_FOR_EACH_BIT(slot, queries) {
                uint32_t bits =
                    near_in_leaf(norm, d, columns + slot, limits[slot], leaf, line) & members;
                if (line)
                    line += bits ? FC_BLOCK : 0;
                if (is_minkowski && bits)
                    bits = confirm_minkowski(walk, slot, begin, bits);
                near[slot] = bits;
                found |= (uint32_t)(bits != 0) << slot;
            }
            FC_TRY(fc_meet(walk, found, begin, near));
        }
    }
    return FC_OK;
}

fc_status FC_SIMD(fc_walk_tree)(fc_walk *walk) {
    const fc_panel *panel = &walk->index->tree.panel;
    const int64_t d = panel->n_columns;
    for (int first = 0; first < FC_BLOCK; first += FC_GROUP)
        for (int64_t c = 0; c < d; c++) {
            double *lanes = walk->scratch + c * FC_BLOCK + first;
            if (walk->batch.block >= 0)
                memcpy(lanes,
                       fc_panel_at(panel, walk->batch.block * FC_BLOCK + first) + c * FC_GROUP,
                       FC_GROUP * sizeof *lanes);
            else
                for (int lane = 0; lane < FC_GROUP; lane++)
                    lanes[lane] = fc_coordinate(walk->queries, walk->batch.rows[first + lane], c);
        }
    if (fc_sums_squares(panel->space) && d == 2)
        return walk_tree(FC_SQUARES, 2, walk);
    if (fc_sums_squares(panel->space) && d == 3)
        return walk_tree(FC_SQUARES, 3, walk);
    fc_status status = FC_OK;
#define WALK(norm) status = walk_tree(norm, d, walk)
    FC_FOR_NORM(panel->space, WALK);
    return status;
}

void FC_SIMD(fc_finish_all)(const fc_space *space, double *reduced, int64_t count) {
    const bool is_root = space->metric->finishing == FC_ROOT;
    for (int64_t i = 0; is_root && i < count; i++)
        reduced[i] = sqrt(reduced[i]);
    for (int64_t i = 0; !is_root && i < count; i++)
        reduced[i] = fc_finish(space, reduced[i]);
}

uint32_t FC_SIMD(fc_scan_block)(fc_walk *walk, const fc_space *space, const int32_t *rows,
                                uint32_t queries, int64_t block, uint32_t *near) {
    double *tile = walk->tile, *kept = tile;
    const double *line = walk->batch.reduced = tile;
    int32_t asking[FC_BLOCK] = {0};
    uint32_t found = 0;
    int count = 0;
    FC_FOR_EACH_BIT(slot, queries) { asking[count++] = rows[slot]; }
    fc_reduced_tile(walk->run, space, asking, 0, count, &walk->index->panel, block * FC_BLOCK,
                    (block + 1) * FC_BLOCK, tile, FC_BLOCK);
    FC_FOR_EACH_BIT(slot, queries) {
        uint32_t bits = 0;
        for (int i = 0; i < FC_BLOCK; i += VD_LANES)
            bits |= vd_bits(vd_le(vd_load(line + i), vd_set(walk->batch.limits[slot]))) << i;
        near[slot] = bits & walk->index->members[block];
        found |= (uint32_t)(near[slot] != 0) << slot;
        if (near[slot] && walk->visitor->measures) {
            memmove(kept, line, FC_BLOCK * sizeof *line);
            kept += FC_BLOCK;
        }
        line += FC_BLOCK;
    }
    return found;
}
