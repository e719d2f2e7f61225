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

/* Copies in the coordinates of the sites' rows. */
fc_status fc_sites_anchor(fc_run *run, const fc_space *space, const fc_sites *sites);

/* One site for each distinct row, in row order, with the weight of all its copies. Each later copy
 * is joined to the first by an edge of length 0. `weights` may be NULL. */
fc_status fc_sites_of_rows(fc_run *run, const fc_space *space, const double *weights,
                           fc_sites *sites, fc_edges *edges);

/* A copy of the chosen sites (the first, for NULL) without their offsets, each its own owner. */
fc_status fc_sites_take(fc_run *run, const fc_sites *sites, const int32_t *chosen, int64_t count,
                        fc_sites *taken);

/* Moves site `kept` to the weighted mean of itself and `joining`, and adds up the weights. */
void fc_sites_average(fc_sites *sites, int32_t kept, int32_t joining);

FC_INLINE double fc_gap_in(int64_t c, const double *anchor, const double *offset,
                           const double *other_anchor, const double *other_offset) {
    const double gap = anchor[c] - other_anchor[c];
    return offset && other_offset ? gap + (offset[c] - other_offset[c])
           : offset               ? gap + offset[c]
           : other_offset         ? gap - other_offset[c]
                                  : gap;
}

FC_INLINE double fc_sum_of_gaps(const double *a, const double *a_offset, const double *b,
                                const double *b_offset, int64_t d) {
    enum { STRANDS = 16 };
    double sum = 0;
    int64_t c = 0;
    if (d >= 2 * STRANDS) {
        double strands[STRANDS] = {0};
        for (; c + STRANDS <= d; c += STRANDS)
            for (int i = 0; i < STRANDS; i++) {
                const double gap = fc_gap_in(c + i, a, a_offset, b, b_offset);
                strands[i] += gap * gap;
            }
        for (int i = 0; i < STRANDS; i++)
            sum += strands[i];
    }
    for (; c < d; c++) {
        const double gap = fc_gap_in(c, a, a_offset, b, b_offset);
        sum += gap * gap;
    }
    return sum;
}

/* The squared distance of record between two sites, whose offsets may be NULL. Many columns are
 * summed in fixed strands, which every instruction set can do alike. */
FC_INLINE double fc_squared_gap(const double *a, const double *a_offset, const double *b,
                                const double *b_offset, int64_t d) {
    return a_offset && b_offset ? fc_sum_of_gaps(a, a_offset, b, b_offset, d)
           : a_offset           ? fc_sum_of_gaps(a, a_offset, b, NULL, d)
           : b_offset           ? fc_sum_of_gaps(a, NULL, b, b_offset, d)
                                : fc_sum_of_gaps(a, NULL, b, NULL, d);
}

typedef struct {
    const double *anchor, *offset; /* offset may be NULL */
    int32_t site;                  /* -1 for a point that is not a site */
    int32_t nearest;               /* out: -1 if nothing is within `cost` */
    double cost;                   /* in: the most that is of interest. out: that of `nearest` */
} fc_site_query;

FC_INLINE fc_site_query fc_query_of_site(const fc_sites *sites, int32_t site, double limit) {
    int64_t at = site * sites->n_columns;
    return (fc_site_query){sites->anchors + at, sites->offsets ? sites->offsets + at : NULL, site,
                           -1, limit};
}

/* Takes the site if it is the nearest so far. Among equal costs, that is the lowest row. */
FC_INLINE bool fc_offer_cost(const fc_sites *sites, fc_site_query *query, int32_t site,
                             double cost) {
    if (cost > query->cost || (cost == query->cost && query->nearest >= 0 &&
                               sites->rows[site] >= sites->rows[query->nearest]))
        return false;
    query->cost = cost;
    query->nearest = site;
    return true;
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
