/* The steps of leader clustering that go row by row. */
#ifndef FC_LEADERS_H
#define FC_LEADERS_H

#include "neighbors/search.h"

/* counts[row]: how many other rows lie within the radius. Nothing else is stored. */
fc_status fc_count_within(fc_run *run, const fc_space *space, double radius, int64_t *counts);

/* Whether the rows have over `most` others within the radius on average, going by random pairs. A
 * mean of four times as many is missed about once in a billion. */
fc_status fc_is_crowded(fc_run *run, fc_rows rows, double radius, int64_t most, uint8_t *crowded);

/* Takes the rows of a symmetric graph in this order. Each leads unless an earlier neighbour does.
 */
fc_status fc_choose_leaders(fc_run *run, const fc_graph *graph, const int32_t *order,
                            uint8_t *leads);

#endif
