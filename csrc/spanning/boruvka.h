/* Boruvka's method on lists of nearest rows, and what a search for it must do.
 *
 * Rows go by position. An exit is an edge from a row to another component. Each row holds the first
 * exit that it knows of, and a floor under the lengths of those that it doesn't. A search is asked
 * only about rows whose floor leaves their component's first exit in doubt. */
#ifndef FC_SPANNING_BORUVKA_H
#define FC_SPANNING_BORUVKA_H

#include "neighbors/k_nearest.h"
#include "spanning/methods.h"

typedef struct {
    double length, distance;
    int32_t to; /* -1 for none, and then the length is a limit */
} fc_exit;

typedef struct {
    _Atomic double bound;  /* the least length of its rows' exits */
    _Atomic int32_t first; /* the position that has the first of them */
    int32_t size;
    atomic_bool is_in_doubt;
    bool waits; /* is large, and leaves the searching to the others */
} fc_component;

typedef struct {
    fc_run *run;
    fc_rows rows;
    bool has_cores;
    fc_ranked lists; /* of positions */
    /* By position: */
    double *cores;            /* zeros for plain distances */
    int32_t *targets;         /* of its exit, or -1 */
    double *distances;        /* of its exit */
    double *floors;           /* negated while the exit is known to be the row's first */
    int32_t *owners;          /* the position by which its component goes */
    fc_component *components; /* for those positions */
} fc_forest;

typedef struct {
    void *context;
    fc_status (*search)(void *context, fc_forest *forest);
    /* Searches begin once a round has joined less than this share of the components. */
    double patience;
} fc_searcher;

/* Turns the rows in the lists into positions. */
fc_status fc_list_positions(const fc_forest *forest);
/* Makes the lists, of positions. `index` holds the forest's rows, or is NULL. */
fc_status fc_list_nearest(fc_forest *forest, const fc_index *index);

/* Set `run`, `rows` and `lists` first. The lists are freed. */
fc_status fc_grow_forest(fc_forest *forest, const fc_spanning *job, const fc_searcher *searcher,
                         fc_edges *edges);

FC_INLINE double fc_bound_at(const fc_forest *f, int32_t position) {
    return atomic_load_explicit(&f->components[f->owners[position]].bound, memory_order_relaxed);
}

/* A dear search looks this far, which spares most rows the next one. */
FC_INLINE double fc_foreseen_limit(const fc_forest *f, int32_t position) {
    return 1.1 * fc_bound_at(f, position);
}

FC_INLINE bool fc_is_doubtful(const fc_forest *f, int32_t position) {
    const bool is_low = f->floors[position] <= fc_bound_at(f, position);
    return !signbit(f->floors[position]) & is_low;
}

FC_INLINE bool fc_asks(const fc_forest *f, int32_t position) {
    return fc_is_doubtful(f, position) & !f->components[f->owners[position]].waits;
}

FC_INLINE void fc_tighten(const fc_forest *f, int32_t position, double length) {
    _Atomic double *bound = &f->components[f->owners[position]].bound;
    double held = atomic_load_explicit(bound, memory_order_relaxed);
    while (length < held && !atomic_compare_exchange_weak(bound, &held, length)) {
    }
}

bool fc_tied_exit_before(const fc_forest *f, int32_t from_a, int32_t to_a, int32_t from_b,
                         int32_t to_b);

FC_INLINE bool fc_exit_before(const fc_forest *f, int32_t from_a, fc_exit a, int32_t from_b,
                              fc_exit b) {
    if (a.length != b.length)
        return a.length < b.length;
    if (a.distance != b.distance)
        return a.distance < b.distance;
    return b.to < 0 || fc_tied_exit_before(f, from_a, a.to, from_b, b.to);
}

FC_INLINE fc_exit fc_exit_by(const fc_forest *f, int32_t from, int32_t to, double distance) {
    const double core = FC_MAX(f->cores[from], f->cores[to]);
    return (fc_exit){FC_MAX(core, distance), distance, to};
}

FC_INLINE fc_exit fc_exit_of(const fc_forest *f, int32_t position) {
    return f->targets[position] < 0
               ? (fc_exit){INFINITY, INFINITY, -1}
               : fc_exit_by(f, position, f->targets[position], f->distances[position]);
}

/* Keeps the edge if it comes before *best. */
FC_INLINE bool fc_offer_exit(const fc_forest *f, int32_t from, int32_t to, double distance,
                             fc_exit *best) {
    const fc_exit offered = fc_exit_by(f, from, to, distance);
    const bool is_better = fc_exit_before(f, from, offered, from, *best);
    if (is_better)
        *best = offered;
    return is_better;
}

/* What a search for exits up to this length has to beat. */
FC_INLINE fc_exit fc_exit_to_beat(const fc_forest *f, int32_t position, double limit) {
    const fc_exit held = fc_exit_of(f, position);
    return held.length <= limit ? held : (fc_exit){limit, INFINITY, -1};
}

/* A reduced distance that takes in every pair within this distance. */
FC_INLINE double fc_reduced_reach(const fc_forest *f, double distance) {
    return fc_with_ties(fc_about_reduced(f->rows.space, distance));
}

/* The same for every row that might beat the exit. */
FC_INLINE double fc_reduced_to_beat(const fc_forest *f, int32_t position, fc_exit best) {
    return fc_reduced_reach(
        f, best.length > f->cores[position] ? best.length : FC_MIN(best.distance, best.length));
}

/* The search has offered `best` every exit of the row up to this length. */
void fc_settle_search(const fc_forest *f, int32_t position, fc_exit best, double limit);

#endif
