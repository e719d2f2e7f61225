/* One merge of CURE. The merged cluster chooses among its parts' scattered rows: the farthest from
 * the mean, then each time the farthest from those chosen. It costs O(c^2 d) for c representatives.
 * Ties go to the lowest row. */
#include "cure/by_table.h"
#include "simd/vec.h"

enum { CHOICES_PER_CHECK = 64 };
#define CHOSEN -1.0 /* in place of a gap */

/* A growing cluster asks for the same gaps at each merge. */
static double known_gap(const fc_cure_clusters *c, int32_t a, int32_t b) {
    const int64_t d = c->sites.n_columns;
    const int32_t low = FC_MIN(a, b), high = FC_MAX(a, b);
    fc_known_gap *known = &c->known[fc_mix((uint64_t)low << 32 | (uint64_t)high) % FC_KNOWN_GAPS];
    if (known->low != low || known->high != high)
        *known = (fc_known_gap){
            low, high,
            fc_squared_gap(c->sites.anchors + a * d, NULL, c->sites.anchors + b * d, NULL, d)};
    return known->square;
}

/* From a point to the candidates from `first` on, each summed in the order of fc_squared_gap. */
FC_INLINE vd narrow_gaps(const fc_cure_clusters *c, int64_t first, const double *anchor,
                         const double *offset, int64_t d) {
    const double *columns = c->columns + first * d;
    vd sum = vd_zero();
    for (int64_t column = 0; column < d; column++) {
        vd gap = vd_sub(vd_set(anchor[column]), vd_load(columns + column * VD_LANES));
        gap = offset ? vd_add(gap, vd_set(offset[column])) : gap;
        sum = vd_add(sum, vd_mul(gap, gap));
    }
    return sum;
}

/* The gaps start as the squared distances from the mean. */
FC_INLINE void measure_spreads(fc_cure_clusters *c, int32_t cluster, int64_t count, int64_t d) {
    const double *anchor = c->sites.anchors + cluster * d, *offset = c->means.offsets + cluster * d;
    for (int64_t i = 0; i < count; i++) {
        const double *row = c->sites.anchors + c->candidates[i] * d;
        if (d >= FC_CURE_WIDE)
            c->gaps[i] = fc_squared_gap(anchor, offset, row, NULL, d);
        else
            for (int64_t column = 0; column < d; column++)
                c->columns[(i - i % VD_LANES) * d + column * VD_LANES + i % VD_LANES] = row[column];
    }
    for (int64_t first = 0; d < FC_CURE_WIDE && first < count; first += VD_LANES)
        vd_store(c->gaps + first, narrow_gaps(c, first, anchor, offset, d));
    for (int64_t i = 0; c->table && i < count; i++)
        c->spreads[c->candidates[i]] = c->gaps[i];
}

FC_INLINE int64_t farthest(const fc_cure_clusters *c, int64_t count, vd widest) {
    const vd gap = vd_set(vd_greatest(widest));
    int64_t far = -1;
    for (int64_t start = 0; start < count; start += 32) {
        uint32_t lanes = 0;
        for (int64_t first = start; first < FC_MIN(start + 32, count); first += VD_LANES)
            lanes |= (uint32_t)vd_bits(vd_eq(vd_load(c->gaps + first), gap)) << (first - start);
        for (; lanes; lanes &= lanes - 1) {
            const int64_t i = start + fc_lowest_bit(lanes);
            if (far < 0 || c->sites.rows[c->candidates[i]] < c->sites.rows[c->candidates[far]])
                far = i;
        }
    }
    return far;
}

/* Marks `far` as CHOSEN, brings the others' gaps down to those from it, and returns the widest. The
 * first choice replaces the gaps from the mean. */
FC_INLINE vd choose_narrow(fc_cure_clusters *c, int64_t count, int64_t far, bool is_first,
                           int64_t d) {
    const double *row = c->sites.anchors + c->candidates[far] * d;
    double *gaps = c->gaps;
    vd widest = vd_zero();
    for (int64_t first = 0; first < count; first += VD_LANES) {
        const vd old = vd_load(gaps + first);
        vd gap = narrow_gaps(c, first, row, NULL, d);
        gap = is_first ? vd_select(vd_lt(old, vd_zero()), old, gap) : vd_min(gap, old);
        gap = vd_select(vd_eq(vd_iota(), vd_set((double)(far - first))), vd_set(CHOSEN), gap);
        vd_store(gaps + first, gap);
        widest = vd_max(widest, gap);
    }
    return widest;
}

FC_INLINE vd choose_wide(fc_cure_clusters *c, int64_t count, int64_t far, bool is_first) {
    double *gaps = c->gaps, widest = 0;
    gaps[far] = CHOSEN;
    for (int64_t i = 0; i < count; i++)
        if (gaps[i] != CHOSEN) {
            const double gap = known_gap(c, c->candidates[i], c->candidates[far]);
            gaps[i] = is_first ? gap : FC_MIN(gaps[i], gap);
            widest = FC_MAX(widest, gaps[i]);
        }
    return vd_set(widest);
}

/* Marks the n_representatives best scattered of `count` candidates as CHOSEN. */
FC_INLINE fc_status scatter(fc_run *run, fc_cure_clusters *c, int64_t count, int64_t d) {
    double *gaps = c->gaps;
    vd widest = vd_zero();
    for (int64_t first = 0; first < count; first += VD_LANES) {
        const vd_mask is_candidate = vd_lt(vd_iota(), vd_set((double)(count - first)));
        vd_store(gaps + first, vd_select(is_candidate, vd_load(gaps + first), vd_set(CHOSEN)));
        widest = vd_max(widest, vd_load(gaps + first));
    }
    for (int64_t n_chosen = 1;; n_chosen++) {
        const int64_t far = farthest(c, count, widest);
        if (n_chosen == c->shape.n_representatives) {
            gaps[far] = CHOSEN;
            return FC_OK;
        }
        widest = d < FC_CURE_WIDE ? choose_narrow(c, count, far, n_chosen == 1, d)
                                  : choose_wide(c, count, far, n_chosen == 1);
        if (n_chosen % CHOICES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
}

FC_INLINE void update_site(fc_cure_clusters *c, int32_t site, int64_t d) {
    if (c->table) {
        fc_cure_table_update(c, site, c->spreads[site]);
        return;
    }
    fc_cure_offset(c, site, c->sites.offsets + site * d, d);
    if (c->pairs.flat)
        FC_KERNEL(c->dots_isa, fc_flat_update)(&c->flat, site);
    else if (c->pairs.index)
        fc_site_index_update(&c->index, site);
}

FC_INLINE fc_status merge(fc_run *run, fc_cure_clusters *c, int32_t kept, int32_t joining,
                          int64_t d) {
    int32_t *candidates = c->candidates;
    int64_t count = 0;
    for (int32_t site = c->first_site[kept]; site >= 0; site = c->next_site[site])
        candidates[count++] = site;
    for (int32_t site = c->first_site[joining]; site >= 0; site = c->next_site[site])
        candidates[count++] = site;
    if (c->table)
        fc_cure_table_merge(run, c, kept, joining);
    fc_sites_average(&c->means, kept, joining);
    if (c->table || count > c->shape.n_representatives)
        measure_spreads(c, kept, count, d);
    if (count > c->shape.n_representatives) {
        FC_TRY(scatter(run, c, count, d));
        for (int64_t i = 0, n_chosen = 0; i < count; i++) { /* the chosen go to the front */
            const int32_t site = candidates[i];
            candidates[i] = candidates[n_chosen], candidates[n_chosen] = site;
            n_chosen += c->gaps[i] == CHOSEN;
        }
    }
    while (count > c->shape.n_representatives)
        fc_cure_remove_site(c, candidates[--count]);
    c->first_site[kept] = c->first_site[joining] = -1;
    while (count--) {
        const int32_t site = candidates[count];
        c->next_site[site] = c->first_site[kept];
        c->first_site[kept] = site;
        c->sites.owners[site] = kept;
        update_site(c, site, d);
    }
    return FC_OK;
}

fc_status FC_SIMD(fc_cure_merge)(fc_run *run, fc_cure_clusters *c, int32_t kept, int32_t joining) {
    const int64_t d = c->sites.n_columns;
    return d == 2 ? merge(run, c, kept, joining, 2) : merge(run, c, kept, joining, d);
}
