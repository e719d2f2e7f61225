/* CURE's outliers are the clusters that grow slowly. But a true cluster grows just as slowly if it
 * is much sparser than the others, as a small one usually is. What tells it from noise is that it
 * stands apart: in the hierarchy without dropping, it is complete long before it merges again. Such
 * groups are spared. All of this takes linear time. */
#include "cure/outliers.h"

#include <math.h>

#include "base/sort.h"
#include "base/union_find.h"

/* The paper drops clusters of up to 5 rows from a sample of 2,500. */
#define PAPER_SIZE 5.0
#define PAPER_SAMPLE 2500.0
#define OUTLIERS_PER_CLUSTER 20 /* an outlier has at most this fraction of the mean size */
#define LEAST_SEPARATION 2.0

double fc_outlier_size(const fc_outlier_rule *rule) {
    double size =
        rule->drop_clumps ? INFINITY : PAPER_SIZE * FC_MAX((double)rule->n_rows / PAPER_SAMPLE, 1);
    return floor(FC_MIN(size, (double)(rule->n_rows / (OUTLIERS_PER_CLUSTER * rule->n_clusters))));
}

typedef struct {
    double rows, lone_rows; /* lone: still alone at the first round */
    double height;          /* of its highest merge */
    int32_t n_distinct;
} group;

/* Among n scattered rows, some s lie r times closer to each other than to the rest with a chance of
 * about n / r^(d (s - 1)). The d used is modest, as rows may fill fewer dimensions than they have.
 */
static bool is_small_cluster(const fc_outlier_rule *rule, group g, double next_height,
                             int64_t n_columns) {
    double dimensions = (double)(FC_MIN(n_columns, 3) + 1) / 2;
    double n_rows = (double)rule->n_rows, separation = next_height / g.height;
    bool at_risk = 2 * g.rows * (double)rule->n_clusters <= n_rows || 2 * g.lone_rows > g.rows;
    return at_risk && g.rows > FC_MIN(fc_outlier_size(rule), PAPER_SIZE) &&
           separation >= LEAST_SEPARATION &&
           (g.n_distinct == 1 || dimensions * (g.n_distinct - 1) * log(separation) >= log(n_rows));
}

fc_status fc_spare_small_clusters(fc_run *run, fc_outlier_rule *rule, const fc_sites *sites,
                                  const fc_edges *merges, int64_t n_early, bool *spares_lone) {
    fc_parent *parents;
    group *groups;
    struct {
        int32_t low, high;
        bool low_spared, high_spared;
    } *steps;
    FC_TRY(fc_union_find_init(run, &parents, sites->count));
    FC_NEW(run, groups, sites->count);
    FC_NEW(run, steps, merges->count);
    for (int64_t site = 0; site < sites->count; site++)
        groups[site] = (group){sites->weights[site], sites->weights[site] == 1, 0, 1};
    for (int64_t i = 0; i < merges->count; i++) {
        if (i % 65536 == 0)
            FC_TRY(fc_check(run));
        fc_edge merge = merges->list[i];
        int32_t a = fc_find(parents, merge.low_row), b = fc_find(parents, merge.high_row);
        group *low = &groups[steps[i].low = FC_MIN(a, b)];
        group high = groups[steps[i].high = FC_MAX(a, b)];
        steps[i].low_spared = is_small_cluster(rule, *low, merge.length, sites->n_columns);
        steps[i].high_spared = is_small_cluster(rule, high, merge.length, sites->n_columns);
        *low = (group){low->rows + high.rows, i < n_early ? 0 : low->lone_rows + high.lone_rows,
                       FC_MAX(FC_MAX(low->height, high.height), merge.length),
                       low->n_distinct + high.n_distinct};
        fc_unite(parents, a, b);
    }
    for (int64_t i = merges->count - 1; i >= 0; i--) {
        rule->spared[steps[i].high] = rule->spared[steps[i].low] || steps[i].high_spared;
        rule->spared[steps[i].low] |= steps[i].low_spared;
    }
    for (int64_t site = 0; site < sites->count; site++)
        groups[site].lone_rows = sites->weights[site] == 1;
    for (int64_t i = 0; i < n_early; i++)
        groups[steps[i].low].lone_rows = groups[steps[i].high].lone_rows = 0;
    *spares_lone = false;
    for (int64_t site = 0; site < sites->count; site++)
        *spares_lone |= rule->spared[site] && groups[site].lone_rows > 0;
    FC_FREE_ALL(run, (void *)parents, groups, steps);
    return FC_OK;
}

static bool is_spared(const fc_outlier_rule *rule, const fc_cure_clusters *c, int32_t cluster) {
    for (int32_t site = c->first_site[cluster]; site >= 0; site = c->next_site[site])
        if (rule->spared[c->sites.rows[site]])
            return true;
    return false;
}

fc_status fc_drop_outliers(fc_run *run, const fc_outlier_rule *rule, fc_cure_clusters *c,
                           double size) {
    uint64_t *sizes;
    int32_t *small;
    int64_t count = 0, most = FC_MAX(c->count - rule->n_clusters, 0);
    FC_NEW(run, sizes, c->count);
    FC_NEW(run, small, c->count);
    for (int32_t cluster = 0; cluster < c->sites.count; cluster++)
        if (c->first_site[cluster] >= 0 && c->means.weights[cluster] <= size &&
            !is_spared(rule, c, cluster)) {
            sizes[count] = (uint64_t)c->means.weights[cluster];
            small[count++] = cluster;
        }
    FC_TRY(fc_sort_by_key(run, sizes, small, count));
    for (int64_t i = 0; i < count && (count <= most || sizes[i] < sizes[most]); i++)
        fc_cure_drop(c, small[i]);
    FC_FREE_ALL(run, sizes, small);
    return FC_OK;
}
