/* Reads the bounds of all pairs between the two clusters, and measures those that rounding to 16
 * bits could have put below the farthest so far. The distance of record decides close calls. */
#include "linkage/farthest_cells.h"

#include <string.h>

enum { LINES_PER_TASK = 64, WORK_PER_CHECK = 1 << 18 };

FC_INLINE int64_t line_start(int64_t row) { return row * (row - 1) / 2; }

static fc_status copy_lines(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_farthest_cells *f = context;
    for (int64_t row = begin; row < end; row++) {
        memcpy(f->bounds + line_start(row), f->table->cells + row * f->table->stride,
               (size_t)row * sizeof *f->bounds);
        f->next[row] = -1, f->last[row] = (int32_t)row;
    }
    return FC_OK;
}

fc_status fc_farthest_cells_open(fc_run *run, fc_farthest_cells *f, const fc_groups *rows,
                                 const fc_sites *sites, const fc_gap_table *table) {
    const int64_t n = sites->count;
    *f = (fc_farthest_cells){.rows = rows, .sites = sites, .table = table};
    FC_NEW(run, f->bounds, line_start(n));
    FC_NEW(run, f->next, n);
    FC_NEW(run, f->last, n);
    FC_NEW(run, f->listed, n);
    return fc_parallel_for(run, n, LINES_PER_TASK, copy_lines, f);
}

void fc_farthest_cells_close(fc_run *run, fc_farthest_cells *f) {
    FC_FREE_ALL(run, f->bounds, f->next, f->last, f->listed);
}

void fc_farthest_cells_merge(fc_farthest_cells *f, int32_t kept, int32_t joining) {
    f->next[f->last[kept]] = joining;
    f->last[kept] = f->last[joining];
}

static void offer(fc_isa isa, const fc_farthest_cells *f, int32_t i, int32_t j,
                  fc_farthest_pair *best) {
    const fc_space *space = f->rows->space;
    const int64_t d = f->sites->n_columns;
    const double *anchors = f->sites->anchors;
    const double square =
        FC_KERNEL(isa, fc_wide_gap)(anchors + i * d, NULL, anchors + j * d, NULL, d);
    bool is_farther = square > best->square;
    best->n_measured++;
    if (fabs(square - best->square) <= f->rows->doubt * square) {
        is_farther = fc_reduced_distance(space, i, space, j) >
                     fc_reduced_distance(space, best->rows[0], space, best->rows[1]);
        best->n_measured += 16;
    }
    if (is_farther)
        best->rows[0] = i, best->rows[1] = j, best->square = square;
}

fc_farthest_pair fc_find_farthest(fc_run *run, const fc_farthest_cells *f, int32_t a, int32_t b,
                                  float bound, int64_t most_measured) {
    const fc_gap_table *t = f->table;
    fc_farthest_pair best = {.rows = {a, b}, .square = -1};
    float floor = fc_least_cell(t, bound);
    int64_t count = 0, work = 0;
    for (int32_t j = b; j >= 0; j = f->next[j])
        f->listed[count++] = j;
    for (int32_t i = a; i >= 0; i = f->next[i], best.n_read += count, work += count)
        for (int64_t at = 0; at < count; at++) {
            const int32_t j = f->listed[at];
            if (f->bounds[line_start(FC_MAX(i, j)) + FC_MIN(i, j)] < floor && work < WORK_PER_CHECK)
                continue;
            offer(run->isa, f, i, j, &best);
            floor = FC_MAX(floor, fc_least_cell(t, best.square * t->scale * t->scale));
            work = work < WORK_PER_CHECK ? work + f->sites->n_columns : 0;
            if (best.n_measured > most_measured || (!work && fc_check(run) != FC_OK))
                return best;
        }
    return best;
}
