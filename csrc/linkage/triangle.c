/* Complete, average and weighted linkage by rounds of mutual nearest neighbours (Bruynooghe, 1977).
 *
 * None of them ever brings clusters closer, so all mutual pairs can merge at once and be sorted
 * afterwards. A round streams through the rows in parallel: it joins rows and columns, closes up
 * the gaps in place and finds the next neighbours, so the matrix shrinks and is hardly ever read by
 * column. Where there are too few mutual pairs to pay for that, a nearest-neighbour chain takes
 * over for a while. Both cost O(n^2) in all. Ties go to the cluster with the lowest row, or,
 * where that leaves few pairs, to the lowest that is still free. */
#include "linkage/triangle.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/sort.h"

enum { CLUSTERS_PER_PAIR = 32, CLUSTERS_PER_UNTIED_PAIR = 16 };
enum { CELLS_PER_TASK = 1 << 20, COLUMN_BAND = 64, AHEAD = 24 };

typedef struct {
    int32_t first, second; /* first < second, and the merged cluster takes the first's place */
    int32_t heavy, light;  /* the same two */
    double share;
} pair;

/* Clusters are numbered from 0 in the order of their lowest rows, anew after each round. */
typedef struct {
    fc_run *run;
    fc_edges *merges;
    const fc_groups *groups;
    fc_gauge gauge;

    int64_t count;
    double *values;
    int64_t *starts; /* clusters i < j are values[starts[i] + j] apart */
    int32_t *rows;
    double *weights, *heights, *outside;
    double *least, *nearest; /* by worker, then cluster; gathered into worker 0 */

    int32_t *merged_into; /* itself for a cluster that survives the round */
    int32_t *survivors;   /* rising */
    int64_t n_survivors;
    pair *pairs; /* by rising `first` */
    int64_t n_pairs;
    int32_t *pairs_before; /* by cluster: how many pairs have a lower `first` */

    double *limits; /* by cluster: a rival of its merge is at most this far. Only with a doubt */
    atomic_bool has_close_call;
} triangle;

FC_INLINE double *cell(const triangle *t, int32_t i, int32_t j) {
    return t->values + (t->starts[FC_MIN(i, j)] + FC_MAX(i, j));
}

static void offer_row(const triangle *t, int64_t start, int64_t i, int64_t end, int worker) {
    int64_t at = worker * t->groups->count;
    FC_KERNEL(t->run->isa, fc_offer_row)(t->values + start, i, end, t->least + at, t->nearest + at);
}

static fc_status find_neighbors(triangle *t, int64_t count, int64_t grain, fc_task task) {
    int64_t n = t->groups->count;
    for (int worker = 0; worker < fc_workers(t->run); worker++)
        for (int64_t at = worker * n; at < worker * n + count; at++)
            t->least[at] = INFINITY, t->nearest[at] = 0;
    FC_TRY(fc_parallel_for(t->run, count, grain, task, t));
    for (int worker = 1; worker < fc_workers(t->run); worker++)
        for (int64_t i = 0, at = worker * n; i < count; i++, at++)
            if (t->least[at] < t->least[i] ||
                (t->least[at] == t->least[i] && t->nearest[at] < t->nearest[i]))
                t->least[i] = t->least[at], t->nearest[i] = t->nearest[at];
    return FC_OK;
}

static fc_status fill_rows(void *context, int64_t begin, int64_t end, int worker) {
    const triangle *t = context;
    FC_TRY(fc_measure_groups(t->run, t->groups, &t->gauge, begin, end, t->values, t->starts));
    for (int64_t i = begin; i < end; i++)
        offer_row(t, t->starts[i], i, t->count, worker);
    return fc_advance(t->run, (end - begin) * (2 * t->count - begin - end - 1) / 2);
}

static pair record_merge(triangle *t, int32_t first, int32_t second) {
    /* Rounding must not sort a merge before those that it builds on. */
    double below = FC_MAX(t->heights[first], t->heights[second]);
    t->heights[first] = FC_MAX(*cell(t, first, second), below);
    fc_edges_add(t->merges, t->rows[first], t->rows[second], t->heights[first]);
    double total = t->weights[first] + t->weights[second];
    int32_t light = t->weights[second] <= t->weights[first] ? second : first;
    double share = fc_share(t->groups->method, t->weights[light], total);
    t->weights[first] = total;
    t->merged_into[second] = first;
    pair p = {first, second, light == second ? first : second, light, share};
    t->outside[first] = fc_join_distances(t->outside[p.heavy], t->outside[p.light], share);
    return p;
}

/* Joins the part of a pair's rows that lies between the two, where the second has only a column.
 * A pair writes only what concerns clusters that end up after it, which no other pair reads. */
static fc_status join_between(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const triangle t = *(triangle *)context;
    pair pairs[COLUMN_BAND]; /* those whose second is in this band, by rising first */
    int count = 0;
    for (int64_t second = begin; second < end; second++) {
        if (t.merged_into[second] == second)
            continue;
        int at = count++;
        for (; at > 0 && pairs[at - 1].first > t.merged_into[second]; at--)
            pairs[at] = pairs[at - 1];
        pairs[at] = t.pairs[t.pairs_before[t.merged_into[second]]];
    }
    for (int64_t k = count ? pairs[0].first + 1 : end; k < end; k++) {
        const double *row = t.values + t.starts[k];
        const double *later = t.values + t.starts[FC_MIN(k + AHEAD / 2, end - 1)];
        for (const pair *p = pairs; p < pairs + count && p->first < t.merged_into[k]; p++) {
            if (k >= p->second)
                continue;
            FC_PREFETCH(later + p->second);
            double *joined = t.values + (t.starts[p->first] + k),
                   parts[2] = {*joined, row[p->second]};
            *joined = fc_join_distances(parts[p->heavy != p->first], parts[p->heavy == p->first],
                                        p->share);
        }
    }
    return FC_OK;
}

static fc_status close_up_rows(void *context, int64_t begin, int64_t end, int worker) {
    const triangle t = *(triangle *)context;
    for (int64_t place = begin; place < end; place++) {
        int32_t i = t.survivors[place];
        double *row = t.values + t.starts[i];
        const pair *p = t.pairs + t.pairs_before[i], *last = t.pairs + t.n_pairs;
        if (p < last && p->first == i) {
            const double *part = t.values + p->second + 1;
            FC_KERNEL(t.run->isa, fc_join_rows)(row + p->second + 1, part + t.starts[p->heavy],
                                                part + t.starts[p->light], t.count - p->second - 1,
                                                p->share);
            p++;
        }
        for (; p < last; p++)
            row[p->first] = fc_join_distances(row[p->heavy], row[p->light], p->share);
        /* The next row is fetched meanwhile, as the joins above would meet it out of order. */
        const double *next = t.values + t.starts[t.survivors[FC_MIN(place + 1, end - 1)]];
        double *closed = row + (i - place);
        int64_t j = place + 1;
        for (; j + 4 <= t.n_survivors; j += 4) {
            FC_PREFETCH(next + t.survivors[j]);
            for (int64_t at = j; at < j + 4; at++)
                closed[at] = row[t.survivors[at]];
        }
        for (; j < t.n_survivors; j++)
            closed[j] = row[t.survivors[j]];
        offer_row(&t, closed - t.values, place, t.n_survivors, worker);
    }
    return FC_OK;
}

static void list_survivors(triangle *t) {
    t->n_survivors = 0;
    for (int32_t i = 0; i < t->count; i++)
        if (t->merged_into[i] == i)
            t->survivors[t->n_survivors++] = i;
}

static fc_status close_up(triangle *t) {
    FC_TRY(find_neighbors(t, t->n_survivors, fc_ceil_div(CELLS_PER_TASK, t->count), close_up_rows));
    t->count = t->n_survivors;
    for (int32_t place = 0; place < t->count; place++) {
        int32_t i = t->survivors[place];
        t->starts[place] = t->starts[i] + (i - place);
        t->rows[place] = t->rows[i];
        t->weights[place] = t->weights[i];
        t->heights[place] = t->heights[i];
        t->outside[place] = t->outside[i];
        t->merged_into[place] = place;
    }
    return FC_OK;
}

FC_INLINE bool leads_pair(const triangle *t, int32_t i) {
    int32_t other = (int32_t)t->nearest[i];
    return other > i && t->nearest[other] == i &&
           t->least[i] < FC_MIN(t->outside[i], t->outside[other]);
}

static int64_t count_pairs(const triangle *t) {
    int64_t n_pairs = 0;
    for (int32_t i = 0; i < t->count; i++)
        n_pairs += leads_pair(t, i);
    return n_pairs;
}

/* On a lattice every cluster prefers a lower one, and hardly any choice is returned. So each in
 * turn takes the first that is still free among those as near as its nearest, and as near as
 * theirs. */
static fc_status pair_off_ties(triangle *t) {
    uint64_t *keys;
    int32_t *order = t->survivors; /* by the distance to the nearest, then rising */
    FC_NEW(t->run, keys, t->count);
    for (int32_t i = 0; i < t->count; i++)
        keys[i] = fc_key_of_double(t->least[i]), order[i] = i;
    FC_TRY(fc_sort_by_key(t->run, keys, order, t->count));
    for (int64_t place = 0; place < t->count; place++) {
        const int32_t i = order[place];
        if (t->nearest[(int32_t)t->nearest[i]] == i)
            continue;
        const double *row = t->values + t->starts[i], least = t->least[i];
        int64_t later = place + 1;
        for (; later < t->count && keys[later] == keys[place]; later++) {
            const int32_t j = order[later];
            if (row[j] == least && t->nearest[(int32_t)t->nearest[j]] != j) {
                t->nearest[i] = j, t->nearest[j] = i;
                break;
            }
        }
        if (later > place + 1)
            FC_TRY(fc_check(t->run));
    }
    fc_free(t->run, keys);
    return FC_OK;
}

/* Below every distance where there can be no close call. */
static double limit_of_rivals(const triangle *t, double height) {
    return t->groups->doubt == 0 || fc_is_sure_cosine(t->groups, height)
               ? -1
               : height * (1 + t->groups->doubt);
}

static fc_status seek_rivals(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    triangle *t = context;
    for (int32_t i = (int32_t)begin; i < end; i++) {
        const int64_t n_within = FC_KERNEL(t->run->isa, fc_count_under_limits)(
            t->values + t->starts[i], i, t->count, t->limits);
        if (n_within > (t->limits[i] >= 0 && t->nearest[i] > i))
            t->has_close_call = true;
    }
    return FC_OK;
}

/* Of all cells, only a pair's own may be within the limit of its row or its column. */
static fc_status check_pairs(triangle *t) {
    for (int32_t i = 0; i < t->count; i++)
        t->limits[i] =
            t->nearest[(int32_t)t->nearest[i]] == i ? limit_of_rivals(t, t->least[i]) : -1;
    return fc_parallel_for(t->run, t->count, COLUMN_BAND, seek_rivals, t);
}

static fc_status merge_mutual_pairs(triangle *t) {
    t->n_pairs = 0;
    for (int32_t i = 0; i < t->count; i++) {
        t->pairs_before[i] = (int32_t)t->n_pairs;
        if (leads_pair(t, i))
            t->pairs[t->n_pairs++] = record_merge(t, i, (int32_t)t->nearest[i]);
    }
    list_survivors(t);
    FC_TRY(fc_parallel_for(t->run, t->count, COLUMN_BAND, join_between, t));
    return fc_advance(t->run, t->n_pairs);
}

/* `previous` wins a tie, so that the chain ends. */
static int32_t nearest_survivor(const triangle *t, int32_t i, int32_t previous) {
    double least = previous < 0 ? INFINITY : *cell(t, i, previous);
    int32_t nearest = previous;
    int64_t place = 0;
    for (int32_t k; (k = t->survivors[place]) < i; place++) {
        FC_PREFETCH(cell(t, t->survivors[FC_MIN(place + AHEAD, t->n_survivors - 1)], i));
        if (t->values[t->starts[k] + i] < least)
            least = t->values[t->starts[k] + i], nearest = k;
    }
    const double *row = t->values + t->starts[i];
    while (++place < t->n_survivors)
        if (row[t->survivors[place]] < least)
            least = row[nearest = t->survivors[place]];
    return nearest;
}

static void merge_now(triangle *t, int32_t first, int32_t second) {
    const double limit = limit_of_rivals(t, *cell(t, first, second));
    pair p = record_merge(t, first, second);
    double rival = INFINITY;
    int64_t n_left = 0;
    for (int64_t place = 0; place < t->n_survivors; place++) {
        int32_t k = t->survivors[place];
        int32_t later = t->survivors[FC_MIN(place + AHEAD, t->n_survivors - 1)];
        FC_PREFETCH(cell(t, later, first));
        FC_PREFETCH(cell(t, later, second));
        if (k != first && k != second) {
            const double heavy = *cell(t, k, p.heavy), light = *cell(t, k, p.light);
            *cell(t, k, first) = fc_join_distances(heavy, light, p.share);
            rival = FC_MIN(rival, FC_MIN(heavy, light));
        }
        if (k != second)
            t->survivors[n_left++] = k;
    }
    t->n_survivors = n_left;
    if (rival <= limit)
        t->has_close_call = true;
}

/* A third cluster that is about as near to one of the two, or -1. */
static int32_t rival_of(const triangle *t, int32_t a, int32_t b) {
    const double limit = limit_of_rivals(t, *cell(t, a, b));
    for (int64_t place = 0; place < t->n_survivors; place++) {
        const int32_t k = t->survivors[place];
        if (k != a && k != b && FC_MIN(*cell(t, k, a), *cell(t, k, b)) <= limit)
            return k;
    }
    return -1;
}

/* Merges a quarter of the clusters. */
static fc_status follow_chain(triangle *t) {
    int32_t *chain = t->pairs_before;
    list_survivors(t);
    double waiting = INFINITY; /* the height of the last pair put off since a merge */
    for (int64_t length = 0; 4 * t->n_survivors > 3 * t->count && !t->has_close_call;) {
        if (length == 0)
            chain[length++] = 0;
        int32_t tip = chain[length - 1], previous = length > 1 ? chain[length - 2] : -1;
        int32_t nearest = nearest_survivor(t, tip, previous);
        const bool may_wait = nearest == previous && t->groups->waits_for_rivals;
        const int32_t rival = may_wait ? rival_of(t, tip, previous) : -1;
        if (rival >= 0) { /* a chain from there ends at a lower pair, unless the tie is real */
            t->has_close_call = *cell(t, tip, previous) >= waiting;
            waiting = *cell(t, tip, previous);
            chain[0] = rival, length = 1;
        } else if (nearest == previous) {
            merge_now(t, FC_MIN(tip, previous), FC_MAX(tip, previous));
            length -= 2, waiting = INFINITY;
        } else {
            chain[length++] = nearest;
        }
        FC_TRY(fc_advance(t->run, nearest == previous && rival < 0));
    }
    t->n_pairs = 0;
    memset(t->pairs_before, 0, t->count * sizeof *t->pairs_before);
    return FC_OK;
}

static fc_status allocate(triangle *t) {
    const fc_groups *g = t->groups;
    fc_run *run = t->run;
    int64_t n = t->count;
    FC_NEW(run, t->starts, n);
    FC_NEW(run, t->rows, n);
    FC_NEW(run, t->weights, n);
    FC_NEW(run, t->heights, n);
    FC_NEW(run, t->outside, n);
    FC_NEW(run, t->limits, g->doubt > 0 ? n : 0);
    FC_NEW(run, t->least, n * fc_workers(run));
    FC_NEW(run, t->nearest, n * fc_workers(run));
    FC_NEW(run, t->merged_into, n);
    FC_NEW(run, t->survivors, n);
    FC_NEW(run, t->pairs, n / 2);
    FC_NEW(run, t->pairs_before, n);
    FC_NEW(run, t->values, n * (n - 1) / 2 + 1); /* one spare, so that no start is negative */
    for (int64_t i = 0; i < n; i++) {
        t->starts[i] = i * (2 * n - i - 3) / 2;
        t->merged_into[i] = (int32_t)i;
        t->rows[i] = g->rows ? g->rows[i] : (int32_t)i;
        t->weights[i] = g->weights ? g->weights[i] : 1;
        t->heights[i] = g->heights ? g->heights[i] : 0;
        t->outside[i] = g->outside ? FC_MIN(g->outside[i], DBL_MAX) : DBL_MAX;
    }
    return FC_OK;
}

fc_status fc_triangle_linkage(fc_run *run, const fc_groups *groups, fc_edges *merges) {
    int64_t n = groups->count;
    triangle t = {run, merges, groups, .count = n};
    FC_TRY(allocate(&t));
    FC_TRY(fc_stage(run, "distances", n * (n - 1) / 2));
    FC_TRY(fc_gauge_build(run, groups, &t.gauge));
    FC_TRY(find_neighbors(&t, n, t.gauge.grain, fill_rows));
    fc_gauge_free(run, &t.gauge);
    FC_TRY(fc_stage(run, "merging", n - 1));
    while (t.count > 1 && !t.has_close_call) {
        if (count_pairs(&t) * CLUSTERS_PER_UNTIED_PAIR < t.count)
            FC_TRY(pair_off_ties(&t));
        bool pays = count_pairs(&t) * CLUSTERS_PER_PAIR >= t.count;
        if (!pays && groups->outside)
            break;
        if (pays && groups->doubt > 0)
            FC_TRY(check_pairs(&t));
        if (t.has_close_call && groups->waits_for_rivals)
            t.has_close_call = pays = false;
        FC_TRY(pays ? merge_mutual_pairs(&t) : follow_chain(&t));
        FC_TRY(close_up(&t));
    }
    if (t.has_close_call)
        merges->count = 0;
    FC_FREE_ALL(run, t.values, t.starts, t.rows, t.weights, t.heights, t.outside, t.least,
                t.nearest, t.merged_into, t.survivors, t.pairs, t.pairs_before, t.limits);
    return FC_OK;
}
