/* Finds the components, prices each as a table and as lists, and schedules them: one that would
 * hold up the others runs alone with its loops in parallel, and the rest run side by side. */
#include "rock/components.h"

#include <string.h>

#include "base/sort.h"
#include "rock/links.h"

enum { PROBED_ROWS = 64 };

/* Leaves the rows in `walk` in the order met. */
static fc_status walk_components(fc_run *run, const fc_graph *graph, int32_t *component_of,
                                 int32_t *walk, int32_t *count) {
    const int64_t n = graph->n_rows;
    int64_t n_met = 0;
    uint8_t *met;
    FC_NEW_ZEROED(run, met, n);
    *count = 0;
    for (int32_t first = 0; first < n; first++) {
        if (met[first])
            continue;
        met[first] = 1;
        walk[n_met] = first;
        for (int64_t next = n_met++; next < n_met; next++) {
            int32_t row = walk[next];
            component_of[row] = *count;
            if (next + 2 < n_met)
                FC_PREFETCH(graph->indices + graph->indptr[walk[next + 2]]);
            const int32_t *other = graph->indices + graph->indptr[row];
            for (const int32_t *end = other + (n_met < n ? rock_degree(graph, row) : 0);
                 other < end; other++)
                if (!met[*other]) {
                    met[*other] = 1;
                    walk[n_met++] = *other;
                }
            if (next % 256 == 0)
                FC_TRY(fc_check(run));
        }
        ++*count;
    }
    fc_free(run, met);
    return FC_OK;
}

fc_status fc_rock_components(fc_run *run, const fc_graph *graph, int32_t *component_of) {
    int32_t *walk, count;
    FC_NEW(run, walk, graph->n_rows);
    FC_TRY(walk_components(run, graph, component_of, walk, &count));
    fc_free(run, walk);
    return FC_OK;
}

fc_status rock_components_find(fc_run *run, const fc_graph *graph, rock_components *all) {
    const int64_t n = graph->n_rows;
    int32_t *component_of, *filled;
    FC_NEW(run, component_of, n);
    FC_NEW(run, all->rows, n);
    FC_NEW(run, all->slot, n);
    FC_NEW(run, all->visit, n);
    FC_TRY(walk_components(run, graph, component_of, all->rows, &all->count));
    FC_NEW_ZEROED(run, all->starts, (int64_t)all->count + 1);
    FC_NEW_ZEROED(run, filled, all->count);
    for (int32_t place = 0; place < n; place++) {
        int32_t row = all->rows[place], component = component_of[row];
        all->visit[row] = place - all->starts[component];
        all->starts[component + 1] = place + 1;
    }
    for (int32_t row = 0; row < n; row++) {
        all->slot[row] = filled[component_of[row]]++;
        all->rows[all->starts[component_of[row]] + all->slot[row]] = row;
    }
    FC_FREE_ALL(run, component_of, filled);
    return FC_OK;
}

void rock_components_free(fc_run *run, rock_components *all) {
    FC_FREE_ALL(run, all->starts, all->rows, all->slot, all->visit);
}

/* The number of linked pairs, both ways round, from an exact count for evenly spaced rows. */
static fc_status estimate_links(fc_run *run, const rock_component *component, double *links) {
    const fc_graph *graph = component->graph;
    int32_t *seen_by;
    FC_NEW_ZEROED(run, seen_by, component->n_rows);
    *links = 0;
    for (int32_t probe = 1; probe <= PROBED_ROWS; probe++) {
        int32_t row = component->rows[(int64_t)(component->n_rows - 1) * probe / PROBED_ROWS];
        int64_t count = 0;
        for (int64_t at = graph->indptr[row];
             at < graph->indptr[row + 1] && 2 * count < component->n_rows; at++) {
            int32_t common = graph->indices[at];
            for (int64_t to = graph->indptr[common]; to < graph->indptr[common + 1]; to++) {
                int32_t *seen = &seen_by[component->all->slot[graph->indices[to]]];
                count += *seen != probe;
                *seen = probe;
            }
        }
        /* A row that reaches half of the others is taken to reach all, which saves most time. */
        *links += (double)(2 * count < component->n_rows ? count : component->n_rows);
        FC_TRY(fc_check(run));
    }
    *links *= (double)component->n_rows / PROBED_ROWS;
    fc_free(run, seen_by);
    return FC_OK;
}

static fc_status price(fc_run *run, rock_component *component, fc_link_method method, double room) {
    const double m = component->n_rows, side = (double)fc_round_up(component->n_rows, LINK_TILE);
    double edges = 0, paths = 0, words = 0, widest = 0;
    for (int32_t slot = 0; slot < component->n_rows; slot++) {
        double degree = (double)rock_degree(component->graph, component->rows[slot]);
        edges += degree;
        paths += degree * degree;
        words += FC_MIN(degree, side / 32);
        widest = FC_MAX(widest, degree);
    }
    /* The table, its bit rows, and a 64-bit row for each merged cluster if all rows pair off. */
    double table_bytes = side * side * (2 + 0.125 + 4) + 8 * words + 150 * side;
    double table_cost = 0.6 * side * side + 0.012 * side * words;
    bool table_allowed = widest <= UINT16_MAX && method != FC_LINKS_LISTS;
    double links = FC_MIN(paths, m * m);
    if (m > 16 * PROBED_ROWS && (table_cost > paths || table_bytes > room || !table_allowed))
        FC_TRY(estimate_links(run, component, &links));
    /* The lists of the rows, and those of merged clusters, which shrink as they replace them. */
    double list_bytes = 16 * links + 4 * edges + 200 * m, list_cost = paths + 8 * links + 100 * m;
    component->uses_table =
        table_allowed && (method == FC_LINKS_TABLE ||
                          (FC_MAX(table_bytes, list_bytes) <= room ? table_cost < list_cost
                                                                   : table_bytes < list_bytes));
    component->bytes = component->uses_table ? table_bytes : list_bytes;
    component->cost = component->uses_table ? table_cost : list_cost;
    return FC_OK;
}

typedef struct {
    const rock_component *components;
    const int32_t *order;
    rock_solver solve;
    void *context;
} schedule;

static fc_status solve_in_order(void *context, int64_t begin, int64_t end, int worker) {
    const schedule *job = context;
    for (int64_t i = begin; i < end; i++)
        FC_TRY(job->solve(job->context, &job->components[job->order[i]], worker));
    return FC_OK;
}

fc_status rock_solve_components(fc_run *run, const char *stage, const fc_graph *graph,
                                const rock_components *all, fc_link_method method,
                                rock_solver solve, void *context) {
    rock_component *components;
    uint64_t *by_cost;
    int32_t *order, n_linked = 0;
    const int64_t most = FC_MIN(all->count, graph->n_rows / 3);
    FC_NEW(run, components, most);
    FC_NEW(run, by_cost, most);
    FC_NEW(run, order, most);
    const double graph_bytes = 4.0 * (double)graph->indptr[graph->n_rows];
    const double room = (double)fc_bytes_left(run) - graph_bytes;
    double cost_left = 0, most_bytes = 0, n_rows = 0;
    for (int32_t c = 0; c < all->count; c++) {
        int32_t size = all->starts[c + 1] - all->starts[c];
        if (size < 3)
            continue;
        rock_component *component = &components[n_linked];
        *component = (rock_component){graph, all, all->rows + all->starts[c], c, size, false, 0, 0};
        FC_TRY(price(run, component, method, room));
        cost_left += component->cost;
        most_bytes = FC_MAX(most_bytes, component->bytes);
        n_rows += size;
        by_cost[n_linked] = fc_key_of_double(-(float)component->cost);
        order[n_linked] = n_linked;
        n_linked++;
    }
    FC_TRY(fc_require(run, graph_bytes + most_bytes));
    FC_TRY(fc_sort_by_key(run, by_cost, order, n_linked));
    FC_TRY(fc_stage(run, stage, (int64_t)n_rows));

    int32_t n_shared = 0;
    for (int32_t i = 0, workers = fc_workers(run); i < n_linked; i++) {
        const rock_component *component = &components[order[i]];
        bool alone = (n_shared == 0 && component->cost * workers > 1.2 * cost_left) ||
                     component->bytes * workers > room;
        if (alone) {
            FC_TRY(solve(context, component, 0));
            cost_left -= component->cost;
        } else {
            order[n_shared++] = order[i];
        }
    }
    FC_TRY(fc_parallel_for(run, n_shared, 1, solve_in_order,
                           &(schedule){components, order, solve, context}));
    FC_FREE_ALL(run, components, by_cost, order);
    return FC_OK;
}
