/* The merging of CURE (Guha, Rastogi and Shim, SIGMOD 1998).
 *
 * Two clusters are as far apart as their closest two representatives. A merged cluster chooses
 * among its parts' scattered rows: the farthest from the mean, then each time the farthest from
 * those chosen. A merge costs O(c^2 d) and a few searches for each of the c representatives. Ties
 * go to the lowest row. */
#include "cure/clusters.h"

#include <math.h>
#include <string.h>

#include "cure/by_table.h"

enum { MERGES_PER_REPORT = 64, CHOICES_PER_CHECK = 64, WIDE_COLUMNS = 48, KNOWN_GAPS = 4096 };

/* A growing cluster asks for the same gaps at each merge. */
FC_INLINE double gap_between(const fc_cure_clusters *c, int32_t a, int32_t b, int64_t d) {
    const double *x = c->sites.anchors + a * d, *y = c->sites.anchors + b * d;
    if (d < WIDE_COLUMNS)
        return fc_squared_gap(x, NULL, y, NULL, d);
    const int32_t low = FC_MIN(a, b), high = FC_MAX(a, b);
    fc_known_gap *known = &c->known[fc_mix((uint64_t)low << 32 | (uint64_t)high) % KNOWN_GAPS];
    if (known->low != low || known->high != high)
        *known = (fc_known_gap){low, high, FC_KERNEL(c->isa, fc_wide_gap)(x, NULL, y, NULL, d)};
    return known->square;
}

FC_INLINE void measure_spreads(fc_cure_clusters *c, int32_t cluster, int64_t count, int64_t d) {
    const double *anchors = c->sites.anchors, *offset = c->means.offsets + cluster * d;
    for (int64_t i = 0; i < count; i++) {
        const double *anchor = anchors + cluster * d, *row = anchors + c->candidates[i] * d;
        c->gaps[i] = c->spreads[c->candidates[i]] =
            d < WIDE_COLUMNS ? fc_squared_gap(anchor, offset, row, NULL, d)
                             : FC_KERNEL(c->isa, fc_wide_gap)(anchor, offset, row, NULL, d);
    }
}

/* Gaps order as their bits do, and integers are compared without a branch. */
FC_INLINE int64_t farthest(const fc_cure_clusters *c, int64_t first, int64_t count) {
    int64_t far = first, widest = -1;
    for (int64_t i = first; i < count; i++) {
        int64_t gap;
        memcpy(&gap, c->gaps + i, sizeof gap);
        if (gap == widest && c->sites.rows[c->candidates[i]] < c->sites.rows[c->candidates[far]])
            far = i;
        far ^= (far ^ i) & -(int64_t)(gap > widest);
        widest = FC_MAX(widest, gap);
    }
    return far;
}

/* Moves the n_representatives best scattered of `count` candidates to the front. */
FC_INLINE fc_status scatter(fc_run *run, fc_cure_clusters *c, int64_t count, int64_t d) {
    int32_t *candidates = c->candidates;
    double *gaps = c->gaps;
    for (int64_t place = 0;; place++) {
        const int64_t far = farthest(c, place, count);
        int32_t chosen = candidates[far];
        candidates[far] = candidates[place], gaps[far] = gaps[place];
        candidates[place] = chosen;
        if (place + 1 == c->shape.n_representatives)
            return FC_OK;
        for (int64_t i = place + 1; i < count; i++) {
            double gap = gap_between(c, candidates[i], chosen, d);
            gaps[i] = place == 0 ? gap : FC_MIN(gaps[i], gap);
        }
        if ((place + 1) % CHOICES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
}

FC_INLINE void find_offset(const fc_cure_clusters *c, int32_t site, double *restrict offset,
                           int64_t d) {
    const int64_t cluster = c->sites.owners[site];
    const double *row = c->sites.anchors + site * d, *anchor = c->means.anchors + cluster * d;
    const double *mean_offset = c->means.offsets + cluster * d;
    for (int64_t column = 0; column < d; column++)
        offset[column] = c->shape.shrink * ((anchor[column] - row[column]) + mean_offset[column]);
}

void fc_cure_offset(const fc_cure_clusters *c, int32_t site, double *offset) {
    find_offset(c, site, offset, c->sites.n_columns);
}

FC_INLINE void update_site(fc_cure_clusters *c, int32_t site, int64_t d) {
    if (c->table) {
        fc_cure_table_update(c, site, c->spreads[site]);
        return;
    }
    find_offset(c, site, c->sites.offsets + site * d, d);
    if (c->flat.sites)
        FC_KERNEL(c->dots_isa, fc_flat_update)(&c->flat, site);
    else if (c->pairs.index)
        fc_site_index_update(&c->index, site);
}

static void remove_site(fc_cure_clusters *c, int32_t site) {
    if (c->table)
        fc_cure_table_remove(c, site);
    else if (c->flat.sites)
        fc_flat_remove(&c->flat, site);
    else if (c->pairs.index)
        fc_site_index_remove(&c->index, site);
    else
        c->sites.owners[site] = -1;
}

FC_INLINE fc_status merge_in(fc_run *run, fc_cure_clusters *c, int32_t kept, int32_t joining,
                             int64_t d) {
    int64_t count = 0;
    for (int32_t site = c->first_site[kept]; site >= 0; site = c->next_site[site])
        c->candidates[count++] = site;
    for (int32_t site = c->first_site[joining]; site >= 0; site = c->next_site[site])
        c->candidates[count++] = site;
    if (c->table)
        fc_cure_table_merge(run, c, kept, joining);
    fc_sites_average(&c->means, kept, joining);
    if (c->table || count > c->shape.n_representatives)
        measure_spreads(c, kept, count, d);
    if (count > c->shape.n_representatives)
        FC_TRY(scatter(run, c, count, d));
    while (count > c->shape.n_representatives)
        remove_site(c, c->candidates[--count]);
    c->first_site[kept] = c->first_site[joining] = -1;
    while (count--) {
        int32_t site = c->candidates[count];
        c->next_site[site] = c->first_site[kept];
        c->first_site[kept] = site;
        c->sites.owners[site] = kept;
        update_site(c, site, d);
    }
    fc_pairs_merged(&c->pairs, kept, joining);
    return --c->count % MERGES_PER_REPORT ? FC_OK : fc_advance(run, MERGES_PER_REPORT);
}

static fc_status merge(fc_run *run, fc_cure_clusters *c, int32_t kept, int32_t joining) {
    const int64_t d = c->sites.n_columns;
    return d == 2 ? merge_in(run, c, kept, joining, 2) : merge_in(run, c, kept, joining, d);
}

static fc_status repeat_merges(fc_run *run, fc_cure_clusters *c, const fc_edges *merges) {
    for (int64_t i = 0; i < merges->count; i++) {
        int32_t a = c->site_of_row[merges->list[i].low_row];
        int32_t b = c->site_of_row[merges->list[i].high_row];
        FC_TRY(fc_site_outweighs(&c->sites, a, b) ? merge(run, c, a, b) : merge(run, c, b, a));
    }
    return FC_OK;
}

/* Only an index renumbers the sites, and so needs a copy of them. */
static fc_status borrow_anchors(fc_run *run, const fc_sites *sites, fc_sites *taken) {
    FC_TRY(fc_sites_init(run, taken, sites->count, 0));
    fc_free(run, taken->anchors);
    taken->anchors = sites->anchors, taken->n_columns = sites->n_columns;
    memcpy(taken->weights, sites->weights, sites->count * sizeof *sites->weights);
    return FC_OK;
}

/* It is opened only once the known merges have been repeated. */
static fc_status open_flat(fc_run *run, fc_cure_clusters *c) {
    FC_TRY(fc_flat_open(run, &c->flat, &c->sites, false));
    if (c->flat.sites) {
        c->pairs.flat = &c->flat;
        return FC_OK;
    }
    c->pairs.index = &c->index;
    c->index.cluster_sites = 0; /* a scan can't start from sites that have moved */
    return fc_site_index_build(run, &c->index, false);
}

fc_status fc_cure_open(fc_run *run, fc_cure_clusters *c, fc_cure_shape shape, const fc_sites *sites,
                       const int32_t *chosen, int64_t count, fc_gap_table *table,
                       const fc_edges *merges) {
    *c = (fc_cure_clusters){shape, run->isa, run->dots_isa,
                            .index = {.sites = &c->sites, .cluster_sites = shape.n_representatives},
                            .count = count};
    const bool has_table = table && table->cells;
    FC_TRY(has_table ? borrow_anchors(run, sites, &c->sites)
                     : fc_sites_take(run, sites, chosen, count, &c->sites));
    for (int32_t site = 0; site < count; site++)
        c->sites.rows[site] = site;
    const bool has_tree = !has_table && !fc_flat_pays(&c->sites);
    if (has_tree)
        FC_TRY(fc_site_index_build(run, &c->index, true));
    if (!has_table)
        FC_NEW_ZEROED(run, c->sites.offsets, count * sites->n_columns);
    c->means = c->sites;
    FC_NEW_ZEROED(run, c->means.offsets, count * sites->n_columns);
    if (sites->n_columns >= WIDE_COLUMNS)
        FC_NEW_ZEROED(run, c->known, KNOWN_GAPS);
    FC_NEW(run, c->spreads, count);
    FC_NEW(run, c->first_site, count);
    FC_NEW(run, c->next_site, count);
    FC_NEW(run, c->site_of_row, count);
    FC_NEW(run, c->candidates, FC_MIN(2 * shape.n_representatives, count));
    FC_NEW(run, c->gaps, FC_MIN(2 * shape.n_representatives, count));
    for (int32_t site = 0; site < count; site++) {
        c->first_site[site] = c->site_of_row[c->sites.rows[site]] = site;
        c->next_site[site] = -1;
    }
    FC_TRY(has_table   ? fc_cure_table_open(run, c, table)
           : !has_tree ? fc_pairs_init_with(run, &c->pairs, &c->sites, NULL, NULL)
                       : fc_pairs_init(run, &c->pairs, &c->index));
    c->pairs.first_site = c->first_site;
    c->pairs.next_site = c->next_site;
    FC_TRY(repeat_merges(run, c, merges));
    if (!has_table && !has_tree)
        FC_TRY(open_flat(run, c));
    int64_t n_searches = count;
    if (merges->count == 0)
        FC_TRY(fc_pairs_refresh(run, &c->pairs, NULL, &n_searches));
    return fc_pairs_start_heap(run, &c->pairs, count);
}

void fc_cure_close(fc_run *run, fc_cure_clusters *c) {
    fc_pairs_free(run, &c->pairs);
    fc_flat_close(run, &c->flat);
    fc_site_index_free(run, &c->index);
    if (c->table) {
        fc_cure_table_close(run, c);
        c->sites.anchors = NULL;
    }
    fc_sites_free(run, &c->sites);
    FC_FREE_ALL(run, c->means.offsets, c->first_site, c->next_site, c->site_of_row, c->candidates,
                c->gaps, c->spreads, c->known);
}

fc_status fc_cure_reduce(fc_run *run, fc_cure_clusters *c, int64_t count, fc_edges *merges) {
    while (c->count > count) {
        int32_t kept, joining;
        double cost;
        FC_TRY(fc_pairs_closest(run, &c->pairs, &kept, &joining, &cost));
        fc_edges_add(merges, c->sites.rows[kept], c->sites.rows[joining], sqrt(cost));
        FC_TRY(merge(run, c, kept, joining));
    }
    return FC_OK;
}

void fc_cure_drop(fc_cure_clusters *c, int32_t cluster) {
    for (int32_t site = c->first_site[cluster]; site >= 0; site = c->next_site[site])
        remove_site(c, site);
    c->first_site[cluster] = -1;
    fc_pairs_remove(&c->pairs, cluster);
    c->count--;
}
