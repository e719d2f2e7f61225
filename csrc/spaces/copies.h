/* Comparing rows by their contents. */
#ifndef FC_COPIES_H
#define FC_COPIES_H

#include "base/run.h"
#include "spaces/space.h"

/* The order that settles ties: by the first coordinate or item that differs, a missing one last,
 * and then by row number. */
bool fc_row_precedes(const fc_space *space, int32_t a, int32_t b);

/* firsts[row] = the first row that has the same coordinates or items and lies at distance 0, often
 * itself. */
fc_status fc_first_copies(fc_run *run, const fc_space *space, int32_t *firsts);

/* How many rows differ in their stored values or items. All those of a matrix do. */
fc_status fc_count_distinct(fc_run *run, const fc_space *space, int64_t *count);

#endif
