/* The three passes of DBSCAN over a grid's cells: count, join and attach. */
#include "dbscan/by_grid.h"
#include "neighbors/queries.h"
#include "spaces/terms.h"

enum { STEP = VD_LANES == 8 ? 16 : 8, METER_EVERY = 1 << 18, PAIRS_FOR_A_BOX = 2048 };

/* A task's view. `norm` and `d` are constants in the common cases. */
typedef struct {
    fc_norm norm;
    int d;
    fc_grid_job *job;
    const double *columns[FC_GRID_COLUMNS];
    const int32_t *starts;
    int64_t work;
} pass;

typedef struct {
    vd x[FC_GRID_COLUMNS];
} point;

/* False once the task should stop. */
FC_INLINE bool meter(pass *p, int64_t pairs) {
    if ((p->work += pairs) < METER_EVERY)
        return true;
    const int64_t left = atomic_fetch_sub(&p->job->work_left, p->work) - p->work;
    p->work = 0;
    return left >= 0 && fc_check(p->job->run) == FC_OK;
}

FC_INLINE point point_at(const pass *p, int64_t place) {
    point at = {{vd_zero(), vd_zero(), vd_zero()}};
    for (int c = 0; c < p->d; c++)
        at.x[c] = vd_set(p->columns[c][place]);
    return at;
}

FC_INLINE vd totals_from(const pass *p, point from, int64_t place) {
    const vd first = vd_sub(from.x[0], vd_load(p->columns[0] + place));
    vd total = p->norm == FC_SQUARES ? vd_mul(first, first) : vd_abs(first);
    for (int c = 1; c < p->d; c++)
        total = fc_add_term(p->norm, total, vd_sub(from.x[c], vd_load(p->columns[c] + place)));
    return total;
}

/* Which of the next STEP places before `end` are within the limit. */
FC_INLINE uint32_t near_from(const pass *p, point from, double limit, int64_t place, int64_t end) {
    uint32_t near = 0;
    for (int lane = 0; lane < STEP; lane += VD_LANES)
        near |= vd_bits(vd_le(totals_from(p, from, place + lane), vd_set(limit))) << lane;
    return near & (((uint32_t)1 << FC_MIN(end - place, STEP)) - 1);
}

FC_INLINE uint32_t near_cores(const pass *p, point from, double limit, int64_t place, int64_t end) {
    const uint8_t *states = p->job->states + place;
    uint64_t cores = 0;
    /* The product gathers the lowest bit of each byte, which only FC_CORE has. */
    for (int first = 0; first < STEP; first += 8) {
        uint64_t bytes = 0;
        FC_UNROLL for (int i = 0; i < 8; i++) bytes |= (uint64_t)states[first + i] << 8 * i;
        cores |= (bytes & 0x0101010101010101u) * 0x0102040810204080u >> 56 << first;
    }
    return near_from(p, from, limit, place, end) & (uint32_t)cores;
}

FC_INLINE int64_t add_near(const pass *p, int64_t mass, int64_t from, int64_t begin, int64_t end) {
    const int64_t *masses = p->job->masses, needed = p->job->job->needed;
    const point at = point_at(p, from);
    int64_t place = begin;
    do {
        const uint32_t near = near_from(p, at, p->job->grid.limit, place, end);
        mass += masses ? 0 : fc_count_bits(near);
        FC_FOR_EACH_BIT(i, masses ? near : 0) {
            mass = fc_add_mass(mass, masses[place + i], needed);
        }
    } while ((place += STEP) < end && mass < needed);
    return mass;
}

/* Rows of a cell go through the runs together, and each leaves when it has enough. */
FC_INLINE bool count_rows(pass *p, fc_grid_cursor *cursor, int64_t cell, int64_t first, int count) {
    fc_grid_job *g = p->job;
    const int64_t needed = g->job->needed;
    int64_t places[FC_BLOCK], totals[FC_BLOCK];
    int n_open = 0, n_weighed;
    for (int64_t place = first; place < first + count; place++) {
        const bool weighs = !g->masses || g->masses[place];
        g->states[place] = weighs ? FC_CORE : FC_UNSETTLED;
        places[n_open] = place;
        totals[n_open] = 0;
        n_open += weighs;
    }
    n_weighed = n_open;
    for (int run = 0; run < g->grid.n_runs && n_open; run++) {
        const fc_cell_run cells = fc_grid_run(&g->grid, cursor, cell, run);
        const int64_t begin = p->starts[cells.begin], end = p->starts[cells.end];
        int kept = 0;
        if (begin == end)
            continue;
        for (int i = 0; i < n_open; i++) {
            totals[kept] = add_near(p, totals[i], places[i], begin, end);
            places[kept] = places[i];
            kept += totals[kept] < needed;
        }
        n_open = kept;
        if (!meter(p, (end - begin) * FC_MAX(n_open, 1)))
            return false;
    }
    for (int i = 0; i < n_open; i++)
        g->states[places[i]] =
            totals[i] == (g->masses ? g->masses[places[i]] : 1) ? FC_LONELY : FC_UNSETTLED;
    g->has_core[cell] |= n_open < n_weighed;
    return true;
}

FC_INLINE bool count_cell(pass *p, fc_grid_cursor *cursor, int64_t cell) {
    fc_grid_job *g = p->job;
    const int64_t begin = p->starts[cell], end = p->starts[cell + 1], needed = g->job->needed;
    int64_t mass = g->masses ? 0 : end - begin;
    for (int64_t place = begin; g->masses && place < end && mass < needed; place++)
        mass = fc_add_mass(mass, g->masses[place], needed);
    if (mass < needed) {
        for (int64_t first = begin; first < end; first += FC_BLOCK)
            if (!count_rows(p, cursor, cell, first, (int)FC_MIN(end - first, FC_BLOCK)))
                return false;
        return true;
    }
    memset(g->states + begin, FC_CORE, end - begin);
    for (int64_t place = begin; g->masses && place < end; place++)
        g->states[place] = g->masses[place] ? FC_CORE : FC_UNSETTLED;
    g->has_core[cell] = true;
    return true;
}

/* Whether two cells have core rows that are near, or -1 to stop. Once that has cost enough, a box
 * round the second cell's rules out rows of the first. */
FC_INLINE int cells_touch(pass *p, int64_t cell, int64_t other) {
    const int64_t begin = p->starts[other], end = p->starts[other + 1];
    const uint8_t *states = p->job->states;
    const double limit = p->job->grid.limit;
    double low[FC_GRID_COLUMNS] = {0}, high[FC_GRID_COLUMNS] = {0};
    bool boxed = false;
    for (int64_t from = p->starts[cell], misses = 0; from < p->starts[cell + 1]; from++) {
        if (states[from] != FC_CORE)
            continue;
        const point at = point_at(p, from);
        vd bound = vd_zero();
        for (int c = 0; boxed && c < p->d; c++)
            bound = fc_add_term(p->norm, bound, fc_gap(at.x[c], vd_set(low[c]), vd_set(high[c])));
        if (boxed && vd_bits(vd_lt(vd_set(limit), bound)))
            continue;
        for (int64_t place = begin; place < end; place += STEP)
            if (near_cores(p, at, limit, place, end))
                return 1;
        if (!meter(p, end - begin))
            return -1;
        if (boxed || ++misses < 8 || misses * (end - begin) < PAIRS_FOR_A_BOX)
            continue;
        boxed = true;
        for (int c = 0; c < p->d; c++) {
            low[c] = INFINITY;
            high[c] = -INFINITY;
            for (int64_t place = begin; place < end; place++)
                if (states[place] == FC_CORE) {
                    low[c] = FC_MIN(low[c], p->columns[c][place]);
                    high[c] = FC_MAX(high[c], p->columns[c][place]);
                }
        }
    }
    return 0;
}

/* Looks only at earlier cells, which have mostly been joined to each other by now. */
FC_INLINE bool join_cell(pass *p, fc_grid_cursor *cursor, int64_t cell) {
    fc_grid_job *g = p->job;
    if (!g->has_core[cell])
        return true;
    int32_t root = fc_find(g->parents, (int32_t)cell);
    for (int run = 0; run < g->grid.n_runs; run++) {
        if (g->grid.offsets[run] > 0)
            continue;
        const fc_cell_run cells = fc_grid_run(&g->grid, cursor, cell, run);
        const int64_t end = FC_MIN(cells.end, cell);
        uint32_t apart = 0;
        for (int i = 0; i <= 2 * FC_GRID_REACH; i++) {
            const int64_t other = FC_MIN(cells.begin + i, cell);
            const int32_t parent = atomic_load_explicit(&g->parents[other], memory_order_relaxed);
            apart |= (uint32_t)((other < end) & g->has_core[other] & (parent != root)) << i;
        }
        FC_FOR_EACH_BIT(i, apart) {
            const int32_t other = (int32_t)(cells.begin + i);
            const int touch = fc_find(g->parents, other) == root ? 0 : cells_touch(p, cell, other);
            if (touch < 0)
                return false;
            if (touch) {
                fc_unite(g->parents, root, other);
                root = fc_find(g->parents, root);
            }
        }
    }
    return true;
}

FC_INLINE bool attach_cell(pass *p, fc_grid_cursor *cursor, int64_t cell) {
    fc_grid_job *g = p->job;
    const fc_space *space = g->grid.space;
    int32_t begins[FC_GRID_RUNS], ends[FC_GRID_RUNS], *labels = g->result->labels;
    int n_runs = -1;
    for (int64_t from = p->starts[cell]; from < p->starts[cell + 1]; from++) {
        if (g->states[from] != FC_UNSETTLED)
            continue;
        if (n_runs < 0)
            for (int run = n_runs = 0; run < g->grid.n_runs; run++) {
                const fc_cell_run cells = fc_grid_run(&g->grid, cursor, cell, run);
                begins[n_runs] = p->starts[cells.begin];
                ends[n_runs] = p->starts[cells.end];
                n_runs += cells.begin < cells.end;
            }
        const int32_t row = g->grid.rows[from];
        const point at = point_at(p, from);
        double limit = g->grid.limit, totals[STEP];
        int32_t nearest = -1;
        for (int run = 0; run < n_runs; run++) {
            for (int64_t place = begins[run]; place < ends[run]; place += STEP) {
                const uint32_t near = near_cores(p, at, limit, place, ends[run]);
                for (int lane = 0; near && lane < STEP; lane += VD_LANES)
                    vd_store(totals + lane, totals_from(p, at, place + lane));
                FC_FOR_EACH_BIT(i, near) {
                    const fc_neighbor found = {totals[i], g->grid.rows[place + i]};
                    fc_keep_nearer(space, row, space, found, &nearest, &limit);
                }
                p->work += STEP * fc_count_bits(near);
            }
            if (!meter(p, ends[run] - begins[run]))
                return false;
        }
        if (nearest >= 0)
            labels[row] = labels[nearest];
    }
    return true;
}

typedef enum { COUNT, JOIN, ATTACH } step;

FC_INLINE void visit_cells(fc_norm norm, int d, step kind, fc_grid_job *g, int64_t begin,
                           int64_t end) {
    double *const *columns = g->grid.columns;
    pass p = {norm, d, g, {columns[0], columns[1], columns[2]}, g->grid.starts, 0};
    fc_grid_cursor cursor;
    fc_grid_seek(&g->grid, begin, &cursor);
    for (int64_t cell = begin; cell < end; cell++)
        if (!(kind == COUNT  ? count_cell(&p, &cursor, cell)
              : kind == JOIN ? join_cell(&p, &cursor, cell)
                             : attach_cell(&p, &cursor, cell)))
            return;
}

FC_INLINE fc_status visit_any_cells(step kind, fc_grid_job *g, int64_t begin, int64_t end) {
    const int d = (int)FC_MIN(g->grid.n_columns, FC_GRID_COLUMNS);
    const fc_norm norm = g->grid.space->metric->norm;
    if (g->work_left < 0)
        return FC_OK;
    if (norm == FC_SQUARES && d == 2)
        visit_cells(FC_SQUARES, 2, kind, g, begin, end);
    else if (norm == FC_SQUARES && d == 3)
        visit_cells(FC_SQUARES, 3, kind, g, begin, end);
    else if (norm == FC_SQUARES || norm == FC_WIDEST)
        visit_cells(norm, d, kind, g, begin, end);
    else
        FC_FALSE_CLAIM();
    return FC_OK;
}

fc_status FC_SIMD(fc_grid_count)(void *job, int64_t begin, int64_t end, int worker) {
    (void)worker;
    return visit_any_cells(COUNT, job, begin, end);
}

fc_status FC_SIMD(fc_grid_join)(void *job, int64_t begin, int64_t end, int worker) {
    (void)worker;
    return visit_any_cells(JOIN, job, begin, end);
}

fc_status FC_SIMD(fc_grid_attach)(void *job, int64_t begin, int64_t end, int worker) {
    (void)worker;
    return visit_any_cells(ATTACH, job, begin, end);
}
