/* The nearest rows to one point: depth first, near side first, pruned by the boxes. */
#include "neighbors/nearest_heap.h"
#include "spaces/terms.h"

FC_INLINE double box_bound(fc_norm norm, const double *point, const double *low, int64_t d) {
    double total = 0;
    for (int64_t c = 0; c < d; c++) {
        const double beyond = FC_MAX(low[c] - point[c], point[c] - low[d + c]);
        const double gap = (beyond + fabs(beyond)) / 2; /* max(beyond, 0) without a branch */
        if (norm == FC_WIDEST)
            total = FC_MAX(total, gap);
        else if (norm == FC_ABSOLUTES)
            total += gap;
        else if (norm == FC_SQUARES)
            total += gap * gap;
        else
            FC_FALSE_CLAIM();
    }
    return total;
}

FC_INLINE int64_t search(fc_norm norm, const fc_kdtree *tree, const double *point, int64_t k,
                         double limit, fc_neighbor *heap) {
    const fc_panel *panel = &tree->panel;
    const int64_t d = panel->n_columns;
    int32_t stack[FC_KD_MAX_DEPTH];
    int64_t size = 0, depth = 1;
    stack[0] = 0;
    while (depth) {
        int32_t index = stack[--depth];
        if (box_bound(norm, point, fc_kd_low(tree, index), d) > limit)
            continue;
        const fc_kd_node *node = &tree->nodes[index];
        for (; node->right; node = &tree->nodes[index]) {
            bool left_first = point[node->column] <= node->split;
            stack[depth++] = left_first ? node->right : index + 1;
            index = left_first ? index + 1 : node->right;
        }
        for (int64_t place = node->begin; place < node->end; place += FC_GROUP) {
            vd totals[FC_GROUP_VECTORS];
            double reduced[FC_GROUP];
            unsigned near = 0;
            fc_group_totals(norm, point, fc_panel_at(panel, place), d, totals);
            for (int v = 0; v < FC_GROUP_VECTORS; v++) {
                unsigned bits = vd_bits(vd_le(totals[v], vd_set(limit)));
                if (norm == FC_WIDEST && bits && panel->space->metric->norm == FC_POWERS)
                    totals[v] = fc_minkowski_lanes(panel->space->parameter, point,
                                                   fc_panel_at(panel, place + v * VD_LANES), d);
                vd_store(reduced + v * VD_LANES, totals[v]);
                near |= bits << v * VD_LANES;
            }
            for (; near; near &= near - 1) {
                int lane = fc_lowest_bit(near);
                if (reduced[lane] <= limit && place + lane < node->end)
                    fc_offer(heap, &size, k,
                             (fc_neighbor){reduced[lane], panel->rows[place + lane]}, &limit);
            }
        }
    }
    return size;
}

int64_t FC_SIMD(fc_kd_search)(const fc_kdtree *tree, const double *point, int64_t k, double limit,
                              fc_neighbor *nearest) {
    int64_t found = 0;
#define SEARCH(norm) found = search(norm, tree, point, k, limit, nearest)
    FC_FOR_NORM(tree->panel.space, SEARCH);
    for (int64_t size = found - 1; size > 0; size--) {
        fc_neighbor farthest = nearest[0];
        fc_replace_farthest(nearest, size, nearest[size]);
        nearest[size] = farthest;
    }
    return found;
}
