/* Products find the tree, and differences give its heights.
 *
 * Complete, average, weighted and Ward linkage never bring clusters closer. So if each merge is of
 * two clusters that are nearer to each other than to any third, by more than the products can err,
 * then direct distances give the same tree. At the first merge of which that isn't sure, the
 * attempt is given up. It is made only where the merges can be measured afterwards for less than
 * all pairs.
 *
 * With at most m values in a row and the unit roundoff u, a square from products is within
 * 16 (m + 4) u max |x|^2 of the one of record. The n levels of Lance and Williams's updates add a
 * few u each. Sparse and dense rows have the same m and products, and so meet the same close calls.
 */
#include "linkage/by_products.h"

#include "base/sort.h"
#include "linkage/farthest_pairs.h"
#include "linkage/mean_heights.h"
#include "linkage/squares.h"
#include "linkage/table_chain.h"
#include "linkage/triangle.h"
#include "spaces/census.h"
#include "spaces/merge.h"
#include "spaces/right_angle.h"

enum { LEAST_CHAINED = 200 };
/* The search for farthest pairs is serial. It beats direct distances only in few, very long rows.
 */
enum { WIDE_ROW = 500, ROWS_PER_VALUE = 2, FEW_THREADS = 4 };
#define ROUNDOFF 0x1p-53
#define MOST_CLOSE 0x1p-3 /* of the pairs: those are measured one at a time */

bool fc_products_are_exact(const fc_space *space) {
    if (!fc_products_suit(space) || space->metric->finishing != FC_ROOT)
        return false;
    for (int64_t row = 0; row < space->n_rows; row++) {
        double square = 0;
        for (fc_cursor c = fc_cursor_of(space, row); c.at < c.end; c.at++) {
            const double value = fc_cursor_coordinate(&c);
            square += value * value;
            if (square > 0x1p50 || value != (int32_t)value)
                return false;
        }
    }
    return true;
}

/* Copies join the first of them in turn, before all other merges. Their weights then add up to the
 * same bits whichever search found them. */
static fc_status order_copies(fc_run *run, fc_edges *merges) {
    int32_t *firsts;
    FC_NEW(run, firsts, merges->n_rows);
    for (int32_t row = 0; row < merges->n_rows; row++)
        firsts[row] = row;
    fc_edge *others = merges->list + merges->count;
    for (int64_t at = merges->count; at-- > 0;) {
        const fc_edge edge = merges->list[at];
        if (edge.length == 0)
            firsts[edge.high_row] = firsts[edge.low_row];
        else
            *--others = edge;
    }
    const int64_t count = merges->count;
    merges->count = 0;
    for (int32_t row = 0; row < merges->n_rows; row++)
        if (firsts[row] != row)
            fc_edges_add(merges, firsts[row], row, 0);
    merges->count = count;
    fc_free(run, firsts);
    return FC_OK;
}

static fc_status try_chain(fc_run *run, const fc_groups *rows, fc_edges *merges) {
    if (!fc_is_sparse(rows->space) && fc_bytes_of_chain(run, rows) < (double)fc_bytes_left(run))
        FC_TRY(fc_chain_over_table(run, rows, merges));
    if (merges->count < rows->count - 1)
        merges->count = 0;
    return FC_OK;
}

static fc_status link_by_means(fc_run *run, fc_groups rows, bool suits_chain, fc_edges *merges) {
    if (fc_bytes_of_means(rows.space) > (double)fc_bytes_left(run))
        return FC_OK;
    rows.waits_for_rivals = suits_chain; /* so that the triangle succeeds wherever the chain does */
    if (suits_chain)
        FC_TRY(try_chain(run, &rows, merges));
    if (!merges->count)
        FC_TRY((rows.method == FC_WARD ? fc_linkage_of_squares : fc_triangle_linkage)(run, &rows,
                                                                                      merges));
    if (merges->count < rows.count - 1) {
        merges->count = 0;
        return FC_OK;
    }
    if (suits_chain)
        FC_TRY(order_copies(run, merges));
    FC_TRY(fc_measure_by_means(run, &rows, merges));
    /* Nor does the order of other equal heights show the search. */
    return suits_chain ? fc_edges_sort(run, merges, 0, FC_BY_ROWS) : FC_OK;
}

/* Their order would show the search, unless they are of copies. */
static fc_status refuse_equal_heights(fc_run *run, fc_edges *merges) {
    FC_TRY(fc_edges_sort(run, merges, 0, FC_BY_LENGTH));
    for (int64_t at = 1; at < merges->count; at++)
        if (merges->list[at].length > 0 && merges->list[at].length == merges->list[at - 1].length)
            merges->count = 0;
    return FC_OK;
}

/* Where dense rows try a chain, every other way must order copies as that does. */
static fc_status link_by_farthest(fc_run *run, fc_groups rows, const fc_census *c, bool suits_chain,
                                  fc_edges *merges) {
    if (suits_chain && fc_workers(run) <= FEW_THREADS) {
        FC_TRY(try_chain(run, &rows, merges));
        FC_TRY(refuse_equal_heights(run, merges));
    }
    /* Between longer rows, differences may miss a right angle that products find. */
    if (fc_is_sparse(rows.space) && 2 * c->most_values <= FC_RIGHT_ANGLE_TERMS) {
        FC_TRY(fc_triangle_linkage(run, &rows, merges));
        if (merges->count)
            FC_TRY(fc_measure_farthest_pairs(run, &rows, merges));
    }
    if (!suits_chain)
        return FC_OK;
    rows.by_products = false, rows.doubt = 0;
    if (!merges->count)
        FC_TRY(fc_triangle_linkage(run, &rows, merges));
    return order_copies(run, merges);
}

fc_status fc_linkage_by_products(fc_run *run, fc_groups rows, fc_edges *merges) {
    const fc_space *space = rows.space;
    const int64_t n = rows.count;
    const bool is_cosine = space->metric->finishing == FC_HALF;
    const bool has_means = is_cosine ? rows.method == FC_AVERAGE || rows.method == FC_WEIGHTED
                                     : rows.method == FC_WARD;
    const bool by_farthest = is_cosine && rows.method == FC_COMPLETE;
    if (!(has_means || by_farthest) || !fc_products_suit(space) || n < 2)
        return FC_OK;
    fc_census c;
    FC_TRY(fc_take_census(run, space, &c));
    const bool are_few = c.is_filled && n <= FC_FEW_ROWS && space->points.n_columns >= FC_VERY_LONG;
    if (!c.is_long || are_few || fc_share_of_close_pairs(space, FC_LEAST_SHARE, 0) > MOST_CLOSE)
        return FC_OK;

    /* Both a merge and its rival may be off. Ward's cost also takes in the squares within its two
     * clusters, and a cosine from products is no less than FC_LEAST_SHARE. */
    const double of_products = 16 * (double)(c.most_values + 4) * ROUNDOFF;
    const double of_updates = 8 * (double)n * ROUNDOFF;
    rows.by_products = true;
    rows.may_average_to_one = has_means && c.has_negative;
    rows.doubt = is_cosine ? 2 * (of_products / (2 * FC_LEAST_SHARE) + of_updates)
                           : 8 * (of_products + 16 * of_updates) * c.greatest_square;
    /* Emptier rows may share nothing, and such ties end a chain. */
    const bool suits_chain = is_cosine && n >= LEAST_CHAINED && c.is_filled;
    if (has_means)
        return link_by_means(run, rows, suits_chain, merges);
    const bool is_wide = c.n_values / n >= FC_MAX(WIDE_ROW, n / ROWS_PER_VALUE);
    return link_by_farthest(run, rows, &c, suits_chain && is_wide, merges);
}
