/* Boruvka's minimum spanning tree (1926): each round joins components by their first exits, in the
 * order of order.h.
 *
 * A row's exits that it neither lists nor holds are at least as long as its floor, and at least as
 * distant as the end of its list. Rounds use only the lists for as long as these prove enough.
 * Large components never search, since the small ones find the edges to them. That leaves O(log n)
 * rounds. Which rows search depends on timing, but the first exits don't. */
#include "spanning/boruvka.h"

#include <string.h>

#include "base/union_find.h"
#include "spanning/order.h"

enum { ROWS_PER_TASK = 1 << 13, LARGE = 4 /* times the mean size */ };

typedef struct {
    fc_forest f;
    const fc_spanning *job;
    fc_parent *parents;
    int32_t *roots;
    int64_t n_roots;
    fc_edge *edges; /* by component: the edge by which it joined another */
} growing;

static fc_edge edge_of(const fc_forest *f, int32_t from, int32_t to, double length) {
    return fc_edge_of(fc_row_at(f->rows, from), fc_row_at(f->rows, to), length);
}

bool fc_tied_exit_before(const fc_forest *f, int32_t from_a, int32_t to_a, int32_t from_b,
                         int32_t to_b) {
    if (from_a == from_b && to_a == to_b)
        return false;
    const fc_edge a = edge_of(f, from_a, to_a, 0), b = edge_of(f, from_b, to_b, 0);
    return (f->has_cores ? fc_contents_before : fc_rows_before)(f->rows.space, a, b);
}

void fc_settle_search(const fc_forest *f, int32_t position, fc_exit best, double limit) {
    if (best.to < 0 || best.length > limit) {
        const double beyond = nextafter(FC_MIN(limit, best.length), INFINITY);
        f->floors[position] = FC_MAX(f->floors[position], beyond);
        return;
    }
    f->exits[position] = best;
    f->floors[position] = INFINITY;
    fc_tighten(f, position, best.length);
}

fc_status fc_list_positions(const fc_forest *f) {
    int32_t *position_of;
    if (!f->rows.rows)
        return FC_OK;
    FC_NEW(f->run, position_of, f->rows.space->n_rows);
    memset(position_of, -1, f->rows.space->n_rows * sizeof *position_of);
    for (int32_t position = 0; position < f->rows.count; position++)
        position_of[f->rows.rows[position]] = position;
    for (int64_t i = 0; i < f->rows.count * f->lists.k; i++) {
        /* A copy may fill up a list of sets. It can be no exit, as the row itself can't. */
        const int32_t position = position_of[f->lists.rows[i]];
        f->lists.rows[i] = position < 0 ? (int32_t)(i / f->lists.k) : position;
    }
    fc_free(f->run, position_of);
    return fc_check(f->run);
}

FC_INLINE void read_list(const fc_forest *f, int32_t position, double floor) {
    const int64_t k = f->lists.k;
    const int32_t *listed = f->lists.rows + position * k;
    const double *distances = f->lists.distances + position * k;
    fc_exit best = {INFINITY, INFINITY, -1};
    for (int64_t i = 1; i < k && distances[i] <= best.length; i++)
        if (f->owners[listed[i]] != f->owners[position])
            fc_offer_exit(f, position, listed[i], distances[i], &best);
    const bool is_first =
        best.length < floor || (best.length == floor && best.distance < distances[k - 1]);
    f->exits[position] = best;
    f->floors[position] = is_first ? INFINITY : floor;
}

FC_INLINE double listed_floor(const fc_forest *f, int32_t position) {
    return FC_MAX(f->cores[position], f->lists.distances[(position + 1) * f->lists.k - 1]);
}

static fc_status find_first_exits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_forest f = ((growing *)context)->f;
    for (int32_t position = (int32_t)begin; position < end; position++) {
        read_list(&f, position, listed_floor(&f, position));
        atomic_store_explicit(&f.components[position].bound, f.exits[position].length,
                              memory_order_relaxed);
    }
    return FC_OK;
}

static fc_status renew_exits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_forest f = ((growing *)context)->f;
    for (int32_t position = (int32_t)begin; position < end; position++) {
        const fc_exit *exit = &f.exits[position];
        if (exit->to < 0)
            continue;
        if (f.owners[exit->to] == f.owners[position])
            read_list(&f, position,
                      f.floors[position] < INFINITY
                          ? f.floors[position]
                          : FC_MAX(exit->length, listed_floor(&f, position)));
        fc_tighten(&f, position, exit->length);
    }
    return FC_OK;
}

static fc_status choose_exits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_forest f = ((growing *)context)->f;
    for (int32_t position = (int32_t)begin; position < end; position++) {
        fc_component *component = &f.components[f.owners[position]];
        if (atomic_load_explicit(&component->is_in_doubt, memory_order_relaxed))
            continue;
        if (fc_is_doubtful(&f, position)) {
            atomic_store_explicit(&component->is_in_doubt, true, memory_order_relaxed);
        } else if (f.exits[position].length <= fc_bound_at(&f, position) &&
                   f.exits[position].to >= 0) {
            int32_t held = atomic_load_explicit(&component->first, memory_order_relaxed);
            while ((held < 0 ||
                    fc_exit_before(&f, position, f.exits[position], held, f.exits[held])) &&
                   !atomic_compare_exchange_weak(&component->first, &held, position)) {
            }
        }
    }
    return FC_OK;
}

/* -1 for a component that is in doubt. */
FC_INLINE int32_t first_of(const fc_forest *f, int32_t component) {
    fc_component *c = &f->components[component];
    return atomic_load_explicit(&c->is_in_doubt, memory_order_relaxed)
               ? -1
               : atomic_load_explicit(&c->first, memory_order_relaxed);
}

/* The only cycles are two components that chose one edge, and there the lower stays a root. */
static fc_status hook_components(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const growing *g = context;
    const fc_forest f = g->f;
    for (int64_t i = begin; i < end; i++) {
        const int32_t component = g->roots[i], from = first_of(&f, component);
        if (from < 0)
            continue;
        const int32_t to = f.exits[from].to, other = f.owners[to];
        if (component < other && first_of(&f, other) == to && f.exits[to].to == from)
            continue;
        atomic_store_explicit(&g->parents[component], other, memory_order_relaxed);
        g->edges[component] = edge_of(&f, from, to, f.exits[from].length);
    }
    return FC_OK;
}

static fc_status find_owners(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const growing *g = context;
    for (int64_t position = begin; position < end; position++)
        g->f.owners[position] = fc_find(g->parents, g->f.owners[position]);
    return FC_OK;
}

FC_INLINE void start_round(fc_component *component, bool waits) {
    atomic_store_explicit(&component->bound, INFINITY, memory_order_relaxed);
    atomic_store_explicit(&component->first, -1, memory_order_relaxed);
    atomic_store_explicit(&component->is_in_doubt, false, memory_order_relaxed);
    component->waits = waits;
}

static void count_components(growing *g) {
    fc_component *components = g->f.components;
    int64_t kept = 0;
    for (int64_t i = 0; i < g->n_roots; i++) {
        const int32_t old = g->roots[kept] = g->roots[i], root = g->f.owners[old];
        components[root].size += root == old ? 0 : components[old].size;
        kept += root == old;
    }
    g->n_roots = kept;
    fc_component *largest = &components[g->roots[0]];
    for (int64_t i = 0; i < kept; i++) {
        fc_component *component = &components[g->roots[i]];
        start_round(component, component->size * kept > LARGE * g->f.rows.count);
        largest = component->size > largest->size ? component : largest;
    }
    largest->waits = true;
}

static double listed_core(const growing *g, int32_t position) {
    const fc_ranked lists = g->f.lists;
    int64_t at = position * lists.k, missing = g->job->reach.min_samples;
    if (!g->job->counts)
        return lists.distances[at + missing - 1];
    while ((missing -= g->job->counts[fc_row_at(g->f.rows, lists.rows[at])]) > 0)
        at++;
    return lists.distances[at];
}

static fc_status plant(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const growing *g = context;
    const fc_reachability reach = g->job->reach;
    for (int32_t position = (int32_t)begin; position < end; position++) {
        const int32_t row = fc_row_at(g->f.rows, position);
        if (reach.min_samples)
            reach.cores[row] = g->f.cores[position] = listed_core(g, position);
        else
            g->f.cores[position] = reach.cores ? reach.cores[row] : 0;
        g->f.owners[position] = g->roots[position] = position;
        g->f.components[position].size = 1;
        start_round(&g->f.components[position], false);
    }
    return FC_OK;
}

static fc_status for_all_rows(growing *g, fc_task task) {
    return fc_parallel_for(g->f.run, g->f.rows.count, ROWS_PER_TASK, task, g);
}

fc_status fc_grow_forest(fc_forest *forest, const fc_spanning *job, const fc_searcher *searcher,
                         fc_edges *edges) {
    fc_run *run = forest->run;
    const int64_t n = forest->rows.count;
    growing g = {*forest, job, .n_roots = n, .edges = edges->list + edges->count};
    fc_forest *f = &g.f;
    f->has_cores = job->reach.cores != NULL;
    FC_TRY(fc_stage(run, FC_SPANNING_STAGE, n - 1));
    FC_TRY(fc_union_find_init(run, &g.parents, n));
    FC_NEW(run, g.roots, n);
    FC_NEW(run, f->cores, n);
    FC_NEW(run, f->exits, n);
    FC_NEW(run, f->floors, n);
    FC_NEW(run, f->owners, n);
    FC_NEW(run, f->components, n);
    FC_TRY(for_all_rows(&g, plant));
    bool searches = false;
    for (fc_task renew = find_first_exits; g.n_roots > 1; renew = renew_exits) {
        const int64_t before = g.n_roots;
        FC_TRY(for_all_rows(&g, renew));
        if (searches)
            FC_TRY(searcher->search(searcher->context, f));
        FC_TRY(for_all_rows(&g, choose_exits));
        FC_TRY(fc_parallel_for(run, g.n_roots, ROWS_PER_TASK, hook_components, &g));
        FC_TRY(for_all_rows(&g, find_owners));
        count_components(&g);
        FC_TRY(fc_advance(run, before - g.n_roots));
        searches |= (double)(before - g.n_roots) < searcher->patience * (double)before;
    }
    g.edges[g.roots[0]] = g.edges[n - 1]; /* the last component has none */
    edges->count += n - 1;
    FC_FREE_ALL(run, (void *)g.parents, g.roots, f->cores, f->exits, f->floors, f->owners,
                f->components, f->lists.distances, f->lists.rows);
    return FC_OK;
}
