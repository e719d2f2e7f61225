/* Dropped entries are scatter if they lie around the clusters or far from them, or if the clusters
 * have valleys between them. If none of these holds, they are the long tail of skewed data. It
 * takes O(n d + k^2 d). */
#include "birch/scatter.h"

#include "birch/feature.h"

enum { ENTRIES_PER_CHECK = 256 };
#define FAR_RADII 10.0        /* times the radius of all clusters together */
#define MOST_DRIFT 0.5        /* of the mean direction in which the dropped entries lie */
#define VALLEY_DEVIATIONS 4.5 /* halves of one body are under 4 apart */
#define SEPARATE_SHARE 0.75

FC_INLINE const double *feature_at(fc_cf_table table, int64_t i) {
    return table.features + i * cf_width(table.n_columns);
}

FC_INLINE double gap_between(const double *a, const double *b, int64_t d) {
    return cf_gap(a, cf_view_of(b, d), d, false);
}

static fc_status lie_around_or_far(fc_run *run, fc_cf_table entries, const int32_t *labels,
                                   const double *whole, bool *answer) {
    const int64_t d = entries.n_columns;
    const double far = FAR_RADII * sqrt(whole[CF_SCATTER] / whole[CF_WEIGHT]);
    double *drift, weight = 0, near_weight = 0, square = 0;
    FC_NEW_ZEROED(run, drift, d);
    for (int64_t i = 0; i < entries.count; i++) {
        if (i % ENTRIES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
        if (labels[i] >= 0)
            continue;
        const cf_view x = cf_view_of(feature_at(entries, i), d);
        const double distance = sqrt(cf_gap(whole, x, d, false) + x.scatter / x.weight + 1e-300);
        const double pull = x.weight / distance;
        for (int64_t j = 0; j < d; j++)
            drift[j] += pull * cf_step(whole, x, d, j);
        weight += x.weight;
        near_weight += distance <= far ? x.weight : 0;
    }
    for (int64_t j = 0; j < d; j++)
        square += (drift[j] / weight) * (drift[j] / weight);
    *answer = 2 * near_weight < weight || square < MOST_DRIFT * MOST_DRIFT;
    fc_free(run, drift);
    return FC_OK;
}

typedef struct {
    const double *nearest; /* the closest centre that is elsewhere, and the first of equals */
    double square, length;
    double scatter; /* along the line to it */
} valley;

static valley valley_beside(fc_cf_table clusters, int64_t own) {
    valley found = {.square = INFINITY};
    for (int64_t other = 0; other < clusters.count; other++) {
        const double square =
            gap_between(feature_at(clusters, other), feature_at(clusters, own), clusters.n_columns);
        if (square > 0 && square < found.square)
            found = (valley){feature_at(clusters, other), square, sqrt(square), 0};
    }
    return found;
}

static fc_status are_separate(fc_run *run, fc_cf_table entries, const int32_t *labels,
                              fc_cf_table clusters, bool *answer) {
    const int64_t d = entries.n_columns;
    valley *valleys;
    int64_t n_separate = 0;
    FC_NEW(run, valleys, clusters.count);
    for (int64_t own = 0; own < clusters.count; own++) {
        valleys[own] = valley_beside(clusters, own);
        FC_TRY(fc_check(run));
    }
    for (int64_t i = 0; i < entries.count; i++) {
        if (i % ENTRIES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
        if (labels[i] < 0 || !valleys[labels[i]].nearest)
            continue;
        valley *v = &valleys[labels[i]];
        const double *entry = feature_at(entries, i);
        const double to_own = gap_between(feature_at(clusters, labels[i]), entry, d);
        /* By the law of cosines. Rounding must not take it beyond the distance itself. */
        const double along =
            (to_own - gap_between(v->nearest, entry, d) + v->square) / (2 * v->length);
        v->scatter += entry[CF_WEIGHT] * FC_MIN(along * along, to_own);
    }
    for (int64_t own = 0; own < clusters.count; own++)
        n_separate +=
            valleys[own].length >
            VALLEY_DEVIATIONS * sqrt(valleys[own].scatter / feature_at(clusters, own)[CF_WEIGHT]);
    *answer = (double)n_separate > SEPARATE_SHARE * (double)clusters.count;
    fc_free(run, valleys);
    return FC_OK;
}

fc_status FC_SIMD(fc_cf_drops_scatter)(fc_run *run, fc_cf_table entries, const int32_t *labels,
                                       fc_cf_table clusters, bool *answer) {
    double *whole;
    FC_NEW_ZEROED(run, whole, cf_width(entries.n_columns));
    FC_TRY(FC_SIMD(fc_cf_sum_by)(run, clusters, NULL, whole));
    FC_TRY(lie_around_or_far(run, entries, labels, whole, answer));
    fc_free(run, whole);
    return *answer ? FC_OK : are_separate(run, entries, labels, clusters, answer);
}
