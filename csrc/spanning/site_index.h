/* An index that finds a site's nearest site of another owner, while sites move and disappear.
 *
 * The shared k-d tree groups the sites into leaves, and each three of its levels become one node
 * whose eight boxes are tested at once. Boxes only grow, so a moved site stays in its leaf. The
 * index is built again whenever half of its sites have gone. */
#ifndef FC_SITE_INDEX_H
#define FC_SITE_INDEX_H

#include "spanning/site_scan.h"

enum { FC_LEAF_SITES = 32, FC_FANOUT = 8, FC_FEW_COLUMNS = 3, FC_SCRATCH_ROWS = FC_LEAF_SITES + 4 };

typedef struct {
    float owner_tags[FC_LEAF_SITES];
    float lightness[FC_LEAF_SITES]; /* heaviest / weight */
    int32_t sites[FC_LEAF_SITES];
    double squared_radius; /* about the leaf's origin */
    uint32_t live;         /* a bit for each lane in use */
    int32_t place;         /* its parent's number * FC_FANOUT + its lane there */
    char padding[48];
} fc_site_leaf;

typedef struct {
    double lightness[FC_FANOUT]; /* the greatest below each child */
    double owners[FC_FANOUT];    /* the owner of all below each child, or -1 */
    int32_t children[FC_FANOUT]; /* a later node, or ~leaf */
    int32_t n_children, place;
    char padding[24];
} fc_site_node;

/* The cost of a pair is its squared distance, with `ward` times w1 w2 / (w1 + w2), or else the
 * metric's distance. Positions are (site - origin) * scale, which keeps them in float32's range. */
typedef struct {
    fc_sites *sites;
    bool ward;
    const fc_space
        *metric; /* NULL, or Manhattan, Chebyshev or Minkowski for sites that never move */

    int64_t cluster_sites; /* the most that a cluster has; 0 rules out a scan */

    /* With a scan there are no nodes, and the leaves only list the live sites. */
    fc_site_scan *scan;
    double *origin, scale, heaviest;
    double
        stretch; /* the most that a squared Euclidean distance exceeds the square of the metric's */
    int64_t n_leaves, n_nodes, n_live, n_built;
    int64_t stride; /* n_columns, rounded up to whole vectors */
    fc_site_leaf *leaves;
    fc_site_node *nodes;
    double *boxes;        /* by node, column, (low, high), lane */
    double *leaf_origins; /* by leaf, column */
    float *coordinates;   /* by leaf, column, lane: positions less the leaf's origin */
    int64_t *slots;       /* by site: leaf * FC_LEAF_SITES + lane */
    double *scratch;      /* by worker: FC_SCRATCH_ROWS rows of `stride` */
} fc_site_index;

/* Whether the index suits the space, and beats measuring every pair. */
bool fc_site_index_pays(const fc_space *space);

/* Set the first four fields of a zeroed index first. With `renumber` the sites, which must
 * be as fc_sites_init left them in offsets and owners, may be put in the order of the leaves. */
fc_status fc_site_index_build(fc_run *run, fc_site_index *index, bool renumber);
fc_status fc_site_index_rebuild_if_sparse(fc_run *run, fc_site_index *index);
void fc_site_index_free(fc_run *run, fc_site_index *index);

/* Takes in a site's new offset, weight and owner. */
void fc_site_index_update(fc_site_index *index, int32_t site);
void fc_site_index_remove(fc_site_index *index, int32_t site);
/* Takes in new owners for all sites, and lets searches skip branches that have only one. */
fc_status fc_site_index_update_owners(fc_run *run, fc_site_index *index);

/* Answers up to FC_LEAF_SITES queries, which share work if they lie close together. Among equal
 * costs the site with the lowest row is nearest. */
FC_DECLARE_KERNEL(void, fc_site_search,
                  (const fc_site_index *index, fc_site_query *queries, int count, int worker));

/* A lower bound on the metric's distance from the box [low - error, high + error] to a child's,
 * squared and times `stretch`. */
double fc_score_in_metric(const fc_site_index *index, int32_t place, const double *low,
                          const double *high, double error);

/* A grain for searching from every leaf, short enough even if nothing can be pruned. */
FC_INLINE int64_t fc_leaves_per_task(const fc_site_index *index) {
    int64_t d = index->sites->n_columns;
    return d <= 4 ? 16 : FC_MIN(1 + ((int64_t)1 << 20) / (d * index->n_built), 16);
}

FC_INLINE double fc_site_position(const fc_site_index *index, const double *anchor,
                                  const double *offset, int64_t column) {
    return ((anchor[column] - index->origin[column]) + (offset ? offset[column] : 0)) *
           index->scale;
}

/* The vector layer compares only reals, so an owner becomes the bits of a normal float. */
FC_INLINE uint32_t fc_owner_tag(int32_t owner) { return (uint32_t)owner + 0x01000000u; }

#endif
