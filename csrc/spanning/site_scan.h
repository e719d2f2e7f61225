/* What the site index does where boxes would prune little: scans of the sites' rounded positions.
 * It gives the answers of the tree, bit for bit. */
#ifndef FC_SITE_SCAN_H
#define FC_SITE_SCAN_H

#include "neighbors/join_tile.h"
#include "spanning/sites.h"

enum { FC_SHORTLIST = 24 };

/* A score is a lower bound on a cost, in the frame. When the list was made, every other site of
 * another owner cost at least `floor`. */
typedef struct {
    double floor, scores[FC_SHORTLIST]; /* rising */
    int32_t sites[FC_SHORTLIST], count;
    int64_t made; /* by the clock, or -1 */
} fc_shortlist;

typedef struct {
    int64_t moved;        /* by the clock, or 0 */
    int32_t heir;         /* of a removed centre: the one that it merged into */
    int32_t older, newer; /* among the live sites that have moved, or -1 */
} fc_site_history;

typedef struct {
    int32_t *sites, *words;
    float *products, *rounding;
    double *scores, *position;
    fc_pair *pairs;
} fc_scan_scratch;

typedef struct {
    const fc_sites *sites;
    bool ward;
    fc_space anchors;
    double *zeros;
    fc_rounded rounded; /* by site */
    double *snapshots;  /* NULL, or each site's offset when it last made a shortlist */
    int64_t clock, rounded_at, n_live;
    int32_t *live; /* rising, so that a scan runs through memory in order */
    int32_t newest;
    fc_site_history *histories;
    fc_shortlist *shortlists;
    fc_scan_scratch *scratch; /* by worker */
    int n_workers;
} fc_site_scan;

/* *scan stays NULL if a probe finds that a tree would do better. The sites have no offsets yet. */
fc_status fc_site_scan_open(fc_run *run, const fc_sites *sites, bool ward, int64_t cluster_sites,
                            fc_site_scan **scan);
void fc_site_scan_close(fc_run *run, fc_site_scan *scan);

void fc_site_scan_update(fc_site_scan *scan, int32_t site);
void fc_site_scan_remove(fc_site_scan *scan, int32_t site);

/* The update of a centre that has moved this share of the way to `joining`, now removed, from the
 * squared distance `square`. For Ward, they must have been mutual neighbours. */
fc_status fc_site_scan_merge(fc_run *run, fc_site_scan *scan, int32_t kept, int32_t joining,
                             double share, double square);

/* Takes in the updates, as it must before any search, and makes shortlists for these sites
 * together, which is quicker than in their own searches. Each must be its own owner. */
fc_status fc_site_scan_prepare(fc_run *run, fc_site_scan *scan, const int32_t *sites,
                               int64_t count);

/* Answers from the site's shortlist alone, if that is enough. `worker` is as below. */
fc_status fc_site_scan_recall(fc_run *run, const fc_site_scan *scan, fc_site_query *query,
                              int worker, bool *is_settled);

/* The query is of a site. Outside a task, `worker` is 0 and the scan is parallel. */
fc_status fc_site_scan_search(fc_run *run, const fc_site_scan *scan, fc_site_query *query,
                              int worker);

/* The rest is shared among its own files. */

fc_status fc_make_shortlists(fc_run *run, const fc_site_scan *scan, const int32_t *sites,
                             int64_t count);
void fc_start_shortlist(const fc_site_scan *scan, int32_t site);
/* Scores `site` against others, into the worker's scratch. */
fc_status fc_score_sites(fc_run *run, const fc_site_scan *scan, int32_t site, const int32_t *others,
                         int64_t count, int worker);

FC_INLINE double fc_scan_factor(const fc_site_scan *scan, int32_t a, int32_t b) {
    return scan->ward ? fc_ward_factor(scan->sites->weights[a], scan->sites->weights[b]) : 1;
}

FC_INLINE void fc_offer_site(fc_shortlist *list, int32_t site, double score) {
    if (!(score < list->floor))
        return;
    if (list->count == FC_SHORTLIST) {
        list->floor = FC_MIN(list->floor, FC_MAX(score, list->scores[FC_SHORTLIST - 1]));
        if (score >= list->floor)
            return;
        list->count--;
    }
    int at = list->count++;
    for (; at > 0 && list->scores[at - 1] > score; at--)
        list->scores[at] = list->scores[at - 1], list->sites[at] = list->sites[at - 1];
    list->scores[at] = score, list->sites[at] = site;
}

FC_DECLARE_KERNEL(void, fc_score_products,
                  (const fc_site_scan *scan, int32_t site, const int32_t *others,
                   const float *products, int64_t count, double *scores));
/* Fills an empty shortlist. */
FC_DECLARE_KERNEL(void, fc_list_least,
                  (const int32_t *sites, const double *scores, int64_t count, fc_shortlist *list));
/* Measures those of the others whose scores don't rule them out. */
FC_DECLARE_KERNEL(fc_status, fc_settle_query,
                  (fc_run * run, const fc_site_scan *scan, fc_site_query *query,
                   const int32_t *others, const double *scores, int64_t count));

/* A cost in the frame, and a little over. */
FC_INLINE double fc_scan_reach(const fc_site_scan *scan, double cost) {
    const double scale = scan->rounded.frame.scale;
    return (cost + 1e-300) * scale * scale * (1 + 0x1p-17);
}

#endif
