/* Building the site index in O(n log n), and keeping it true as sites change in O(log n). */
#include "spanning/site_index.h"

#include <math.h>
#include <string.h>

#include "neighbors/kdtree.h"

enum { CELLS_PER_TASK = 1 << 15, WIDEST_VECTOR = 8, SCALED_EXPONENT = 40, LARGEST_EXPONENT = 480 };

/* Leaves filter the other norms by the Euclidean, which lets about four times as many rows through
 * for each further column. A scan is then quicker, unless it has Minkowski's powers to take. */
bool fc_site_index_pays(const fc_space *space) {
    int64_t d = fc_dimensions(space);
    if (!fc_can(space, FC_HAS_BOXES) || fc_sums_squares(space))
        return fc_can(space, FC_HAS_BOXES);
    return d <= (space->metric->norm == FC_POWERS ? 8 : 3) ||
           (d < 15 && space->n_rows >> 2 * (d + 1));
}

static double stretch_of(const fc_space *space, int64_t d) {
    switch (space->metric->norm) {
    case FC_SQUARES:
    case FC_ABSOLUTES:
        return 1;
    case FC_WIDEST:
        return (double)d;
    case FC_POWERS:
        return pow((double)d, FC_MAX(1 - 2 / space->parameter, 0));
    case FC_MISMATCHES:
    case FC_NO_NORM:
        break;
    }
    FC_FALSE_CLAIM();
}

FC_INLINE double *box_at(const fc_site_index *index, int32_t place) {
    int64_t node = place / FC_FANOUT;
    return index->boxes + node * index->sites->n_columns * 2 * FC_FANOUT + place % FC_FANOUT;
}

FC_INLINE void set_owner(fc_site_leaf *leaf, int64_t lane, int32_t owner) {
    uint32_t tag = fc_owner_tag(owner);
    memcpy(&leaf->owner_tags[lane], &tag, sizeof tag);
}

/* Writes a site into its leaf, and says whether the leaf's box or lightness had to grow. */
FC_INLINE bool store_site(fc_site_index *index, int32_t site) {
    const fc_sites *sites = index->sites;
    int64_t d = sites->n_columns, number = index->slots[site] / FC_LEAF_SITES;
    int64_t lane = index->slots[site] % FC_LEAF_SITES;
    fc_site_leaf *leaf = &index->leaves[number];
    fc_site_query point = fc_query_of_site(sites, site, 0);
    const double *origin = index->leaf_origins + number * index->stride;
    float *coordinates = index->coordinates + number * d * FC_LEAF_SITES + lane;
    double *box = box_at(index, leaf->place), squared_radius = 0;
    bool grew = false;
    for (int64_t c = 0; c < d; c++, box += 2 * FC_FANOUT) {
        double position = fc_site_position(index, point.anchor, point.offset, c);
        coordinates[c * FC_LEAF_SITES] = (float)(position - origin[c]);
        squared_radius += (position - origin[c]) * (position - origin[c]);
        grew |= (position < box[0]) | (position > box[FC_FANOUT]);
        box[0] = FC_MIN(box[0], position);
        box[FC_FANOUT] = FC_MAX(box[FC_FANOUT], position);
    }
    leaf->squared_radius = FC_MAX(leaf->squared_radius, squared_radius);
    set_owner(leaf, lane, sites->owners[site]);
    if (index->ward) {
        double lightness = index->heaviest / sites->weights[site];
        double *most = &index->nodes[leaf->place / FC_FANOUT].lightness[leaf->place % FC_FANOUT];
        leaf->lightness[lane] = lightness < 1e38 ? (float)lightness : INFINITY;
        *most = FC_MAX(*most, lightness);
    }
    return grew;
}

/* Widens the parent's entry for a node to take in the child at `place`. */
static bool pass_up(fc_site_index *index, int32_t place) {
    const fc_site_node *node = &index->nodes[place / FC_FANOUT];
    if (node->place < 0)
        return false;
    double *most = &index->nodes[node->place / FC_FANOUT].lightness[node->place % FC_FANOUT];
    *most = FC_MAX(*most, node->lightness[place % FC_FANOUT]);
    const double *inner = box_at(index, place);
    double *outer = box_at(index, node->place);
    bool grew = false;
    for (int64_t at = 0; at < index->sites->n_columns * 2 * FC_FANOUT; at += 2 * FC_FANOUT) {
        grew |= (inner[at] < outer[at]) | (inner[at + FC_FANOUT] > outer[at + FC_FANOUT]);
        outer[at] = FC_MIN(outer[at], inner[at]);
        outer[at + FC_FANOUT] = FC_MAX(outer[at + FC_FANOUT], inner[at + FC_FANOUT]);
    }
    return grew;
}

void fc_site_index_update(fc_site_index *index, int32_t site) {
    if (index->scan) {
        fc_site_scan_update(index->scan, site);
        return;
    }
    int32_t place = index->leaves[index->slots[site] / FC_LEAF_SITES].place;
    if (store_site(index, site))
        while (pass_up(index, place))
            place = index->nodes[place / FC_FANOUT].place;
}

void fc_site_index_remove(fc_site_index *index, int32_t site) {
    int64_t number = index->slots[site] / FC_LEAF_SITES, lane = index->slots[site] % FC_LEAF_SITES;
    index->leaves[number].live &= ~((uint32_t)1 << lane);
    if (index->scan)
        fc_site_scan_remove(index->scan, site);
    else
        index->coordinates[number * index->sites->n_columns * FC_LEAF_SITES + lane] = INFINITY;
    index->sites->owners[site] = -1;
    index->n_live--;
}

double fc_score_in_metric(const fc_site_index *index, int32_t place, const double *low,
                          const double *high, double error) {
    enum { MOST_COLUMNS = 16 }; /* leaving out any others keeps it a lower bound */
    double gaps[2 * MOST_COLUMNS] = {0};
    const double *box = box_at(index, place);
    int64_t d = FC_MIN(index->sites->n_columns, MOST_COLUMNS);
    for (int64_t c = 0; c < d; c++, box += 2 * FC_FANOUT) {
        double gap = FC_MAX(box[0] - high[c], low[c] - box[FC_FANOUT]) - error;
        gaps[c] = FC_MAX(gap, 0);
    }
    fc_space ends = {index->metric->metric, 2, index->metric->parameter,
                     .points = {gaps, 2, d, false}};
    double distance = fc_reduced_distance(&ends, 0, &ends, 1) * (1 - 0x1p-46);
    return distance * distance * index->stretch;
}

static fc_status tag_leaves(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    fc_site_index *index = context;
    for (fc_site_leaf *leaf = index->leaves + begin; leaf < index->leaves + end; leaf++) {
        int32_t common = index->sites->owners[leaf->sites[0]];
        for (uint32_t lanes = leaf->live; lanes; lanes &= lanes - 1) {
            int32_t owner = index->sites->owners[leaf->sites[fc_lowest_bit(lanes)]];
            set_owner(leaf, fc_lowest_bit(lanes), owner);
            common = owner == common ? common : -1;
        }
        index->nodes[leaf->place / FC_FANOUT].owners[leaf->place % FC_FANOUT] = common;
    }
    return FC_OK;
}

fc_status fc_site_index_update_owners(fc_run *run, fc_site_index *index) {
    FC_TRY(fc_parallel_for(run, index->n_leaves, 256, tag_leaves, index));
    for (const fc_site_node *node = index->nodes + index->n_nodes - 1; node->place >= 0; node--) {
        double common = node->owners[0];
        for (int lane = 1; lane < node->n_children; lane++)
            common = node->owners[lane] == common ? common : -1;
        index->nodes[node->place / FC_FANOUT].owners[node->place % FC_FANOUT] = common;
    }
    return FC_OK;
}

/* The origin is the point of the anchors' box nearest to 0, so it never costs precision. */
static fc_status choose_frame(fc_run *run, fc_site_index *index) {
    const fc_sites *sites = index->sites;
    int64_t d = sites->n_columns;
    index->stride = fc_round_up(d, WIDEST_VECTOR);
    FC_NEW(run, index->origin, d);
    FC_NEW_ZEROED(run, index->scratch, fc_workers(run) * FC_SCRATCH_ROWS * index->stride);
    double *low = index->scratch, *high = low + index->stride, spread = 0;
    memcpy(low, sites->anchors, d * sizeof *low);
    memcpy(high, sites->anchors, d * sizeof *high);
    index->heaviest = index->ward ? 0 : 1;
    for (int64_t site = 0; site < sites->count; site++) {
        for (int64_t c = 0; c < d; c++) {
            low[c] = FC_MIN(low[c], sites->anchors[site * d + c]);
            high[c] = FC_MAX(high[c], sites->anchors[site * d + c]);
        }
        if (index->ward)
            index->heaviest = FC_MAX(index->heaviest, sites->weights[site]);
    }
    for (int64_t c = 0; c < d; c++) {
        index->origin[c] = FC_MIN(FC_MAX(low[c], 0), high[c]);
        spread += high[c] - low[c];
    }
    index->stretch = index->metric ? stretch_of(index->metric, d) : 1;
    int exponent;
    frexp(spread, &exponent);
    index->scale = ldexp(1, FC_MIN(SCALED_EXPONENT - exponent, LARGEST_EXPONENT));
    return fc_check(run);
}

typedef struct {
    fc_site_index *index;
    fc_kdtree tree;
    int32_t *members;    /* the live sites, in the tree's order */
    int32_t *leaf_parts; /* by leaf: its node in the tree */
} building;

static fc_status split_sites(fc_run *run, building *job, bool renumber) {
    fc_sites *sites = job->index->sites;
    int64_t d = sites->n_columns, count = 0;
    int32_t *live;
    FC_NEW(run, live, sites->count);
    for (int32_t site = 0; site < sites->count; site++) {
        live[count] = site;
        count += sites->owners[site] >= 0;
    }
    double *positions = NULL;
    if (sites->offsets || count < sites->count) {
        FC_NEW(run, positions, count * d);
        for (int64_t i = 0; i < count; i++) {
            fc_site_query point = fc_query_of_site(sites, live[i], 0);
            for (int64_t c = 0; c < d; c++)
                positions[i * d + c] = fc_site_position(job->index, point.anchor, point.offset, c);
        }
    }
    fc_space space = fc_euclidean_space(
        (fc_points){positions ? positions : sites->anchors, count, d, FC_FLOAT64});
    FC_TRY(fc_kdtree_build(run, &job->tree, &space, NULL, count, FC_LEAF_SITES));
    fc_free(run, job->tree.panel.values); /* only the order and the nodes are used */
    job->tree.panel.values = NULL;
    fc_free(run, positions);
    if (renumber) {
        fc_sites ordered;
        FC_TRY(fc_sites_take(run, sites, job->tree.panel.rows, count, &ordered));
        fc_sites_free(run, sites);
        *sites = ordered;
    }
    job->members = job->tree.panel.rows;
    for (int64_t i = 0; i < count; i++)
        job->members[i] = renumber ? (int32_t)i : live[job->members[i]];
    job->index->n_live = job->index->n_built = count;
    fc_free(run, live);
    return FC_OK;
}

static int64_t size_of(const fc_kdtree *tree, int32_t part) {
    return tree->nodes[part].end - tree->nodes[part].begin;
}

/* Divides a part of the tree into the children of one node. The odd levels are spent at the root,
 * so that the many nodes near the leaves are full. */
static int divide(const fc_kdtree *tree, int32_t part, int32_t *children) {
    int64_t child_size = FC_LEAF_SITES;
    while (child_size * FC_FANOUT < size_of(tree, part))
        child_size *= FC_FANOUT;
    children[0] = part;
    for (int count = 1;; count++) {
        int largest = 0;
        for (int lane = 1; lane < count; lane++)
            if (size_of(tree, children[lane]) > size_of(tree, children[largest]))
                largest = lane;
        if (count == FC_FANOUT || size_of(tree, children[largest]) <= child_size)
            return count;
        memmove(children + largest + 1, children + largest, (count - largest) * sizeof *children);
        children[largest + 1] = tree->nodes[children[largest]++].right;
    }
}

/* Breadth first. Until its turn comes, a node keeps its part of the tree in children[0]. */
static fc_status link_nodes(fc_run *run, building *job) {
    fc_site_index *index = job->index;
    int64_t most_leaves = job->tree.n_nodes / 2 + 1;
    FC_NEW(run, index->nodes, most_leaves);
    FC_NEW(run, index->leaves, most_leaves);
    FC_NEW(run, job->leaf_parts, most_leaves);
    index->nodes[0] = (fc_site_node){.place = -1};
    index->n_nodes = 1;
    index->n_leaves = 0;
    for (int32_t number = 0; number < index->n_nodes; number++) {
        fc_site_node *node = &index->nodes[number];
        node->n_children = divide(&job->tree, node->children[0], node->children);
        for (int lane = 0; lane < node->n_children; lane++) {
            int32_t part = node->children[lane], place = number * FC_FANOUT + lane;
            node->owners[lane] = -1;
            if (size_of(&job->tree, part) > FC_LEAF_SITES) {
                node->children[lane] = (int32_t)index->n_nodes;
                index->nodes[index->n_nodes++] = (fc_site_node){.children = {part}, .place = place};
            } else {
                node->children[lane] = ~(int32_t)index->n_leaves;
                job->leaf_parts[index->n_leaves] = part;
                index->leaves[index->n_leaves++].place = place;
            }
        }
    }
    return FC_OK;
}

static fc_status fill_leaves(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    building *job = context;
    fc_site_index *index = job->index;
    int64_t d = index->sites->n_columns;
    for (int64_t number = begin; number < end; number++) {
        const int32_t *members = job->members + job->tree.nodes[job->leaf_parts[number]].begin;
        int64_t count = size_of(&job->tree, job->leaf_parts[number]);
        fc_site_leaf *leaf = &index->leaves[number];
        *leaf = (fc_site_leaf){.live = UINT32_MAX >> (32 - count), .place = leaf->place};
        fc_site_query first = fc_query_of_site(index->sites, members[0], 0);
        for (int64_t c = 0; c < index->stride; c++)
            index->leaf_origins[number * index->stride + c] =
                c < d ? fc_site_position(index, first.anchor, first.offset, c) : 0;
        for (int64_t at = 0; at < d * FC_LEAF_SITES; at++)
            index->coordinates[number * d * FC_LEAF_SITES + at] = INFINITY;
        for (int64_t lane = 0; lane < count; lane++) {
            leaf->sites[lane] = members[lane];
            index->slots[members[lane]] = number * FC_LEAF_SITES + lane;
            store_site(index, members[lane]);
        }
    }
    return FC_OK;
}

static fc_status build_tree(fc_run *run, fc_site_index *index, bool renumber) {
    int64_t d = index->sites->n_columns;
    building job = {.index = index};
    FC_TRY(split_sites(run, &job, renumber));
    FC_TRY(link_nodes(run, &job));
    FC_NEW(run, index->boxes, index->n_nodes * d * 2 * FC_FANOUT);
    FC_NEW(run, index->leaf_origins, index->n_leaves * index->stride);
    FC_NEW(run, index->coordinates, index->n_leaves * d * FC_LEAF_SITES);
    for (int64_t at = 0; at < index->n_nodes * d * 2 * FC_FANOUT; at++)
        index->boxes[at] = at / FC_FANOUT % 2 ? -INFINITY : INFINITY;
    FC_TRY(fc_parallel_for(run, index->n_leaves, fc_ceil_div(CELLS_PER_TASK, d * FC_LEAF_SITES),
                           fill_leaves, &job));
    for (int32_t number = (int32_t)index->n_nodes - 1; number > 0; number--)
        for (int lane = 0; lane < index->nodes[number].n_children; lane++)
            pass_up(index, number * FC_FANOUT + lane);
    fc_free(run, job.leaf_parts);
    fc_kdtree_free(run, &job.tree);
    return FC_OK;
}

static void free_tree(fc_run *run, fc_site_index *index) {
    FC_FREE_ALL(run, index->leaves, index->nodes, index->boxes, index->leaf_origins,
                index->coordinates);
}

static fc_status list_sites(fc_run *run, fc_site_index *index) {
    const int64_t n = index->n_live = index->n_built = index->sites->count;
    FC_NEW_ZEROED(run, index->leaves, index->n_leaves = fc_ceil_div(n, FC_LEAF_SITES));
    for (int32_t site = 0; site < n; site++) {
        fc_site_leaf *leaf = &index->leaves[site / FC_LEAF_SITES];
        leaf->sites[site % FC_LEAF_SITES] = site;
        leaf->live |= (uint32_t)1 << site % FC_LEAF_SITES;
        index->slots[site] = site;
    }
    return FC_OK;
}

fc_status fc_site_index_build(fc_run *run, fc_site_index *index, bool renumber) {
    FC_NEW(run, index->slots, index->sites->count);
    if (index->cluster_sites)
        FC_TRY(
            fc_site_scan_open(run, index->sites, index->ward, index->cluster_sites, &index->scan));
    if (index->scan)
        return list_sites(run, index);
    FC_TRY(choose_frame(run, index));
    return build_tree(run, index, renumber);
}

fc_status fc_site_index_rebuild_if_sparse(fc_run *run, fc_site_index *index) {
    if (index->scan || 2 * index->n_live > index->n_built || index->n_leaves == 1)
        return FC_OK;
    free_tree(run, index);
    return build_tree(run, index, false);
}

void fc_site_index_free(fc_run *run, fc_site_index *index) {
    if (index->scan)
        fc_site_scan_close(run, index->scan);
    free_tree(run, index);
    FC_FREE_ALL(run, index->origin, index->slots, index->scratch);
}
