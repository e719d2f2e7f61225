/* Rows of the condensed matrix, from the tile kernel. Each pair of rows is measured once, and a
 * tile is reduced to distances between groups while it is in cache. */
#include "linkage/groups.h"

#include <string.h>

enum { TILE_ROWS = 16, TILE_WIDTH = 128 };

fc_status fc_gauge_build(fc_run *run, const fc_groups *g, fc_gauge *gauge) {
    const int32_t *rows = g->starts ? g->members : g->rows;
    if (g->sums) {
        *gauge = (fc_gauge){.grain = FC_PRODUCT_LINES};
        return FC_OK;
    }
    if (g->by_products) {
        *gauge = (fc_gauge){.grain = FC_PRODUCT_LINES};
        FC_TRY(fc_products_build(run, &gauge->products, g->space));
        gauge->products.least_share = g->doubt > 0 ? FC_LEAST_SHARE : 0;
        return FC_OK;
    }
    if (!rows && fc_sparse_blocks_suit(g->space)) {
        *gauge = (fc_gauge){.grain = FC_BLOCK_ROWS};
        return fc_sparse_blocks_build(run, &gauge->blocks, g->space);
    }
    const int64_t n_members = g->starts ? g->starts[g->count] : g->count;
    *gauge = (fc_gauge){.grain = fc_ceil_div(FC_GROUPS_PER_TILE * g->count, n_members)};
    return fc_self_panel_build(run, &gauge->panel, g->space, rows, n_members);
}

void fc_gauge_free(fc_run *run, fc_gauge *gauge) {
    fc_self_panel_free(run, &gauge->panel);
    fc_sparse_blocks_free(run, &gauge->blocks);
    fc_products_free(run, &gauge->products);
}

static void copy_row(const fc_space *space, int64_t i, double *row) {
    const fc_points given = space->points;
    const int64_t n = space->n_rows;
    const int64_t start = fc_line_start(space, i);
    for (int64_t j = i + 1; j < n; j++) {
        double value = fc_point_value(&given, 0, start + j);
        row[j] = FC_MAX(value, 0);
    }
}

static fc_status measure_rows(fc_run *run, const fc_self_panel *panel, int64_t first, int64_t last,
                              double *values, const int64_t *starts) {
    double tile[FC_GROUPS_PER_TILE * TILE_WIDTH];
    for (int64_t begin = first / FC_GROUP * FC_GROUP; begin < panel->plain.count;
         begin += TILE_WIDTH) {
        int64_t end = FC_MIN(begin + TILE_WIDTH, panel->plain.count);
        fc_self_tile(run, panel, first, last, begin, end, tile, TILE_WIDTH);
        fc_keep_later(tile, TILE_WIDTH, first, last, begin, end, values, starts);
        FC_TRY(fc_check(run));
    }
    return FC_OK;
}

/* lines[i - first] = the distances from group i to each of the members [begin, end). */
static fc_status join_members(fc_run *run, const fc_groups *g, const fc_self_panel *panel,
                              int64_t first, int64_t last, int64_t begin, int64_t end,
                              double (*lines)[TILE_WIDTH]) {
    double tile[TILE_ROWS][TILE_WIDTH];
    int64_t group = first;
    for (int64_t top = g->starts[first]; top < g->starts[last]; top += TILE_ROWS) {
        int64_t count = FC_MIN(TILE_ROWS, g->starts[last] - top);
        fc_self_tile(run, panel, top, top + count, begin, end, tile[0], TILE_WIDTH);
        for (int64_t member = top; member < top + count; member++) {
            group += member == g->starts[group + 1];
            double *line = lines[group - first];
            if (member == g->starts[group])
                memcpy(line, tile[member - top], (end - begin) * sizeof *line);
            else
                FC_KERNEL(run->isa, fc_join_rows)(line, line, tile[member - top], end - begin,
                                                  g->shares[member]);
        }
    }
    return fc_check(run);
}

static fc_status measure_members(fc_run *run, const fc_groups *g, const fc_self_panel *panel,
                                 int64_t first, int64_t last, double *values,
                                 const int64_t *starts) {
    double lines[FC_GROUPS_PER_TILE][TILE_WIDTH], joined[FC_GROUPS_PER_TILE] = {0};
    int64_t member = g->starts[first + 1], group = first + 1;
    while (member < panel->plain.count) {
        int64_t begin = member / FC_GROUP * FC_GROUP,
                end = FC_MIN(begin + TILE_WIDTH, panel->plain.count);
        FC_TRY(join_members(run, g, panel, first, last, begin, end, lines));
        for (; member < end; member++) {
            const int64_t count = FC_MIN(last, group) - first;
            const double share = g->shares[member];
            if (member == g->starts[group])
                for (int64_t i = 0; i < count; i++)
                    joined[i] = lines[i][member - begin];
            else
                for (int64_t i = 0; i < count; i++)
                    joined[i] = fc_join_distances(joined[i], lines[i][member - begin], share);
            if (member + 1 < g->starts[group + 1])
                continue;
            for (int64_t i = 0; i < count; i++)
                values[starts[first + i] + group] = joined[i];
            group++;
        }
    }
    return FC_OK;
}

fc_status fc_measure_groups(fc_run *run, const fc_groups *g, const fc_gauge *gauge, int64_t first,
                            int64_t last, double *values, const int64_t *starts) {
    if (g->sums)
        return fc_term_sum_lines(run, g->sums, first, last, values, starts);
    if (g->by_products)
        return fc_product_lines(run, &gauge->products, first, last, values, starts);
    if (gauge->blocks.space)
        return FC_KERNEL(run->isa, fc_sparse_block_lines)(run, &gauge->blocks, first, values,
                                                          starts);
    if (g->starts)
        return measure_members(run, g, &gauge->panel, first, last, values, starts);
    if (!fc_is_matrix(g->space) || g->space->ids || g->rows)
        return measure_rows(run, &gauge->panel, first, last, values, starts);
    for (int64_t i = first; i < last; i++)
        copy_row(g->space, i, values + starts[i]);
    return FC_OK;
}
