/* The k nearest sets. The set join needs a radius, so it widens for the queries that have too few
 * neighbours. Each radius is exact for those that it settles. */
#include "neighbors/k_nearest.h"

enum { PILOTS = 32, PILOT_RADII = 4, QUERIES_FOR_PILOTS = 1024 };

static int compare_radii(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* A radius far above a row's k-distance lists a crowd, so the k-distances of a few rows, found by a
 * scan, are tried as radii too. */
static fc_status pilot_radii(fc_run *run, fc_k_search search, double *radii) {
    int32_t pilots[PILOTS];
    double found[PILOTS];
    for (int i = 0; i < PILOTS; i++)
        pilots[i] = fc_row_at(search.queries, i * search.queries.count / PILOTS);
    search.queries = (fc_rows){search.queries.space, pilots, PILOTS};
    search.method = FC_SCAN;
    FC_TRY(fc_k_nearest_within(run, &search, FC_BELOW_ONE));
    for (int i = 0; i < PILOTS; i++)
        found[i] = *fc_kth_distance(search.ranked, pilots[i]);
    qsort(found, PILOTS, sizeof *found, compare_radii);
    for (int i = 0; i < PILOT_RADII; i++)
        radii[i] = FC_MIN(found[(2 * i + 1) * PILOTS / (2 * PILOT_RADII)], FC_BELOW_ONE);
    return FC_OK;
}

fc_status fc_k_nearest_sets(fc_run *run, fc_k_search search) {
    double radii[] = {[PILOT_RADII] = 0.2, 0.4, 0.5, 0.6, 0.67, 0.75, 0.8, 0.84, 0.88, 0.91, 0.95,
                      FC_BELOW_ONE};
    const size_t n_radii = sizeof radii / sizeof *radii;
    int32_t *open;
    FC_NEW(run, open, search.queries.count);
    if (search.queries.count >= QUERIES_FOR_PILOTS)
        FC_TRY(pilot_radii(run, search, radii));
    qsort(radii, n_radii, sizeof *radii, compare_radii);
    for (size_t round = 0; round < n_radii && search.queries.count; round++) {
        if (radii[round] == (round ? radii[round - 1] : 0))
            continue;
        /* A scan for a few queries costs less than another index. */
        const bool scans = search.method == FC_SCAN ||
                           (search.method == FC_ANY_METHOD && search.queries.count <= PILOTS);
        search.method = scans ? FC_SCAN : search.method;
        FC_TRY(fc_k_nearest_within(run, &search, scans ? FC_BELOW_ONE : radii[round]));
        int64_t n_open = 0;
        for (int64_t i = 0; i < search.queries.count; i++) {
            const int32_t row = fc_row_at(search.queries, i);
            if (*fc_kth_distance(search.ranked, row) > 1)
                open[n_open++] = row;
        }
        search.queries = (fc_rows){search.queries.space, open, n_open};
    }
    fc_free(run, open);
    return FC_OK;
}
