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
    /* Ties can be most pairs, so the orders of order.h are cut short where they can be. */
    if (f->has_cores && from_a == from_b)
        return fc_row_precedes(f->rows.space, fc_row_at(f->rows, to_a), fc_row_at(f->rows, to_b));
    if (!f->has_cores && f->rows.space->metric->finishing == FC_AS_IS)
        return fc_edge_before(a, b);
    return (f->has_cores ? fc_contents_before : fc_rows_before)(f->rows.space, a, b);
}

FC_INLINE void hold_exit(const fc_forest *f, int32_t position, fc_exit exit, double floor) {
    f->targets[position] = exit.to;
    f->distances[position] = exit.distance;
    f->floors[position] = floor;
}

void fc_settle_search(const fc_forest *f, int32_t position, fc_exit best, double limit) {
    if (best.to >= 0 && best.length <= limit) {
        hold_exit(f, position, best, -best.length);
        fc_tighten(f, position, best.length);
        return;
    }
    const double searched = FC_MIN(limit, best.length);
    uint64_t bits;
    memcpy(&bits, &searched, sizeof bits);
    bits += searched < INFINITY; /* the next number up */
    if (searched >= f->floors[position])
        memcpy(&f->floors[position], &bits, sizeof bits);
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

/* Returns the length of the row's new exit. */
FC_INLINE double read_list(const fc_forest *f, int32_t position, double floor) {
    const int64_t k = f->lists.k;
    const int32_t *listed = f->lists.rows + position * k;
    const double *distances = f->lists.distances + position * k;
    const double core = f->cores[position];
    uint32_t outsiders = 0;
    for (int64_t i = 1; i < k; i++)
        outsiders |= (uint32_t)(f->owners[listed[i]] != f->owners[position]) << i;
    if (!outsiders) {
        hold_exit(f, position, (fc_exit){.to = -1}, floor);
        return INFINITY;
    }
    /* No branch depends on the lengths. Distances rise, so only the next few can tie. */
    double least = INFINITY;
    int64_t at = fc_lowest_bit(outsiders);
    FC_FOR_EACH_BIT(i, outsiders) {
        const double own = FC_MAX(core, distances[i]), length = FC_MAX(own, f->cores[listed[i]]);
        at += (i - at) & -(int64_t)(length < least);
        least = FC_MIN(length, least);
    }
    fc_exit best = {least, distances[at], listed[at]};
    while (++at < k && distances[at] == best.distance)
        if (outsiders >> at & 1)
            fc_offer_exit(f, position, listed[at], distances[at], &best);
    const bool is_first = (least < floor) | ((least == floor) & (best.distance < distances[k - 1]));
    hold_exit(f, position, best, copysign(floor, 0.5 - is_first));
    return best.length;
}

static fc_status find_first_exits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_forest f = ((growing *)context)->f;
    for (int32_t position = (int32_t)begin; position < end; position++) {
        const double radius = f.lists.distances[(position + 1) * f.lists.k - 1];
        fc_component *alone = &f.components[position];
        read_list(&f, position, FC_MAX(f.cores[position], radius));
        atomic_init(&alone->first, signbit(f.floors[position]) ? position : -1);
        atomic_init(&alone->is_in_doubt, false);
        alone->size = 1;
    }
    return FC_OK;
}

static fc_status renew_exits(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_forest f = ((growing *)context)->f;
    for (int32_t position = (int32_t)begin; position < end; position++) {
        if (f.targets[position] < 0)
            continue;
        fc_tighten(&f, position,
                   f.owners[f.targets[position]] == f.owners[position]
                       ? read_list(&f, position, fabs(f.floors[position]))
                       : fc_exit_of(&f, position).length);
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
            continue;
        }
        const fc_exit exit = fc_exit_of(&f, position);
        if (exit.to < 0 || exit.length > fc_bound_at(&f, position))
            continue;
        int32_t held = atomic_load_explicit(&component->first, memory_order_relaxed);
        while ((held < 0 || fc_exit_before(&f, position, exit, held, fc_exit_of(&f, held))) &&
               !atomic_compare_exchange_weak(&component->first, &held, position)) {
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
        const int32_t to = f.targets[from], other = f.owners[to];
        if (component < other && first_of(&f, other) == to && f.targets[to] == from)
            continue;
        atomic_store_explicit(&g->parents[component], other, memory_order_relaxed);
        g->edges[component] = edge_of(&f, from, to, fc_exit_of(&f, from).length);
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

static fc_status count_components(growing *g) {
    fc_component *components = g->f.components;
    int64_t kept = 0;
    for (int64_t i = 0; i < g->n_roots; i++) {
        if (i % (8 * ROWS_PER_TASK) == 0)
            FC_TRY(fc_check(g->f.run));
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
    return FC_OK;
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
        atomic_init(&g->parents[position], position);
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
    FC_NEW(run, g.parents, n);
    FC_NEW(run, g.roots, n);
    FC_NEW(run, f->cores, n);
    FC_NEW(run, f->targets, n);
    FC_NEW(run, f->distances, n);
    FC_NEW(run, f->floors, n);
    FC_NEW(run, f->owners, n);
    FC_NEW(run, f->components, n);
    FC_TRY(for_all_rows(&g, plant));
    FC_TRY(for_all_rows(&g, find_first_exits));
    for (bool searches = false; g.n_roots > 1;) {
        const int64_t before = g.n_roots;
        if (before < n || searches) {
            FC_TRY(for_all_rows(&g, renew_exits));
            FC_TRY(searches ? searcher->search(searcher->context, f) : FC_OK);
            FC_TRY(for_all_rows(&g, choose_exits));
        }
        FC_TRY(fc_parallel_for(run, g.n_roots, ROWS_PER_TASK, hook_components, &g));
        FC_TRY(for_all_rows(&g, find_owners));
        FC_TRY(count_components(&g));
        FC_TRY(fc_advance(run, before - g.n_roots));
        searches |= (double)(before - g.n_roots) < searcher->patience * (double)before;
    }
    g.edges[g.roots[0]] = g.edges[n - 1]; /* the last component has none */
    edges->count += n - 1;
    FC_FREE_ALL(run, (void *)g.parents, g.roots, f->cores, f->targets, f->distances, f->floors,
                f->owners, f->components, f->lists.distances, f->lists.rows);
    return FC_OK;
}

fc_status fc_list_nearest(fc_forest *f, const fc_index *index) {
    const int64_t n = f->rows.space->n_rows, k = f->lists.k;
    FC_NEW(f->run, f->lists.distances, n * k);
    FC_NEW(f->run, f->lists.rows, n * k);
    const fc_k_search search = {f->rows, f->rows, FC_ANY_METHOD, f->lists};
    FC_TRY(index ? fc_k_nearest_indexed(f->run, &search, index)
                 : fc_search_exactly(f->run, search));
    for (int64_t position = 0; f->rows.rows && position < f->rows.count; position++) {
        const int64_t to = position * k, from = f->rows.rows[position] * k;
        memmove(f->lists.distances + to, f->lists.distances + from, k * sizeof(double));
        memmove(f->lists.rows + to, f->lists.rows + from, k * sizeof(int32_t));
    }
    return fc_list_positions(f);
}
