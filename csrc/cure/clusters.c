/* The merging of CURE (Guha, Rastogi and Shim, SIGMOD 1998).
 *
 * Two clusters are as far apart as their closest two representatives, and the closest pair merges.
 * That takes a few searches from each representative. Ties go to the lowest row. */
#include "cure/clusters.h"

#include <math.h>
#include <string.h>

#include "cure/by_table.h"

enum { MERGES_PER_REPORT = 64, WIDEST_VECTOR = 8 };

void fc_cure_remove_site(fc_cure_clusters *c, int32_t site) {
    if (c->table)
        fc_cure_table_remove(c, site);
    else if (c->flat.sites)
        fc_flat_remove(&c->flat, site);
    else if (c->pairs.index)
        fc_site_index_remove(&c->index, site);
    else
        c->sites.owners[site] = -1;
}

static fc_status merge(fc_run *run, fc_cure_clusters *c, int32_t kept, int32_t joining) {
    FC_TRY(FC_KERNEL(run->isa, fc_cure_merge)(run, c, kept, joining));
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
    const int64_t room = fc_round_up(FC_MIN(2 * shape.n_representatives, count), WIDEST_VECTOR);
    if (sites->n_columns >= FC_CURE_WIDE)
        FC_NEW_ZEROED(run, c->known, FC_KNOWN_GAPS);
    else
        FC_NEW_ZEROED(run, c->columns, room * sites->n_columns);
    FC_NEW(run, c->spreads, count);
    FC_NEW(run, c->first_site, count);
    FC_NEW(run, c->next_site, count);
    FC_NEW(run, c->site_of_row, count);
    FC_NEW(run, c->candidates, room);
    FC_NEW_ZEROED(run, c->gaps, room);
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
                c->gaps, c->spreads, c->columns, c->known);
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
        fc_cure_remove_site(c, site);
    c->first_site[cluster] = -1;
    fc_pairs_remove(&c->pairs, cluster);
    c->count--;
}
