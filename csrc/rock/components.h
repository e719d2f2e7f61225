/* No link joins two components of the neighbour graph, so each is solved apart. */
#ifndef FC_ROCK_COMPONENTS_H
#define FC_ROCK_COMPONENTS_H

#include "rock/rock.h"

typedef struct {
    int32_t count;
    int32_t *starts; /* count + 1 places in rows */
    int32_t *rows;   /* by component, rising */
    int32_t *slot;   /* by row: its place within its component's rows */
    int32_t *visit;  /* by row: its place in a breadth-first walk of the component */
} rock_components;

typedef struct {
    const fc_graph *graph;
    const rock_components *all;
    const int32_t *rows;
    int32_t number, n_rows;
    bool uses_table;
    double cost, bytes; /* about, in nanoseconds; at most, or for lists about */
} rock_component;

typedef fc_status (*rock_solver)(void *context, const rock_component *component, int worker);

fc_status rock_components_find(fc_run *run, const fc_graph *graph, rock_components *components);
void rock_components_free(fc_run *run, rock_components *components);

/* Calls `solve` on each component of three rows or more, since smaller ones have no links. The
 * largest need is checked against the budget before any is begun. The solver reports its rows to
 * fc_advance. */
fc_status rock_solve_components(fc_run *run, const char *stage, const fc_graph *graph,
                                const rock_components *components, fc_link_method method,
                                rock_solver solve, void *context);

FC_INLINE int64_t rock_degree(const fc_graph *graph, int32_t row) {
    return graph->indptr[row + 1] - graph->indptr[row];
}

#endif
