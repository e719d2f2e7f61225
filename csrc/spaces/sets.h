/* Rows as sets of items, and their Jaccard similarity.
 *
 * With weights, sizes become sums of weights, added in the order of the items. With steps, two
 * rows are compared only on the steps in which both have an item. Rows that share nothing have
 * similarity 0 and distance 1, even if both are empty. */
#ifndef FC_SETS_H
#define FC_SETS_H

#include "base/common.h"

typedef struct {
    int64_t n_rows, n_items;
    const int64_t *indptr;
    const int32_t *indices; /* strictly rising within a row */
    const double *weights;  /* by item, not negative; NULL when all are 1 */
    /* 0, or item i belongs to step i / items_per_step, and a row has at most one item in a step */
    int32_t items_per_step;
} fc_sets;

typedef struct {
    double shared, either; /* the intersection and the union */
} fc_overlap;

/* Two sets of rows are comparable when they number their items alike. `a` may have further items,
 * numbered after those of `b`; the weights are taken from `a`. */
fc_overlap fc_sets_overlap(const fc_sets *a, int64_t row_a, const fc_sets *b, int64_t row_b);

FC_INLINE double fc_jaccard_similarity(fc_overlap overlap) {
    return overlap.shared > 0 ? overlap.shared / overlap.either : 0;
}

/* A quotient of its own, so that 3 items apart in 10 is exactly 0.3. */
FC_INLINE double fc_jaccard_distance(fc_overlap overlap) {
    return overlap.shared > 0 ? (overlap.either - overlap.shared) / overlap.either : 1;
}

#endif
