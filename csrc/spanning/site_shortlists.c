/* Shortlists for many sites at once, by the filtered join.
 *
 * The join filters by distance, and Ward's cost is that times a factor which rises with both
 * weights. So the sites are met in the order of their weights, and each query's reach is set anew
 * for each strip, from its lightest site. */
#include "base/sort.h"
#include "neighbors/plan.h"
#include "spanning/site_scan.h"

enum { STRIP = 128, MOST_QUERIES = 256 };
#define WARD_LEEWAY 1.12

typedef struct {
    fc_run *run;
    const fc_site_scan *scan;
    const int32_t *queries;
    int32_t *rows; /* by rising weight */
    float *reach;  /* by site */
} listing;

/* The reach of a query among sites at least as heavy as `lightest`. */
static void set_reach(const listing *job, int32_t site, int32_t lightest) {
    const double factor = fc_scan_factor(job->scan, site, lightest);
    const double length = sqrt(job->scan->shortlists[site].floor / factor) * (1 + 0x1p-19);
    job->reach[site] = length < 1e38 ? (float)length : INFINITY;
}

FC_INLINE void offer(const listing *job, int32_t site, int32_t other, double score, double most,
                     int32_t lightest) {
    fc_shortlist *list = &job->scan->shortlists[site];
    if (!(score < list->floor))
        return;
    fc_offer_site(list, other, score);
    list->floor = FC_MIN(list->floor, most);
    set_reach(job, site, lightest);
}

typedef struct {
    const listing *job;
    int32_t lightest;
    bool both_ways;
} meeting;

static fc_status take_pairs(void *context, fc_pair *pairs, int64_t count, int worker) {
    (void)worker;
    const meeting m = *(meeting *)context;
    const fc_site_scan *scan = m.job->scan;
    for (const fc_pair *p = pairs; p < pairs + count; p++) {
        if (p->a == p->b)
            continue;
        const fc_rounding *a = &scan->rounded.roundings[p->a], *b = &scan->rounded.roundings[p->b];
        const double factor = fc_scan_factor(scan, p->a, p->b);
        const double least = fc_lower_bound(a, b, p->square);
        /* Ward's costs soon outgrow a list, so far sites would only weaken the filter. */
        const double most =
            scan->ward ? fc_upper_bound(a, b, p->square, 1) * WARD_LEEWAY : INFINITY;
        offer(m.job, p->a, p->b, least * least * factor, most * most * factor, m.lightest);
        if (m.both_ways)
            offer(m.job, p->b, p->a, least * least * factor, most * most * factor, m.lightest);
    }
    return FC_OK;
}

static fc_status meet_strips(void *context, int64_t begin, int64_t end, int worker) {
    const listing *job = context;
    const fc_site_scan *scan = job->scan;
    const fc_side queries = {&scan->rounded, .reach = job->reach},
                  rows = {.rounded = &scan->rounded};
    meeting m = {.job = job};
    const fc_tiler tiler = {.queries = &queries,
                            .rows = &rows,
                            .handler = &(fc_handler){&m, take_pairs, NULL},
                            .worker = worker,
                            .panel = scan->scratch[worker].words,
                            .pairs = scan->scratch[worker].pairs};
    for (int64_t i = begin; i < end; i++)
        fc_start_shortlist(scan, job->queries[i]);
    for (int64_t first = 0; first < scan->n_live; first += STRIP) {
        m.lightest = job->rows[first];
        for (int64_t i = begin; i < end; i++)
            set_reach(job, job->queries[i], m.lightest);
        FC_TRY(FC_KERNEL(job->run->dots_isa, fc_join_tile)(&tiler, job->queries + begin,
                                                           end - begin, job->rows + first,
                                                           FC_MIN(STRIP, scan->n_live - first)));
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static fc_status start_lists(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const listing *job = context;
    for (int32_t site = (int32_t)begin; site < end; site++) {
        fc_start_shortlist(job->scan, site);
        job->reach[site] = INFINITY;
    }
    return FC_OK;
}

/* At the start every site asks, and each pair need be met only once. */
static fc_status join_all(fc_run *run, listing *job) {
    const fc_rounded *rounded = &job->scan->rounded;
    fc_strips strips;
    FC_TRY(fc_parallel_for(run, rounded->rows.count, 64, start_lists, job));
    FC_TRY(fc_strips_by_cells(run, rounded, &strips));
    FC_TRY(fc_join(run, NULL, &(fc_side){rounded, &strips, .reach = job->reach}, NULL,
                   &(fc_handler){&(meeting){job, job->rows[0], true}, take_pairs, NULL}));
    fc_strips_free(run, &strips);
    return FC_OK;
}

fc_status fc_make_shortlists(fc_run *run, const fc_site_scan *scan, const int32_t *sites,
                             int64_t count) {
    const int64_t n = scan->n_live;
    listing job = {run, scan, .queries = sites};
    uint64_t *keys;
    FC_NEW(run, job.reach, scan->sites->count);
    FC_NEW(run, job.rows, n);
    FC_NEW(run, keys, n);
    for (int64_t i = 0; i < n; i++) {
        job.rows[i] = scan->live[i];
        keys[i] = scan->ward ? fc_key_of_double(scan->sites->weights[job.rows[i]]) : 0;
    }
    FC_TRY(fc_sort_by_key(run, keys, job.rows, n));
    const bool weighs_alike = keys[0] == keys[n - n / 8 - 1];
    const int64_t n_tasks = fc_round_up(fc_ceil_div(count, MOST_QUERIES), fc_workers(run));
    if (count == scan->sites->count && weighs_alike)
        FC_TRY(join_all(run, &job));
    else
        FC_TRY(fc_parallel_for(run, count, fc_round_up(fc_ceil_div(count, n_tasks), 8), meet_strips,
                               &job));
    FC_FREE_ALL(run, job.reach, job.rows, keys);
    return FC_OK;
}
