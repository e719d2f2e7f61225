/* These heights take in every pair, so no filter saves any. The sums of spaces/term_sums.h are as
 * good as the distances of record, and differ from them only by rounding. The tree stands if that
 * can't have turned a merge, as in by_products.c, and so is the tree of record. */
#include "linkage/by_sums.h"

#include "linkage/triangle.h"
#include "spaces/census.h"

enum { LEAST_ROWS = 200, BYTES_PER_VALUE = 64 };
enum { VALUES_PER_EXCHANGE = 4 }; /* where rows share more of their columns, blocks are quicker */
#define MOST_CLOSE 0x1p-4

/* Such a merge is at the very distance that a search for neighbours gives. */
static fc_status measure_single_rows(fc_run *run, const fc_space *space, fc_edges *merges) {
    bool *has_merged;
    FC_NEW_ZEROED(run, has_merged, space->n_rows);
    for (fc_edge *e = merges->list; e < merges->list + merges->count; e++) {
        if (!has_merged[e->low_row] && !has_merged[e->high_row])
            e->length = fc_distance(space, e->low_row, space, e->high_row);
        has_merged[e->low_row] = has_merged[e->high_row] = true;
        FC_TRY(fc_check(run));
    }
    fc_free(run, has_merged);
    return FC_OK;
}

fc_status fc_linkage_by_sums(fc_run *run, fc_groups rows, fc_edges *merges) {
    const fc_space *space = rows.space;
    const double n = (double)rows.count;
    fc_census c;
    if (n < LEAST_ROWS || !fc_products_suit(space))
        return FC_OK;
    FC_TRY(fc_take_census(run, space, &c));
    /* Sums change the last digits, so the thread count has no say. A long row's bytes have room for
     * its share of the workers' scratch. */
    const double bytes = 4 * n * n + BYTES_PER_VALUE * ((double)c.n_values + n);
    if (!c.is_long || c.is_filled || !(c.greatest_square > 1e-200 && c.greatest_square < 1e200) ||
        bytes > (double)fc_bytes_left(run) ||
        fc_share_of_close_pairs(space, 0, FC_LEAST_SUM_SHARE * c.greatest_square) > MOST_CLOSE)
        return FC_OK;
    fc_term_sums sums;
    FC_TRY(fc_term_sums_build(run, &sums, space, c.greatest_square));
    /* A pair has up to 2 m terms. Both a merge and its rival may be off, here and of record. */
    rows.doubt = 16 * ((double)c.most_values + 4 + 2 * n) * 0x1p-53;
    rows.may_average_to_one = true;
    rows.sums = &sums;
    if (VALUES_PER_EXCHANGE * sums.n_exchanges <= (double)c.n_values * n / 2)
        FC_TRY(fc_triangle_linkage(run, &rows, merges));
    fc_term_sums_free(run, &sums);
    return measure_single_rows(run, space, merges);
}
