/* Nearest sites by scans of rounded rows, which only filter: what is left is measured in float64.
 *
 * A scan takes O(n d), and leaves a shortlist. Until that runs out, the site's next search needs
 * only the list and the sites that have moved since. If it has itself moved, the floor is lowered
 * by as much, and a merged centre inherits the lists of its parts, so merges seldom scan. Ties go
 * to the lowest row.
 */
#include "spanning/site_scan.h"

#include <string.h>

#include "neighbors/plan.h"

enum { LEAST_SITES = 200, PROBES = 16, WORDS_PER_TASK = 1 << 15, LEAST_BATCH = 8 };
/* A tree is taken to visit the sites within thrice the nearest distance. */
#define VISITED_SQUARES 9

typedef struct {
    const fc_run *run;
    const fc_site_scan *scan;
    const int32_t *sites;
    int32_t query;
    int outer_worker;
} scan_job;

static fc_status score_range(void *context, int64_t begin, int64_t end, int worker) {
    const scan_job *job = context;
    const fc_site_scan *scan = job->scan;
    const fc_scan_scratch *out = &scan->scratch[job->outer_worker];
    FC_KERNEL(job->run->dots_isa, fc_project)(
        &scan->rounded, job->sites + begin, end - begin, &scan->rounded, job->query,
        scan->scratch[job->outer_worker + worker].words, out->products + begin);
    FC_KERNEL(job->run->isa, fc_score_products)(scan, job->query, job->sites + begin,
                                                out->products + begin, end - begin,
                                                out->scores + begin);
    return FC_OK;
}

fc_status fc_score_sites(fc_run *run, const fc_site_scan *scan, int32_t site, const int32_t *others,
                         int64_t count, int worker) {
    return fc_parallel_for(run, count, fc_ceil_div(WORDS_PER_TASK, scan->rounded.n_words + 32),
                           score_range, &(scan_job){run, scan, others, site, worker});
}

static fc_status find_visited_share(fc_run *run, const fc_site_scan *scan, int64_t cluster_sites,
                                    double *share) {
    /* Not the very nearest, which may be near copies that soon merge. */
    const int64_t rank = FC_MIN(2 * cluster_sites + 1, FC_SHORTLIST - 1);
    const int64_t n = scan->n_live;
    const double *scores = scan->scratch->scores;
    *share = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        FC_TRY(fc_score_sites(run, scan, (int32_t)(fc_mix(probe) % n), scan->live, n, 0));
        fc_shortlist list = {.floor = INFINITY};
        for (int32_t i = 0; i < n; i++)
            fc_offer_site(&list, i, scores[i]);
        const double near = list.count > rank ? list.scores[rank] : INFINITY;
        int64_t count = 0;
        for (int64_t i = 0; i < n; i++)
            count += scores[i] <= VISITED_SQUARES * near;
        *share += (double)count / (double)(PROBES * n);
    }
    return FC_OK;
}

/* Whether the rounding often leaves more sites in doubt than a shortlist holds. */
static fc_status is_too_rough(fc_run *run, const fc_site_scan *scan, bool *rough) {
    const int64_t n = scan->n_live, d = scan->sites->n_columns;
    const double *scores = scan->scratch->scores, *anchors = scan->sites->anchors;
    int n_crowded = 0;
    for (int probe = 0; probe < 2 * PROBES; probe++) {
        const int32_t site = (int32_t)(fc_mix(probe) % n);
        FC_TRY(fc_score_sites(run, scan, site, scan->live, n, 0));
        fc_shortlist list = {.floor = INFINITY};
        FC_KERNEL(run->isa, fc_list_least)(scan->live, scores, n, &list);
        double least = INFINITY;
        for (int i = 0; i < list.count && list.scores[i] < least; i++) {
            const int32_t other = list.sites[i];
            const double square =
                fc_squared_gap(anchors + site * d, NULL, anchors + other * d, NULL, d);
            least = FC_MIN(least, fc_scan_reach(scan, square * fc_scan_factor(scan, site, other)));
        }
        n_crowded += least >= list.floor;
    }
    *rough = n_crowded >= PROBES / 4;
    return FC_OK;
}

/* Both sides are nanoseconds for each pair of sites, as measured with AVX2. Ward's searches come
 * in batches, and the others' one at a time. */
static bool beats_tree(bool ward, double n_columns, double visited_share) {
    return ward ? 0.45 + 0.02 * n_columns < 0.17 * visited_share * n_columns
                : 3.5 + 0.012 * n_columns < 0.13 * visited_share * n_columns;
}

static fc_status allocate(fc_run *run, fc_site_scan *scan) {
    const int64_t n = scan->sites->count, d = scan->sites->n_columns;
    FC_NEW(run, scan->live, n);
    FC_NEW(run, scan->histories, n);
    FC_NEW_ZEROED(run, scan->zeros, d);
    FC_NEW(run, scan->scratch, scan->n_workers = fc_workers(run));
    for (fc_scan_scratch *s = scan->scratch; s < scan->scratch + scan->n_workers; s++) {
        FC_NEW(run, s->sites, n + 2 * FC_SHORTLIST);
        FC_NEW(run, s->products, n + FC_SHORTLIST);
        FC_NEW(run, s->scores, n + FC_SHORTLIST);
        FC_NEW(run, s->words, fc_panel_words(&scan->rounded));
        FC_NEW_ZEROED(run, s->rounding, fc_rounding_scratch(d));
        FC_NEW(run, s->position, d);
        FC_NEW(run, s->pairs, FC_PAIRS_HELD);
    }
    for (int32_t site = 0; site < n; site++) {
        scan->live[site] = site;
        scan->histories[site] = (fc_site_history){0, -1, -1, -1};
    }
    return FC_OK;
}

fc_status fc_site_scan_open(fc_run *run, const fc_sites *sites, bool ward, int64_t cluster_sites,
                            fc_site_scan **opened) {
    const int64_t n = sites->count;
    const fc_space anchors =
        fc_euclidean_space((fc_points){sites->anchors, n, sites->n_columns, false});
    const fc_search_shape shape = {fc_all_rows(&anchors), fc_all_rows(&anchors), 2, INFINITY,
                                   .merges = true};
    fc_method method = FC_ANY_METHOD;
    fc_frame frame = {0};
    fc_site_scan *scan;
    *opened = NULL;
    if (n >= LEAST_SITES && beats_tree(ward, (double)sites->n_columns, 1))
        FC_TRY(fc_probe(run, &shape, &method, &frame));
    if (!frame.origin)
        return FC_OK;
    FC_NEW(run, scan, 1);
    *scan = (fc_site_scan){sites, ward, anchors, .n_live = n, .newest = -1};
    FC_TRY(fc_round_rows(run, &frame, fc_all_rows(&scan->anchors), &scan->rounded));
    FC_TRY(allocate(run, scan));
    double share;
    FC_TRY(find_visited_share(run, scan, cluster_sites, &share));
    if (!beats_tree(ward, (double)sites->n_columns, share)) {
        fc_site_scan_close(run, scan);
        return FC_OK;
    }
    bool rough = false;
    if (frame.in_bytes)
        FC_TRY(is_too_rough(run, scan, &rough));
    if (rough) {
        frame.in_bytes = false;
        fc_rounded_free(run, &scan->rounded);
        FC_TRY(fc_round_rows(run, &frame, fc_all_rows(&scan->anchors), &scan->rounded));
        for (fc_scan_scratch *s = scan->scratch; s < scan->scratch + scan->n_workers; s++) {
            fc_free(run, s->words);
            FC_NEW(run, s->words, fc_panel_words(&scan->rounded));
        }
    }
    FC_NEW(run, scan->shortlists, n);
    for (int64_t site = 0; site < n; site++)
        scan->shortlists[site].made = -1;
    if (cluster_sites > 1)
        FC_NEW_ZEROED(run, scan->snapshots, n * sites->n_columns);
    *opened = scan;
    return FC_OK;
}

void fc_site_scan_close(fc_run *run, fc_site_scan *scan) {
    for (fc_scan_scratch *s = scan->scratch; s < scan->scratch + scan->n_workers; s++)
        FC_FREE_ALL(run, s->sites, s->products, s->scores, s->words, s->rounding, s->position,
                    s->pairs);
    fc_free(run, scan->rounded.frame.origin);
    fc_rounded_free(run, &scan->rounded);
    fc_free(run, scan->snapshots);
    FC_FREE_ALL(run, scan->live, scan->histories, scan->zeros, scan->scratch, scan->shortlists,
                scan);
}

static void unlink_site(fc_site_scan *scan, int32_t site) {
    const fc_site_history h = scan->histories[site];
    if (!h.moved)
        return;
    *(h.newer < 0 ? &scan->newest : &scan->histories[h.newer].older) = h.older;
    if (h.older >= 0)
        scan->histories[h.older].newer = h.newer;
}

void fc_site_scan_update(fc_site_scan *scan, int32_t site) {
    unlink_site(scan, site);
    scan->histories[site] = (fc_site_history){++scan->clock, -1, scan->newest, -1};
    if (scan->newest >= 0)
        scan->histories[scan->newest].newer = site;
    scan->newest = site;
}

void fc_site_scan_remove(fc_site_scan *scan, int32_t site) {
    int64_t place = 0;
    for (int64_t count = scan->n_live--; count > 1; count -= count / 2)
        place += scan->live[place + count / 2] <= site ? count / 2 : 0;
    memmove(scan->live + place, scan->live + place + 1, (scan->n_live - place) * sizeof site);
    unlink_site(scan, site);
}

static int64_t list_moved(const fc_site_scan *scan, int64_t since, int64_t most, int32_t *out) {
    int64_t count = 0;
    for (int32_t site = scan->newest;
         site >= 0 && count < most && scan->histories[site].moved > since;
         site = scan->histories[site].older)
        out[count++] = site;
    return count;
}

static fc_status round_sites(void *context, int64_t begin, int64_t end, int worker) {
    const scan_job *job = context;
    const fc_site_scan *scan = job->scan;
    const fc_scan_scratch *scratch = &scan->scratch[worker];
    const int64_t d = scan->sites->n_columns;
    const double *origin = scan->rounded.frame.origin;
    fc_space position = scan->anchors;
    position.points = (fc_points){scratch->position, position.n_rows = 1, d, false};
    fc_rounded one = scan->rounded;
    one.frame.origin = scan->zeros, one.rows = fc_all_rows(&position);
    for (const int32_t *site = job->sites + begin; site < job->sites + end; site++) {
        const fc_site_query at = fc_query_of_site(scan->sites, *site, 0);
        for (int64_t c = 0; c < d; c++)
            scratch->position[c] = (at.anchor[c] - origin[c]) + at.offset[c];
        one.words = scan->rounded.words + *site * one.stride;
        one.roundings = scan->rounded.roundings + *site;
        FC_KERNEL(job->run->dots_isa, fc_round_range)(&one, 0, 1, scratch->rounding);
        /* The rounding allows for float64's errors, unless a far anchor's offset cancels it. */
        const double offset = fc_squared_gap(at.offset, NULL, scan->zeros, NULL, d);
        if (sqrt(offset) * one.frame.scale > 0x1p16 * (1 + one.roundings->length))
            one.roundings->error = INFINITY;
    }
    return FC_OK;
}

fc_status fc_site_scan_prepare(fc_run *run, fc_site_scan *scan, const int32_t *sites,
                               int64_t count) {
    scan_job job = {run, scan, .sites = scan->scratch->sites};
    const int64_t n_moved = list_moved(scan, scan->rounded_at, scan->n_live, scan->scratch->sites);
    scan->rounded_at = scan->clock;
    FC_TRY(fc_parallel_for(run, n_moved, fc_ceil_div(1 << 13, scan->sites->n_columns), round_sites,
                           &job));
    return count < LEAST_BATCH ? FC_OK : fc_make_shortlists(run, scan, sites, count);
}

void fc_start_shortlist(const fc_site_scan *scan, int32_t site) {
    fc_shortlist *list = &scan->shortlists[site];
    const int64_t d = scan->sites->n_columns;
    list->floor = INFINITY, list->count = 0, list->made = scan->clock;
    if (scan->snapshots && scan->histories[site].moved)
        memcpy(scan->snapshots + site * d, scan->sites->offsets + site * d, d * sizeof(double));
}

/* The floor after a move of this length in the frame, and float64's rounding of the new place. */
static double floor_after(const fc_site_scan *scan, int32_t site, double floor, double move) {
    const fc_rounding *now = &scan->rounded.roundings[site];
    const double left = sqrt(floor) - move - 0x1p-30 * (1 + now->length);
    return left > 0 && now->error < INFINITY ? left * left : 0;
}

/* What the shortlist's floor is still worth, now that its site may have moved. */
static double floor_now(const fc_site_scan *scan, int32_t site) {
    const fc_shortlist *list = &scan->shortlists[site];
    const int64_t d = scan->sites->n_columns;
    if (scan->histories[site].moved <= list->made)
        return list->floor;
    if (list->made < 0 || !scan->snapshots)
        return 0;
    const double square =
        fc_squared_gap(scan->sites->offsets + site * d, NULL, scan->snapshots + site * d, NULL, d);
    return floor_after(scan, site, list->floor, sqrt(fc_scan_reach(scan, square)));
}

static bool is_among(int32_t site, const int32_t *sites, int64_t count) {
    bool found = false;
    for (int64_t i = 0; i < count; i++)
        found |= sites[i] == site;
    return found;
}

/* Appends the list's live sites that have not moved since then. */
static int64_t add_listed(const fc_site_scan *scan, const fc_shortlist *list, int64_t since,
                          int32_t *sites, int64_t count) {
    for (int i = 0; i < list->count; i++)
        if (scan->sites->owners[list->sites[i]] >= 0 &&
            scan->histories[list->sites[i]].moved <= since)
            sites[count++] = list->sites[i];
    return count;
}

/* By Stewart's theorem, a site that is on neither list is beyond a blend of the two floors. */
fc_status fc_site_scan_merge(fc_run *run, fc_site_scan *scan, int32_t kept, int32_t joining,
                             double share, double square) {
    scan->histories[joining].heir = kept;
    if (scan->ward) {
        fc_site_scan_update(scan, kept);
        return FC_OK;
    }
    fc_shortlist *list = &scan->shortlists[kept];
    const fc_shortlist *other = &scan->shortlists[joining];
    const double blend =
        (1 - share) * (floor_now(scan, kept) - share * fc_scan_reach(scan, square)) +
        share * floor_now(scan, joining);
    const int64_t since = FC_MIN(list->made, other->made), too_many = scan->n_live / 2;
    fc_site_scan_update(scan, kept);
    FC_TRY(fc_site_scan_prepare(run, scan, NULL, 0));
    int32_t *sites = scan->scratch->sites;
    const int64_t n_moved = list_moved(scan, since, too_many, sites);
    if (since < 0 || !(blend > 0) || n_moved == too_many)
        return FC_OK;
    const int64_t own_end = add_listed(scan, list, since, sites, n_moved);
    int64_t count = own_end;
    for (int64_t i = own_end, end = add_listed(scan, other, since, sites, own_end); i < end; i++) {
        sites[count] = sites[i];
        count += !is_among(sites[i], sites + n_moved, own_end - n_moved);
    }
    FC_TRY(fc_score_sites(run, scan, kept, sites, count, 0));
    fc_start_shortlist(scan, kept);
    list->floor = floor_after(scan, kept, blend, 0);
    for (int64_t i = 0; i < count; i++)
        fc_offer_site(list, sites[i], scan->scratch->scores[i]);
    return FC_OK;
}

/* A Ward merge is no nearer than both its parts, so only the heirs of listed sites can be under the
 * floor. */
static int64_t list_heirs(const fc_site_scan *scan, const fc_shortlist *list, int32_t *sites) {
    int64_t count = 0;
    for (int i = 0; i < list->count; i++) {
        int32_t site = list->sites[i];
        while (scan->sites->owners[site] < 0)
            site = scan->histories[site].heir;
        sites[count] = site;
        count += !is_among(site, sites, count);
    }
    return count;
}

fc_status fc_site_scan_recall(fc_run *run, const fc_site_scan *scan, fc_site_query *query,
                              int worker, bool *is_settled) {
    const fc_scan_scratch *scratch = &scan->scratch[worker];
    const fc_shortlist *list = &scan->shortlists[query->site];
    const double floor = floor_now(scan, query->site);
    const int64_t too_many = scan->n_live / 6;
    *is_settled = false;
    if (!(floor > 0))
        return FC_OK;
    int64_t count;
    if (scan->ward)
        count = list_heirs(scan, list, scratch->sites);
    else if ((count = list_moved(scan, list->made, too_many, scratch->sites)) < too_many)
        count = add_listed(scan, list, list->made, scratch->sites, count);
    else
        return FC_OK;
    FC_TRY(fc_score_sites(run, scan, query->site, scratch->sites, count, worker));
    FC_TRY(FC_KERNEL(run->isa, fc_settle_query)(run, scan, query, scratch->sites, scratch->scores,
                                                count));
    *is_settled = fc_scan_reach(scan, query->cost) < floor;
    return FC_OK;
}

fc_status fc_site_scan_search(fc_run *run, const fc_site_scan *scan, fc_site_query *query,
                              int worker) {
    const fc_scan_scratch *scratch = &scan->scratch[worker];
    const int32_t site = query->site;
    fc_shortlist *list = &scan->shortlists[site];
    bool is_settled;
    FC_TRY(fc_site_scan_recall(run, scan, query, worker, &is_settled));
    if (is_settled)
        return FC_OK;
    FC_TRY(fc_score_sites(run, scan, site, scan->live, scan->n_live, worker));
    fc_start_shortlist(scan, site);
    FC_KERNEL(run->isa, fc_list_least)(scan->live, scratch->scores, scan->n_live, list);
    FC_TRY(FC_KERNEL(run->isa, fc_settle_query)(run, scan, query, list->sites, list->scores,
                                                list->count));
    if (fc_scan_reach(scan, query->cost) < list->floor)
        return FC_OK;
    return FC_KERNEL(run->isa, fc_settle_query)(run, scan, query, scan->live, scratch->scores,
                                                scan->n_live);
}
