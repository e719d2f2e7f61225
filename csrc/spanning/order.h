/* The strict order of edges: by length, then by plain distance, and then by their ends.
 *
 * Without core distances the ends go by row number, after the reduced distance. With them, they go
 * by fc_row_precedes, so that the order of the rows can't change which of them the tree joins. */
#ifndef FC_SPANNING_ORDER_H
#define FC_SPANNING_ORDER_H

#include "spaces/copies.h"
#include "spanning/edges.h"

/* These two look only at the ends. */
static inline bool fc_contents_before(const fc_space *space, fc_edge a, fc_edge b) {
    const bool a_rises = fc_row_precedes(space, a.low_row, a.high_row);
    const bool b_rises = fc_row_precedes(space, b.low_row, b.high_row);
    const int32_t a_first = a_rises ? a.low_row : a.high_row;
    const int32_t b_first = b_rises ? b.low_row : b.high_row;
    return a_first != b_first ? fc_row_precedes(space, a_first, b_first)
                              : fc_row_precedes(space, a_rises ? a.high_row : a.low_row,
                                                b_rises ? b.high_row : b.low_row);
}

static inline bool fc_rows_before(const fc_space *space, fc_edge a, fc_edge b) {
    a.length = fc_reduced_distance(space, a.low_row, space, a.high_row);
    b.length = fc_reduced_distance(space, b.low_row, space, b.high_row);
    return fc_edge_before(a, b);
}

#endif
