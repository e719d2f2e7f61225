/* Complete and average linkage on one condensed matrix of distances. */
#ifndef FC_TRIANGLE_H
#define FC_TRIANGLE_H

#include "linkage/merges.h"
#include "neighbors/space.h"

/* Weights are positive, or NULL. The merges come out in their final order. */
fc_status fc_triangle_linkage(fc_run *run, const fc_space *space, const double *weights,
                              bool average, fc_merges *merges);

typedef struct {
    double first, second; /* each part's share of the weight; negative for complete linkage */
} fc_shares;

/* The distance to a merged cluster, from those to its two parts. Equal distances give exactly that
 * distance, and the step starts from the heavier part, so that nothing cancels. */
FC_INLINE double fc_join(double first, double second, fc_shares shares) {
    if (shares.first < 0)
        return FC_MAX(first, second);
    return shares.second <= shares.first ? first + shares.second * (second - first)
                                         : second + shares.first * (first - second);
}

/* first[j] = fc_join(first[j], second[j], shares) for j below count. */
FC_DECLARE_KERNEL(void, fc_join_rows,
                  (double *first, const double *second, int64_t count, fc_shares shares));

/* Offers row[j], for j in (i, end), to both i and j as a nearest neighbour. An offer is taken if it
 * is less than least[.], so if rows come in rising order, ties go to the lowest. */
FC_DECLARE_KERNEL(void, fc_offer_row,
                  (const double *row, int64_t i, int64_t end, double *least, double *nearest));

#endif
