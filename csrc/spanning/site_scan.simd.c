/* From products of rounded sites to scores, and from scores to the nearest site. See site_scan.c.
 */
#include "spanning/site_scan.h"

#include <float.h>

#include "simd/vec.h"

enum { PIECE = 64, COLUMNS_PER_CHECK = 1 << 20 };

void FC_SIMD(fc_score_products)(const fc_site_scan *scan, int32_t site, const int32_t *others,
                                const float *products, int64_t count, double *scores) {
    const fc_rounding *roundings = scan->rounded.roundings, own = roundings[site];
    const int32_t *owners = scan->sites->owners, owner = owners[site];
    for (int64_t first = 0; first < count; first += PIECE) {
        const int width = (int)FC_MIN(PIECE, count - first);
        /* Gathered first, so that the bounds are worked out in vectors. */
        float squares[PIECE], lengths[PIECE], errors[PIECE], excesses[PIECE];
        for (int i = 0; i < width; i++) {
            const fc_rounding *other = &roundings[others[first + i]];
            squares[i] = other->square, lengths[i] = other->length;
            errors[i] = other->error, excesses[i] = other->excess;
        }
        for (int i = 0; i < width; i++) {
            const fc_rounding other = {
                .length = lengths[i], .error = errors[i], .excess = excesses[i]};
            const float square = own.square + squares[i] - 2 * products[first + i];
            const double length = fc_lower_bound(&own, &other, 0.5f * (square + fabsf(square)));
            scores[first + i] = length * length;
        }
    }
    for (int64_t i = 0; i < count; i++)
        if (owners[others[i]] == owner)
            scores[i] = INFINITY;
    for (int64_t i = 0; scan->ward && i < count; i++)
        scores[i] *= fc_scan_factor(scan, site, others[i]);
}

void FC_SIMD(fc_list_least)(const int32_t *sites, const double *scores, int64_t count,
                            fc_shortlist *list) {
    /* The least of each of a few strands make a first floor, under which few sites lie. */
    enum { STRANDS = 16, VECTORS = STRANDS / VD_LANES };
    vd least[VECTORS], floor = vd_zero();
    int64_t whole = count - count % STRANDS;
    for (int v = 0; v < VECTORS; v++)
        least[v] = vd_set(INFINITY);
    for (int64_t i = 0; i < whole; i += STRANDS)
        for (int v = 0; v < VECTORS; v++)
            least[v] = vd_min(least[v], vd_load(scores + i + v * VD_LANES));
    for (int v = 0; v < VECTORS; v++)
        floor = vd_max(floor, least[v]);
    list->floor = vd_greatest(floor);
    for (int64_t i = 0; i < whole; i += VD_LANES)
        for (unsigned lanes = vd_bits(vd_lt(vd_load(scores + i), vd_set(list->floor))); lanes;
             lanes &= lanes - 1)
            fc_offer_site(list, sites[i + fc_lowest_bit(lanes)], scores[i + fc_lowest_bit(lanes)]);
    for (int64_t i = whole; i < count; i++)
        fc_offer_site(list, sites[i], scores[i]);
}

static void consider(const fc_site_scan *scan, fc_site_query *query, int32_t site) {
    const fc_sites *sites = scan->sites;
    const fc_site_query other = fc_query_of_site(sites, site, 0);
    /* Offsets of 0 change no bit, and need not be read. */
    const double square = fc_squared_gap(
        query->anchor, scan->histories[query->site].moved ? query->offset : NULL, other.anchor,
        scan->histories[site].moved ? other.offset : NULL, sites->n_columns);
    fc_offer_cost(sites, query, site, square * fc_scan_factor(scan, query->site, site));
}

fc_status FC_SIMD(fc_settle_query)(fc_run *run, const fc_site_scan *scan, fc_site_query *query,
                                   const int32_t *others, const double *scores, int64_t count) {
    int64_t best = -1, n_columns = 0;
    double least = FC_MIN(fc_scan_reach(scan, query->cost), DBL_MAX);
    for (int64_t i = 0; i < count; i++)
        if (scores[i] <= least)
            least = scores[best = i];
    if (best < 0)
        return FC_OK;
    consider(scan, query, others[best]);
    double reach = FC_MIN(fc_scan_reach(scan, query->cost), DBL_MAX);
    for (int64_t i = 0; i < count; i++) {
        if (scores[i] > reach || i == best)
            continue;
        consider(scan, query, others[i]);
        reach = FC_MIN(fc_scan_reach(scan, query->cost), DBL_MAX);
        if ((n_columns += scan->sites->n_columns) > COLUMNS_PER_CHECK) {
            FC_TRY(fc_check(run));
            n_columns = 0;
        }
    }
    return FC_OK;
}
