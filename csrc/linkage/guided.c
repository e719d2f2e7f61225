/* The guide's merges are repeated in their order, and only the clusters that it doesn't have at
 * that point, the strays, search for neighbours.
 *
 * Invariant: two clusters that the guide has cost at least as much as its next merge, and a stray's
 * key is a lower bound on all its costs, since Ward's merges never bring clusters closer. So each
 * merge is of a closest pair, to the rounding of the guide's heights. On a tie the guide goes
 * first, and then the lowest row. The cost is O(n d), and a few searches for each stray. */
#include "linkage/guided.h"

#include <string.h>

#include "base/labels.h"
#include "base/union_find.h"
#include "linkage/flat_index.h"
#include "linkage/tournament.h"

enum { MOST_ROWS = 16384, MOST_COLUMNS = 512, MOST_CELLS = 1 << 19, STEPS_PER_CHECK = 64 };

typedef struct {
    int32_t node;    /* in the guide, or -1 for a stray */
    int32_t nearest; /* a stray's, or -1 */
    int32_t searched, changed;
} cluster;

typedef struct {
    fc_run *run;
    fc_sites sites;
    fc_flat_index index;
    fc_tournament strays;
    cluster *clusters;
    int32_t *site_of_node; /* -1 for a node that is no cluster here */
    fc_parent *parents;
    int32_t clock;
    int64_t n_searches;
} following;

static void make_stray(following *f, int32_t site) {
    cluster *c = &f->clusters[site];
    if (c->node >= 0)
        f->site_of_node[c->node] = -1;
    c->node = c->nearest = -1;
    fc_tournament_set(&f->strays, site, 0);
}

static int32_t merge(following *f, int32_t a, int32_t b) {
    const int32_t kept = fc_site_outweighs(&f->sites, a, b) ? a : b, joining = a + b - kept;
    fc_sites_average(&f->sites, kept, joining);
    fc_flat_remove(&f->index, joining);
    FC_KERNEL(f->run->dots_isa, fc_flat_update)(&f->index, kept);
    f->clusters[a].changed = f->clusters[b].changed = ++f->clock;
    if (f->clusters[joining].node < 0)
        fc_tournament_remove(&f->strays, joining);
    else
        f->site_of_node[f->clusters[joining].node] = -1;
    fc_unite(f->parents, a, b);
    return kept;
}

/* The first stray merges if its neighbour is up to date, and else searches. */
static fc_status advance_stray(following *f) {
    const int32_t site = fc_tournament_winner(&f->strays);
    cluster *c = &f->clusters[site];
    if (c->nearest >= 0 && f->clusters[c->nearest].changed <= c->searched) {
        make_stray(f, merge(f, site, c->nearest));
        return FC_OK;
    }
    fc_site_query query = fc_query_of_site(&f->sites, site, INFINITY);
    fc_flat_cut_if_sparse(f->run, &f->index);
    FC_KERNEL(f->run->dots_isa, fc_flat_search)(&f->index, NULL, &query, 0);
    c->nearest = query.nearest, c->searched = f->clock;
    fc_tournament_set(&f->strays, site, query.cost);
    return ++f->n_searches % STEPS_PER_CHECK ? FC_OK : fc_check(f->run);
}

static fc_status follow(following *f, const double *merges, int32_t n_leaves, int64_t n_clusters) {
    for (int32_t node = n_leaves; node < 2 * n_leaves - 1; node++, merges += 4) {
        const double cost = merges[2] * merges[2] / 2;
        while (f->index.n_live > n_clusters && fc_tournament_has_under(&f->strays, cost))
            FC_TRY(advance_stray(f));
        if (f->index.n_live <= n_clusters)
            return FC_OK;
        const int32_t a = f->site_of_node[(int32_t)merges[0]],
                      b = f->site_of_node[(int32_t)merges[1]];
        if (a >= 0 && b >= 0)
            f->clusters[f->site_of_node[node] = merge(f, a, b)].node = node;
        else if (a >= 0 || b >= 0)
            make_stray(f, FC_MAX(a, b));
    }
    while (f->index.n_live > n_clusters)
        FC_TRY(advance_stray(f));
    return FC_OK;
}

static fc_status take_rows(fc_run *run, const fc_ward_guide *g, const uint8_t *left_out,
                           fc_sites *sites) {
    const int64_t d = g->n_columns;
    int64_t count = 0;
    for (int64_t row = 0; row < g->n_rows; row++)
        count += !left_out[row];
    FC_TRY(fc_sites_init(run, sites, count, d));
    FC_NEW_ZEROED(run, sites->offsets, count * d);
    for (int32_t row = 0, site = 0; row < g->n_rows; row++)
        if (!left_out[row]) {
            memcpy(sites->anchors + site * d, g->values + row * d, d * sizeof *g->values);
            sites->weights[site] = g->weights[row], sites->rows[site++] = row;
        }
    return FC_OK;
}

static fc_status write_labels(const following *f, int32_t n_clusters, int64_t n_rows,
                              int32_t *labels) {
    const int32_t *rows = f->sites.rows;
    int32_t *order, count = 0;
    int64_t *sizes;
    for (int32_t site = 0; site < f->sites.count; site++) {
        int32_t *label = &labels[rows[fc_find(f->parents, site)]];
        labels[rows[site]] = *label = *label < 0 ? count++ : *label;
    }
    FC_NEW(f->run, order, n_clusters);
    FC_NEW(f->run, sizes, n_clusters);
    FC_TRY(fc_number_by_size(f->run, labels, n_rows, n_clusters, order, sizes));
    FC_FREE_ALL(f->run, order, sizes);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_ward_guide *guide;
    const uint8_t *left_out;
    int64_t n_clusters;
    int32_t *labels;
} batch;

static fc_status label_line(void *context, int64_t line, int64_t end, int worker) {
    (void)end, (void)worker;
    const batch *b = context;
    const fc_ward_guide *g = b->guide;
    const int64_t n = g->n_rows;
    const uint8_t *left_out = b->left_out + line * n;
    fc_run *run = b->run;
    following f = {.run = run};
    FC_TRY(take_rows(run, g, left_out, &f.sites));
    FC_TRY(fc_flat_open(run, &f.index, &f.sites, true));
    if (f.index.sites) {
        FC_TRY(fc_tournament_init(run, &f.strays, f.sites.count));
        FC_TRY(fc_union_find_init(run, &f.parents, f.sites.count));
        FC_NEW(run, f.clusters, f.sites.count);
        FC_NEW(run, f.site_of_node, 2 * n);
        memset(f.site_of_node, -1, 2 * n * sizeof *f.site_of_node);
        int32_t n_leaves = 0;
        for (int32_t row = 0, site = 0; row < n; n_leaves += !g->left_out[row++]) {
            if (left_out[row])
                continue;
            f.clusters[site] = (cluster){g->left_out[row] ? -1 : n_leaves, -1, 0, 0};
            if (g->left_out[row])
                make_stray(&f, site++);
            else
                f.site_of_node[n_leaves] = site++;
        }
        FC_TRY(follow(&f, g->merges, n_leaves, b->n_clusters));
        FC_TRY(write_labels(&f, (int32_t)b->n_clusters, n, b->labels + line * n));
    }
    fc_tournament_free(run, &f.strays);
    fc_flat_close(run, &f.index);
    fc_sites_free(run, &f.sites);
    FC_FREE_ALL(run, f.clusters, f.site_of_node, (void *)f.parents);
    return FC_OK;
}

fc_status fc_ward_without(fc_run *run, const fc_ward_guide *guide, const uint8_t *left_out,
                          int64_t count, int64_t n_clusters, int32_t *labels) {
    memset(labels, -1, count * guide->n_rows * sizeof *labels);
    if (guide->n_rows > MOST_ROWS || guide->n_columns > MOST_COLUMNS ||
        guide->n_rows * guide->n_columns > MOST_CELLS)
        return FC_OK;
    return fc_parallel_for(run, count, 1, label_line,
                           &(batch){run, guide, left_out, n_clusters, labels});
}
