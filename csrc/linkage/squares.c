/* Lance and Williams's updates (1967) of a condensed matrix of squared distances, with a heap of
 * nearest neighbours that are searched again only when they reach the top (Muellner, 2011).
 *
 * Invariant: a cluster's key is at most its cost to any later cluster. A merged cluster takes the
 * later of its two places. Close to O(n^2) time. Ties go to the lowest places. */
#include "linkage/squares.h"

#include <math.h>
#include <string.h>

#include "base/heap.h"
#include "spanning/sites.h"

enum { AHEAD = 24, SCALED_EXPONENT = 400, LARGEST_EXPONENT = 1000 };

typedef struct {
    fc_run *run;
    fc_groups groups;
    fc_gauge gauge;
    double *values, scale;
    int64_t *starts; /* clusters i < j cost values[starts[i] + j] */
    double *weights, *keys;
    int32_t *nearest;
    int32_t *live; /* rising */
    int64_t n_live;
    fc_heap heap;
} squares;

FC_INLINE double *cell(const squares *s, int32_t i, int32_t j) {
    return s->values + (s->starts[FC_MIN(i, j)] + FC_MAX(i, j));
}

/* Leaves each row's greatest distance as its key. */
static fc_status copy_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const squares *s = context;
    FC_TRY(fc_measure_groups(s->run, &s->groups, &s->gauge, begin, end, s->values, s->starts));
    for (int64_t i = begin; i < end; i++) {
        double greatest = 0;
        for (int64_t j = i + 1; j < s->n_live; j++)
            greatest = FC_MAX(greatest, s->values[s->starts[i] + j]);
        s->keys[i] = greatest;
    }
    return FC_OK;
}

static void search_after(const squares *s, int32_t i) {
    const int64_t n = s->groups.count;
    const double *row = s->values + s->starts[i];
    double least = INFINITY;
    for (int64_t j = i + 1; j < n; j++)
        if (row[j] < least && s->weights[j] > 0)
            least = row[j], s->nearest[i] = (int32_t)j;
    s->keys[i] = least;
}

static fc_status square_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const squares s = *(squares *)context;
    const bool weighs = s.groups.method == FC_WARD && s.groups.weights;
    for (int64_t i = begin; i < end; i++) {
        double *row = s.values + s.starts[i];
        for (int64_t j = i + 1; j < s.n_live; j++)
            row[j] = (row[j] * s.scale) * (row[j] * s.scale);
        for (int64_t j = i + 1; weighs && j < s.n_live; j++)
            row[j] *= 2 * fc_ward_factor(s.weights[i], s.weights[j]);
        search_after(&s, (int32_t)i);
    }
    return FC_OK;
}

static fc_status fill(fc_run *run, squares *s) {
    const int64_t n = s->n_live;
    FC_NEW(run, s->values, n * (n - 1) / 2 + 1); /* one spare, so that no start is negative */
    FC_NEW(run, s->starts, n);
    FC_NEW(run, s->weights, n);
    FC_NEW(run, s->keys, n);
    FC_NEW(run, s->nearest, n);
    FC_NEW(run, s->live, n);
    for (int32_t i = 0; i < n; i++) {
        s->starts[i] = i * (2 * n - i - 3) / 2;
        s->weights[i] = s->groups.weights ? s->groups.weights[i] : 1;
        s->live[i] = i;
    }
    FC_TRY(fc_gauge_build(run, &s->groups, &s->gauge));
    FC_TRY(fc_parallel_stage(run, "distances", n, s->gauge.grain, copy_rows, s));
    fc_gauge_free(run, &s->gauge);
    /* An exact scaling keeps the squares of tiny distances from vanishing. */
    double greatest = 0;
    int exponent;
    for (int64_t i = 0; i < n; i++)
        greatest = FC_MAX(greatest, s->keys[i]);
    frexp(greatest, &exponent);
    s->scale = ldexp(1, FC_MIN(SCALED_EXPONENT - exponent, LARGEST_EXPONENT));
    FC_TRY(fc_parallel_for(run, n, FC_GROUPS_PER_TILE, square_rows, s));
    FC_TRY(fc_heap_init(run, &s->heap, (int32_t)n));
    for (int32_t i = 0; i < n - 1; i++)
        fc_heap_set(&s->heap, i, s->keys[i]);
    return FC_OK;
}

typedef struct {
    int32_t first, second;
    double a, b, share_a, share_b, cost; /* a and b are the weights */
    double rival;                        /* the least cost from either to a third */
} merger;

FC_INLINE double joined_cost(const squares *s, merger *m, int32_t k, double to_a, double to_b) {
    m->rival = FC_MIN(m->rival, FC_MIN(to_a, to_b));
    if (s->groups.method != FC_WARD)
        return m->share_a * to_a + m->share_b * to_b - m->share_a * m->share_b * m->cost;
    /* As a rise over `cost`, so that rounding lets no height fall. */
    const double c = s->weights[k], part = 1 / (m->a + m->b + c);
    return m->cost + ((m->a + c) * part * (to_a - m->cost) + (m->b + c) * part * (to_b - m->cost));
}

/* Clusters before the second of the two have their cost to it in their own row. */
FC_INLINE void update_earlier(squares *s, merger *m, int64_t begin, int64_t end, bool are_between) {
    double *const values = s->values;
    const int64_t *const starts = s->starts;
    const int32_t *const live = s->live;
    const double *of_first = values + starts[m->first];
    for (int64_t place = begin; place < end; place++) {
        const int32_t k = live[place];
        const double *later = values + starts[live[FC_MIN(place + AHEAD, end - 1)]];
        double *row = values + starts[k];
        if (!are_between)
            FC_PREFETCH(later + m->first);
        FC_PREFETCH(later + m->second);
        const double joined = row[m->second] =
            joined_cost(s, m, k, are_between ? of_first[k] : row[m->first], row[m->second]);
        if (joined < s->keys[k]) {
            s->nearest[k] = m->second;
            fc_heap_set(&s->heap, k, s->keys[k] = joined);
        }
    }
}

static int64_t place_of(const squares *s, int32_t cluster) {
    int64_t place = 0;
    for (int64_t left = s->n_live; left > 1; left -= left / 2)
        place += s->live[place + left / 2] <= cluster ? left / 2 : 0;
    return place;
}

/* Returns whether it was a close call. `first` is the lower. */
static bool merge(squares *s, int32_t first, int32_t second) {
    const double a = s->weights[first], b = s->weights[second], cost = s->keys[first];
    const fc_linkage_method method = s->groups.method;
    merger m = {first, second,  a, b, fc_share(method, a, a + b), fc_share(method, b, a + b),
                cost,  INFINITY};
    const int64_t gone = place_of(s, first), kept = place_of(s, second);
    update_earlier(s, &m, 0, gone, false);
    update_earlier(s, &m, gone + 1, kept, true);
    const double *of_first = s->values + s->starts[first];
    double *of_second = s->values + s->starts[second], least = INFINITY;
    for (int64_t place = kept + 1; place < s->n_live; place++) {
        const int32_t k = s->live[place];
        if ((of_second[k] = joined_cost(s, &m, k, of_first[k], of_second[k])) < least)
            least = of_second[s->nearest[second] = k];
    }
    memmove(s->live + gone, s->live + gone + 1, (size_t)(--s->n_live - gone) * sizeof *s->live);
    s->weights[first] = 0;
    s->weights[second] = a + b;
    fc_heap_remove(&s->heap, first);
    fc_heap_set(&s->heap, second, s->keys[second] = least);
    const double doubt = s->groups.doubt * s->scale * s->scale * (a + b);
    return doubt > 0 && cost > 0 && m.rival <= cost + doubt;
}

fc_status fc_linkage_of_squares(fc_run *run, const fc_groups *rows, fc_edges *merges) {
    const int64_t n = rows->count;
    squares s = {run, *rows, .n_live = n};
    FC_TRY(fill(run, &s));
    FC_TRY(fc_stage(run, "merging", n - 1));
    while (s.n_live > 1) {
        const int32_t top = s.heap.entries[0].id, other = s.nearest[top];
        const bool is_current = s.weights[other] > 0 && *cell(&s, top, other) == s.keys[top];
        if (is_current) {
            const double height = sqrt(s.keys[top]) / s.scale;
            if (merge(&s, top, other))
                break;
            fc_edges_add(merges, top, other, height);
        } else {
            search_after(&s, top);
            fc_heap_set(&s.heap, top, s.keys[top]);
        }
        FC_TRY(fc_advance(run, is_current));
    }
    fc_heap_free(run, &s.heap);
    FC_FREE_ALL(run, s.values, s.starts, s.weights, s.keys, s.nearest, s.live);
    return FC_OK;
}
