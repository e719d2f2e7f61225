/* The tile in which two blocks meet. See sparse_blocks.h.
 *
 * One block gives the lines and the other the places. A cell of the tile has the sums of a couple
 * of lines and of ACROSS places, line by line. A lane whose rows both lack a column adds 0. */
#include "spaces/sparse_blocks.h"

#include "spaces/half_chords.h"
#include "spaces/terms.h"

enum {
    CELL = VD_LANES > 4 ? VD_LANES : 4,
    VECTORS = CELL / VD_LANES,
    ACROSS = CELL / 2,
    HEIGHT = FC_BLOCK_ROWS / 2,
    WIDTH = FC_BLOCK_ROWS / ACROSS,
    STRIDE = (WIDTH + 1) * CELL, /* odd in cells, to spread a column of them over the cache */
    COLUMNS_PER_CHECK = 1 << 12
};

typedef struct {
    _Alignas(64) double sums[HEIGHT * STRIDE];
    double places[WIDTH][CELL];     /* a shared column's values, and otherwise 0 */
    double lacks[HEIGHT + 1][CELL]; /* 0 where a couple of lines stores it, else all bits */
    double of_line[2][CELL], of_place[ACROSS][CELL]; /* all bits in the lanes of each */
} tile;

#define EACH_VECTOR FC_UNROLL for (int v = 0, lane = 0; v < VECTORS; v++, lane += VD_LANES)

FC_INLINE void spread(const fc_couple *c, double (*lanes)[CELL], vd cell[VECTORS]) {
    EACH_VECTOR cell[v] = vd_or(vd_and(vd_set(c->values[0]), vd_load(lanes[0] + lane)),
                                vd_and(vd_set(c->values[1]), vd_load(lanes[1] + lane)));
}

/* By whole vectors, since a load can't be served from two smaller stores that are under way. */
FC_INLINE void set_cell(double *cell, vd value) { EACH_VECTOR vd_store(cell + lane, value); }

FC_INLINE void join(fc_norm norm, double *sum, vd term) {
    vd_store(sum, norm == FC_WIDEST ? vd_max(vd_load(sum), term) : vd_add(vd_load(sum), term));
}

FC_INLINE void add_lines(fc_norm norm, bool is_shared, tile *t, const fc_couple *c) {
    double *sums = t->sums + c->couple * STRIDE;
    vd x[VECTORS];
    spread(c, t->of_line, x);
    FC_UNROLL for (int j = 0; j < WIDTH; j++) EACH_VECTOR {
        const vd gap = is_shared ? vd_sub(x[v], vd_load(t->places[j] + lane)) : x[v];
        double *sum = sums + j * CELL + lane;
        vd_store(sum, fc_add_term(norm, vd_load(sum), gap));
    }
}

FC_INLINE void add_places(fc_norm norm, bool is_shared, tile *t, const fc_couple *c) {
    const uint32_t place = 2 * (uint32_t)c->couple;
    double *sums = t->sums + place / ACROSS * CELL;
    vd terms[VECTORS];
    spread(c, t->of_place + place % ACROSS, terms);
    EACH_VECTOR terms[v] = fc_add_term(norm, vd_zero(), terms[v]);
    FC_UNROLL for (int i = 0; i < HEIGHT; i++) EACH_VECTOR {
        join(norm, sums + i * STRIDE + lane,
             is_shared ? vd_and(terms[v], vd_load(t->lacks[i] + lane)) : terms[v]);
    }
}

/* The lines that store the column take their differences from all places. The others take the
 * places' own terms. */
FC_INLINE void add_shared(fc_norm norm, tile *t, const fc_couple **lines,
                          const fc_couple **places) {
    const int32_t column = (*lines)->column;
    const fc_couple *x = *lines, *y = *places;
    do {
        const uint32_t place = 2 * (uint32_t)y->couple;
        double *cell = t->places[place / ACROSS];
        vd values[VECTORS];
        spread(y, t->of_place + place % ACROSS, values);
        EACH_VECTOR vd_store(cell + lane, vd_or(vd_load(cell + lane), values[v]));
    } while ((++y)->column == column);
    do {
        add_lines(norm, true, t, x);
        set_cell(t->lacks[x->couple], vd_zero());
    } while ((++x)->column == column);
    for (const fc_couple *c = *places; c < y; c++) {
        add_places(norm, true, t, c);
        set_cell(t->places[2 * (uint32_t)c->couple / ACROSS], vd_zero());
    }
    for (const fc_couple *c = *lines; c < x; c++)
        set_cell(t->lacks[c->couple], vd_load(t->lacks[HEIGHT]));
    *lines = x, *places = y;
}

FC_INLINE fc_status meet(fc_norm norm, fc_run *run, tile *t, const fc_couple *x,
                         const fc_couple *y) {
    for (uint32_t n_steps = 1;; n_steps++) {
        if (x->column < y->column)
            add_lines(norm, false, t, x++);
        else if (y->column < x->column)
            add_places(norm, false, t, y++);
        else if (x->column != FC_END_OF_BLOCK)
            add_shared(norm, t, &x, &y);
        else
            return fc_check(run);
        if (n_steps % COLUMNS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
}

static fc_status fill(fc_run *run, const fc_sparse_blocks *blocks, int64_t top, int64_t left,
                      tile *t) {
    const fc_couple *x = fc_block_at(blocks, top), *y = fc_block_at(blocks, left);
    memset(t->sums, 0, sizeof t->sums);
    switch (blocks->norm) {
    case FC_SQUARES:
        return meet(FC_SQUARES, run, t, x, y);
    case FC_ABSOLUTES:
        return meet(FC_ABSOLUTES, run, t, x, y);
    case FC_WIDEST:
        return meet(FC_WIDEST, run, t, x, y);
    case FC_MISMATCHES:
        return meet(FC_MISMATCHES, run, t, x, y);
    case FC_POWERS:
    case FC_NO_NORM:
        break;
    }
    FC_FALSE_CLAIM();
}

static void finish(const fc_space *space, tile *t) {
    const fc_finishing finishing = space->metric->finishing;
    const vd n_columns = vd_set((double)space->points.n_columns);
    for (double *sum = t->sums; sum < t->sums + HEIGHT * STRIDE; sum += VD_LANES)
        if (finishing == FC_ROOT)
            vd_store(sum, vd_sqrt(vd_load(sum)));
        else if (finishing == FC_HALF)
            vd_store(sum, fc_half_chords(vd_load(sum)));
        else if (finishing == FC_PER_COLUMN)
            vd_store(sum, vd_div(vd_load(sum), n_columns));
}

fc_status FC_SIMD(fc_sparse_block_lines)(fc_run *run, const fc_sparse_blocks *blocks, int64_t first,
                                         double *values, const int64_t *starts) {
    const int64_t n = blocks->space->n_rows;
    tile t = {0};
    memset(t.lacks, 0xFF, sizeof t.lacks);
    for (int lane = 0; lane < CELL; lane++) {
        memset(&t.of_line[lane / ACROSS][lane], 0xFF, sizeof(double));
        memset(&t.of_place[lane % ACROSS][lane], 0xFF, sizeof(double));
    }
    for (int64_t left = first; left < n; left += FC_BLOCK_ROWS) {
        FC_TRY(fill(run, blocks, first, left, &t));
        finish(blocks->space, &t);
        const int64_t width = FC_MIN(FC_BLOCK_ROWS, n - left);
        for (int64_t i = 0; i < FC_MIN(FC_BLOCK_ROWS, n - first); i++) {
            const double *cells = t.sums + i / 2 * STRIDE + i % 2 * ACROSS;
            double *line = values + (starts[first + i] + left);
            if (left > first && width == FC_BLOCK_ROWS)
                for (int j = 0; j < WIDTH; j++)
                    memcpy(line + j * ACROSS, cells + j * CELL, ACROSS * sizeof *line);
            else
                for (int64_t j = left > first ? 0 : i + 1; j < width; j++)
                    line[j] = cells[j / ACROSS * CELL + j % ACROSS];
        }
    }
    return FC_OK;
}
