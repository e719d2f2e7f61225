/* Sites: the movable points that stand for clusters, such as centroids and representatives.
 *
 * A site is an input row, its anchor, plus an offset. Two sites differ by the difference of their
 * anchors plus that of their offsets, so precision does not depend on where the origin lies. */
#ifndef FC_SITES_H
#define FC_SITES_H

#include "spaces/space.h"
#include "spanning/edges.h"

typedef struct {
    int64_t count, n_columns;
    double *anchors; /* count x n_columns */
    double *offsets; /* the same, or NULL while all are 0 */
    double *weights;
    int32_t *rows;   /* the anchor's row, which breaks ties */
    int32_t *owners; /* the cluster that the site stands for, at first itself; -1 once removed */
} fc_sites;

/* Room for `count` sites without offsets, each its own owner. */
fc_status fc_sites_init(fc_run *run, fc_sites *sites, int64_t count, int64_t n_columns);
void fc_sites_free(fc_run *run, fc_sites *sites);

/* One site for each distinct row, in row order, with the weight of all its copies. Each later copy
 * is joined to the first by an edge of length 0. `weights` may be NULL. */
fc_status fc_sites_of_rows(fc_run *run, const fc_space *space, const double *weights,
                           fc_sites *sites, fc_edges *edges);

/* A copy of the chosen sites (the first, for NULL) without their offsets, each its own owner. */
fc_status fc_sites_take(fc_run *run, const fc_sites *sites, const int32_t *chosen, int64_t count,
                        fc_sites *taken);

/* Moves site `kept` to the weighted mean of itself and `joining`, and adds up the weights. */
void fc_sites_average(fc_sites *sites, int32_t kept, int32_t joining);

/* The squared distance of record between two sites. Either offset may be NULL. */
FC_INLINE double fc_squared_gap(const double *anchor, const double *offset,
                                const double *other_anchor, const double *other_offset, int64_t d) {
#define GAP(c)                       \
    ((anchor[c] - other_anchor[c]) + \
     ((offset ? offset[c] : 0) - (other_offset ? other_offset[c] : 0)))
    double sum = 0;
    for (int64_t c = 0; c < d; c++)
        sum += GAP(c) * GAP(c);
    return sum;
#undef GAP
}

/* a b / (a + b): a merge adds this, times the squared distance, to the sum of squares. */
FC_INLINE double fc_ward_factor(double a, double b) {
    return FC_MIN(a, b) * (FC_MAX(a, b) / (a + b));
}

/* Of two merging sites the heavier is kept, since it moves less; then the one with the lower row.
 */
FC_INLINE bool fc_site_outweighs(const fc_sites *sites, int32_t a, int32_t b) {
    return sites->weights[a] > sites->weights[b] ||
           (sites->weights[a] == sites->weights[b] && sites->rows[a] < sites->rows[b]);
}

#endif
