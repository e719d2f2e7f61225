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
FC_INLINE double gap_between(const fc_cure_clusters *c, int32_t a, int32_t b) {
    const int64_t d = c->sites.n_columns;
    const double *x = c->sites.anchors + a * d, *y = c->sites.anchors + b * d;
    if (!c->known)
        return fc_squared_gap(x, NULL, y, NULL, d);
    const int32_t low = FC_MIN(a, b), high = FC_MAX(a, b);
    fc_known_gap *known = &c->known[fc_mix((uint64_t)low << 32 | (uint64_t)high) % KNOWN_GAPS];
    if (known->low != low || known->high != high)
        *known = (fc_known_gap){low, high, FC_KERNEL(c->isa, fc_wide_gap)(x, NULL, y, NULL, d)};
    return known->square;
}

static void measure_spreads(fc_cure_clusters *c, int32_t cluster, int64_t count) {
    const int64_t d = c->sites.n_columns;
    const double *anchors = c->sites.anchors, *offset = c->means.offsets + cluster * d;
    for (int64_t i = 0; i < count; i++) {
        const double *anchor = anchors + cluster * d, *row = anchors + c->candidates[i] * d;
        c->gaps[i] = c->spreads[c->candidates[i]] =
            d < WIDE_COLUMNS ? fc_squared_gap(anchor, offset, row, NULL, d)
                             : FC_KERNEL(c->isa, fc_wide_gap)(anchor, offset, row, NULL, d);
    }
}

/* Moves the n_representatives best scattered of `count` candidates to the front. */
static fc_status scatter(fc_run *run, fc_cure_clusters *c, int64_t count) {
    const int32_t *rows = c->sites.rows;
    int32_t *candidates = c->candidates;
    double *gaps = c->gaps;
    for (int64_t place = 0;; place++) {
        int64_t far = place;
        for (int64_t i = place + 1; i < count; i++)
            if (gaps[i] > gaps[far] ||
                (gaps[i] == gaps[far] && rows[candidates[i]] < rows[candidates[far]]))
                far = i;
        int32_t chosen = candidates[far];
        candidates[far] = candidates[place], gaps[far] = gaps[place];
        candidates[place] = chosen;
        if (place + 1 == c->shape.n_representatives)
            return FC_OK;
        for (int64_t i = place + 1; i < count; i++) {
            double gap = gap_between(c, candidates[i], chosen);
            gaps[i] = place == 0 ? gap : FC_MIN(gaps[i], gap);
        }
        if ((place + 1) % CHOICES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
}

void fc_cure_offset(const fc_cure_clusters *c, int32_t site, double *restrict offset) {
    const int64_t d = c->sites.n_columns, cluster = c->sites.owners[site];
    const double *row = c->sites.anchors + site * d, *anchor = c->means.anchors + cluster * d;
    const double *mean_offset = c->means.offsets + cluster * d;
    for (int64_t column = 0; column < d; column++)
        offset[column] = c->shape.shrink * ((anchor[column] - row[column]) + mean_offset[column]);
}

static void update_site(fc_cure_clusters *c, int32_t site) {
    if (c->table) {
        fc_cure_table_update(c, site, c->spreads[site]);
        return;
    }
    fc_cure_offset(c, site, c->sites.offsets + site * c->sites.n_columns);
    fc_site_index_update(&c->index, site);
}

static void remove_site(fc_cure_clusters *c, int32_t site) {
    if (c->table)
        fc_cure_table_remove(c, site);
    else
        fc_site_index_remove(&c->index, site);
}

static fc_status merge(fc_run *run, fc_cure_clusters *c, int32_t kept, int32_t joining) {
    int64_t count = 0;
    for (int32_t site = c->first_site[kept]; site >= 0; site = c->next_site[site])
        c->candidates[count++] = site;
    for (int32_t site = c->first_site[joining]; site >= 0; site = c->next_site[site])
        c->candidates[count++] = site;
    if (c->table)
        fc_cure_table_merge(run, c, kept, joining);
    fc_sites_average(&c->means, kept, joining);
    if (c->table || count > c->shape.n_representatives)
        measure_spreads(c, kept, count);
    if (count > c->shape.n_representatives)
        FC_TRY(scatter(run, c, count));
    while (count > c->shape.n_representatives)
        remove_site(c, c->candidates[--count]);
    c->first_site[kept] = c->first_site[joining] = -1;
    while (count--) {
        int32_t site = c->candidates[count];
        c->next_site[site] = c->first_site[kept];
        c->first_site[kept] = site;
        c->sites.owners[site] = kept;
        update_site(c, site);
    }
    fc_pairs_merged(&c->pairs, kept, joining);
    return --c->count % MERGES_PER_REPORT ? FC_OK : fc_advance(run, MERGES_PER_REPORT);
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

fc_status fc_cure_open(fc_run *run, fc_cure_clusters *c, fc_cure_shape shape, const fc_sites *sites,
                       const int32_t *chosen, int64_t count, fc_gap_table *table,
                       const fc_edges *merges) {
    *c = (fc_cure_clusters){shape, run->isa,
                            .index = {.sites = &c->sites, .cluster_sites = shape.n_representatives},
                            .count = count};
    const bool has_table = table && table->cells;
    FC_TRY(has_table ? borrow_anchors(run, sites, &c->sites)
                     : fc_sites_take(run, sites, chosen, count, &c->sites));
    for (int32_t site = 0; site < count; site++)
        c->sites.rows[site] = site;
    if (!has_table)
        FC_TRY(fc_site_index_build(run, &c->index, true));
    c->means = c->sites;
    FC_NEW_ZEROED(run, c->means.offsets, count * sites->n_columns);
    if (!has_table)
        FC_NEW_ZEROED(run, c->sites.offsets, count * sites->n_columns);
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
    FC_TRY(has_table ? fc_cure_table_open(run, c, table)
                     : fc_pairs_init(run, &c->pairs, &c->index));
    c->pairs.first_site = c->first_site;
    c->pairs.next_site = c->next_site;
    FC_TRY(repeat_merges(run, c, merges));
    int64_t n_searches = count;
    if (merges->count == 0)
        FC_TRY(fc_pairs_refresh(run, &c->pairs, NULL, &n_searches));
    return fc_pairs_start_heap(run, &c->pairs, count);
}

void fc_cure_close(fc_run *run, fc_cure_clusters *c) {
    fc_pairs_free(run, &c->pairs);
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
