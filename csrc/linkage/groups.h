/* The clusters that complete or average linkage starts from, and the distances between them. */
#ifndef FC_GROUPS_H
#define FC_GROUPS_H

#include "linkage/method.h"
#include "spaces/products.h"
#include "spaces/self_tile.h"
#include "spaces/sparse_blocks.h"
#include "spaces/term_sums.h"

enum { FC_GROUPS_PER_TILE = 16 };

/* Groups of rows, in the order of their lowest rows. */
typedef struct {
    const fc_space *space;
    fc_linkage_method method;
    int64_t count;
    const int32_t *rows;   /* the lowest of each, or NULL for 0, 1, 2... */
    const double *weights; /* or NULL for ones */
    const double *heights; /* of the last merge in each, or NULL for zeros */
    /* NULL, or a lower bound on each group's distance to any cluster of rows not listed here. */
    const double *outside;

    /* NULL where each group is its one row. Else group i is members[starts[i] .. starts[i + 1]). */
    const int32_t *starts, *members;
    /* By member: its share for fc_join_distances with the members before it, the first being the
     * heaviest. */
    const double *shares;

    /* Only for single rows, with no `rows`. Without a `doubt`, the products must be exact. */
    bool by_products;
    const fc_term_sums *sums; /* likewise, or NULL */
    /* 0, or merging stops where a third cluster is within this of being as near as a merge's two.
     * It is a share of the height, and for Ward a rise in its square for each unit of weight. */
    double doubt;
    /* Such a third cluster may first merge elsewhere. Whether merging stops then doesn't depend on
     * the order of the search. */
    bool waits_for_rivals;
    bool may_average_to_one; /* distances on both sides of a right angle can */
} fc_groups;

/* Copies are measured directly, and right angles are made exact, so such ties are no close calls.
 */
FC_INLINE bool fc_is_sure_cosine(const fc_groups *g, double distance) {
    return distance == 0 || (distance == 1 && !g->may_average_to_one);
}

/* The distance to a merged cluster, from those to its heavier and lighter parts. `share` is the
 * lighter's share of the weight, or negative for complete linkage. Equal distances give exactly
 * that distance, and since the share is at most a half, nothing cancels. */
FC_INLINE double fc_join_distances(double heavy, double light, double share) {
    return share < 0 ? FC_MAX(heavy, light) : heavy + share * (light - heavy);
}

/* fc_join_distances of `count` values. `out` may be one of the other two. */
FC_DECLARE_KERNEL(void, fc_join_rows,
                  (double *out, const double *heavy, const double *light, int64_t count,
                   double share));

/* In a whole dense matrix, rows i < j are the cell at fc_line_start(space, i) + j apart. */
FC_INLINE int64_t fc_line_start(const fc_space *space, int64_t i) {
    const int64_t n = space->n_rows;
    return space->layout == FC_CONDENSED ? i * (2 * n - i - 3) / 2 - 1 : i * n;
}

/* The groups' rows, made ready to be measured in one of three ways. */
typedef struct {
    fc_self_panel panel;
    fc_sparse_blocks blocks;
    fc_products products;
    int64_t grain; /* how many groups to measure at a time */
} fc_gauge;

fc_status fc_gauge_build(fc_run *run, const fc_groups *groups, fc_gauge *gauge);
void fc_gauge_free(fc_run *run, fc_gauge *gauge);

/* Writes the distance of groups i < j to values[starts[i] + j], for each i in [first, last): one
 * chunk of a loop with the gauge's grain. */
fc_status fc_measure_groups(fc_run *run, const fc_groups *groups, const fc_gauge *gauge,
                            int64_t first, int64_t last, double *values, const int64_t *starts);

#endif
