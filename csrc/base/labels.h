/* The numbering that every clustering shares. */
#ifndef FC_LABELS_H
#define FC_LABELS_H

#include "base/run.h"

/* Renumbers labels in [-1, k) in place by falling size; equal sizes keep their order, and -1 stays.
 * order[new] is the old number and sizes[new] the rows it has, both of length k. */
fc_status fc_number_by_size(fc_run *run, int32_t *labels, int64_t n, int32_t k, int32_t *order,
                            int64_t *sizes);

#endif
