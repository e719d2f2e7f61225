/* The table holds the rows and the means of merged clusters. A representative is a blend of one of
 * each, so two blends give a lower bound for any two representatives, in O(n) for each of a
 * cluster's. A search takes the least of those in one pass. Their coordinates are worked out only
 * for the few pairs that this leaves. */
#include "cure/by_table.h"

typedef struct {
    int32_t site, mean;
} shrunk_site;

struct fc_cure_table {
    fc_gap_table *gaps;
    int32_t *mean_of; /* by cluster: its point, which is its site until it merges */
    int32_t *spare_means, n_spare_means;
    shrunk_site *shrunk;         /* the sites of merged clusters */
    int32_t n_shrunk, *place_of; /* by site: among those, or -1 */
    fc_blend shrinking;
    float *less;     /* by site: that of its own blend */
    float *bounds;   /* scratch, by site */
    double *offsets; /* scratch for two sites */
};

FC_INLINE const double *mean_offset(const fc_cure_clusters *c, int32_t cluster) {
    return c->table->mean_of[cluster] == cluster ? NULL
                                                 : c->means.offsets + cluster * c->sites.n_columns;
}

static const double *offset_of(const fc_cure_clusters *c, int32_t site, double *scratch) {
    if (c->table->place_of[site] < 0)
        return NULL;
    fc_cure_offset(c, site, scratch, c->sites.n_columns);
    return scratch;
}

FC_INLINE float blended(fc_blend blend, float a, float b, float less) {
    return blend.of_a * a + blend.of_b * b - less;
}

typedef struct {
    const fc_cure_clusters *clusters;
    const fc_site_query *query;
} searching;

/* A lower bound for two representatives, of which the first has its lines up to date. */
static float bound_between(const fc_cure_clusters *c, int32_t from, int32_t to) {
    const fc_cure_table *t = c->table;
    const float *row = t->gaps->cells + from * t->gaps->stride;
    const float *mean = t->gaps->cells + t->mean_of[c->sites.owners[from]] * t->gaps->stride;
    const int32_t other_mean = t->mean_of[c->sites.owners[to]];
    return blended(t->shrinking, blended(t->shrinking, row[to], mean[to], t->less[from]),
                   blended(t->shrinking, row[other_mean], mean[other_mean], t->less[from]),
                   t->less[to]);
}

static double gap_between(const fc_cure_clusters *c, int32_t from, int32_t to) {
    const int64_t d = c->sites.n_columns;
    return FC_KERNEL(c->isa, fc_wide_gap)(
        c->sites.anchors + from * d, offset_of(c, from, c->table->offsets),
        c->sites.anchors + to * d, offset_of(c, to, c->table->offsets + d), d);
}

/* From the nearest of a cluster's representatives, if that can beat the query. The likeliest goes
 * first, and mostly rules out the others. */
static double measure(void *context, int32_t cluster_site, int32_t to) {
    const searching *s = context;
    const fc_cure_clusters *c = s->clusters;
    const fc_cure_table *t = c->table;
    const int32_t first = c->first_site[c->sites.owners[cluster_site]];
    int32_t likeliest = first;
    for (int32_t site = first; site >= 0; site = c->next_site[site]) {
        t->bounds[site] = bound_between(c, site, to);
        likeliest = t->bounds[site] < t->bounds[likeliest] ? site : likeliest;
    }
    if (t->bounds[likeliest] > fc_table_reach(t->gaps, s->query->cost, 1))
        return INFINITY;
    double cost = gap_between(c, likeliest, to);
    const float reach = fc_table_reach(t->gaps, FC_MIN(cost, s->query->cost), 1);
    for (int32_t site = first; site >= 0; site = c->next_site[site])
        if (site != likeliest && t->bounds[site] <= reach) {
            const double other = gap_between(c, site, to);
            cost = FC_MIN(cost, other);
        }
    return cost;
}

static fc_status search(fc_run *run, void *context, fc_site_query *query, int worker) {
    const fc_cure_clusters *c = context;
    const fc_cure_table *t = c->table;
    searching s = {c, query};
    const fc_table_search how = {&c->sites, measure, &s, 1, worker};
    float *scores = fc_table_scores(t->gaps, worker);
    const int32_t cluster = query->site, first = query->site = c->first_site[cluster];
    for (int32_t site = first; site >= 0; site = c->next_site[site])
        fc_gap_line(t->gaps, site);
    FC_KERNEL(run->isa, fc_least_blends)(t->gaps, first, c->next_site, t->less, t->shrinking,
                                         fc_gap_line(t->gaps, t->mean_of[cluster]), scores);
    for (const shrunk_site *p = t->shrunk, *end = p + t->n_shrunk; p < end; p++)
        scores[p->site] = blended(t->shrinking, scores[p->site], scores[p->mean], t->less[p->site]);
    for (int32_t site = first; site >= 0; site = c->next_site[site])
        scores[site] = INFINITY;
    const float least = FC_KERNEL(run->isa, fc_score_line)(t->gaps, scores, 0, NULL, scores);
    FC_TRY(fc_table_settle(run, t->gaps, &how, least, query));
    return fc_check(run);
}

fc_status fc_cure_table_open(fc_run *run, fc_cure_clusters *c, fc_gap_table *gaps) {
    const int32_t n = (int32_t)c->sites.count;
    FC_NEW_ZEROED(run, c->table, 1);
    fc_cure_table *t = c->table;
    fc_gap_table_rewind(t->gaps = gaps);
    t->shrinking = fc_blend_of(gaps, c->shape.shrink, 0);
    FC_NEW(run, t->mean_of, n);
    FC_NEW(run, t->spare_means, gaps->capacity - n);
    FC_NEW(run, t->shrunk, n);
    FC_NEW(run, t->place_of, n);
    FC_NEW(run, t->less, n);
    FC_NEW(run, t->bounds, n);
    FC_NEW(run, t->offsets, 2 * c->sites.n_columns);
    for (int32_t site = 0; site < n; site++)
        t->mean_of[site] = site, t->place_of[site] = -1, t->less[site] = t->shrinking.less;
    for (int32_t point = (int32_t)gaps->capacity - 1; point >= n; point--)
        t->spare_means[t->n_spare_means++] = point;
    return fc_pairs_init_with(run, &c->pairs, &c->sites, search, c);
}

void fc_cure_table_close(fc_run *run, fc_cure_clusters *c) {
    fc_cure_table *t = c->table;
    FC_FREE_ALL(run, t->mean_of, t->spare_means, t->shrunk, t->place_of, t->less, t->bounds,
                t->offsets, t);
}

void fc_cure_table_merge(const fc_run *run, fc_cure_clusters *c, int32_t kept, int32_t joining) {
    fc_cure_table *t = c->table;
    const int64_t d = c->sites.n_columns;
    const double *anchors = c->sites.anchors, *weights = c->means.weights;
    const double square =
        FC_KERNEL(c->isa, fc_wide_gap)(anchors + kept * d, mean_offset(c, kept),
                                       anchors + joining * d, mean_offset(c, joining), d);
    const int32_t a = t->mean_of[kept], b = t->mean_of[joining];
    if (b != joining)
        t->spare_means[t->n_spare_means++] = b;
    if (a == kept)
        t->mean_of[kept] = t->spare_means[--t->n_spare_means];
    const double share = weights[joining] / (weights[kept] + weights[joining]);
    fc_gap_table_blend(run, t->gaps, t->mean_of[kept], a, b, fc_blend_of(t->gaps, share, square));
    if (b != joining && b != t->mean_of[kept])
        fc_gap_table_remove(t->gaps, b);
}

void fc_cure_table_update(fc_cure_clusters *c, int32_t site, double square) {
    fc_cure_table *t = c->table;
    if (t->place_of[site] < 0)
        t->place_of[site] = t->n_shrunk++;
    t->shrunk[t->place_of[site]] = (shrunk_site){site, t->mean_of[c->sites.owners[site]]};
    t->less[site] = fc_blend_of(t->gaps, c->shape.shrink, square).less;
}

void fc_cure_table_remove(fc_cure_clusters *c, int32_t site) {
    fc_cure_table *t = c->table;
    const int32_t place = t->place_of[site];
    if (place >= 0) {
        t->shrunk[place] = t->shrunk[--t->n_shrunk];
        t->place_of[t->shrunk[place].site] = place;
    }
    fc_gap_table_remove(t->gaps, site);
    c->sites.owners[site] = -1;
}
