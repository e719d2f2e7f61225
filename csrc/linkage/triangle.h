/* Complete and average linkage on one condensed matrix of distances. */
#ifndef FC_TRIANGLE_H
#define FC_TRIANGLE_H

#include "linkage/merges.h"
#include "neighbors/space.h"

/* Weights are positive, or NULL. The merges come out in their final order. */
fc_status fc_triangle_linkage(fc_run *run, const fc_space *space, const double *weights,
                              bool average, fc_merges *merges);

/* The distance to a merged cluster, from those to its heavier and lighter parts. `share` is the
 * lighter's share of the weight, or negative for complete linkage. Equal distances give exactly
 * that distance, and since the share is at most a half, nothing cancels. */
FC_INLINE double fc_join(double heavy, double light, double share) {
    return share < 0 ? FC_MAX(heavy, light) : heavy + share * (light - heavy);
}

/* fc_join of `count` values. `out` may be one of the other two. */
FC_DECLARE_KERNEL(void, fc_join_rows,
                  (double *out, const double *heavy, const double *light, int64_t count,
                   double share));

/* Offers row[j], for j in (i, end), to both i and j as a nearest neighbour. An offer is taken if it
 * is less than least[.], so if rows come in rising order, ties go to the lowest. */
FC_DECLARE_KERNEL(void, fc_offer_row,
                  (const double *row, int64_t i, int64_t end, double *least, double *nearest));

#endif
