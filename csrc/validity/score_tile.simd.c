/* Squared distances as |x|^2 + |y|^2 - 2 x.y, about a row that lies near the lines x.
 *
 * In d columns that errs by at most 4 (d + 4) u (|x|^2 + |y|^2), for the unit roundoff u, and
 * |y|^2 <= 2 |x|^2 + 2 s for the true square s. So a square above a share of |x|^2 is good, and any
 * group of places that holds another is measured again by differences. Products are not fused,
 * which keeps the bits the same on every level. */
#include "validity/score_tile.h"

#include "spaces/products.h"
#include "validity/line_sums.h"

/* Left alone, gcc loads a value again for each use, puts off the additions and spills. */
#if defined(__GNUC__) && VD_LANES > 2
#define KEEP_IN_REGISTER(vector) __asm__ volatile("" : "+v"(vector))
#define KEEP_ROLLED _Pragma("GCC unroll 1")
#else
#define KEEP_IN_REGISTER(vector) ((void)0)
#define KEEP_ROLLED
#endif

#define TOLERANCE 1e-9

enum {
    LINES = FC_SCORE_LINES,
    STRIDE = FC_SCORE_STRIDE,
    ROWS = FC_GROUP_VECTORS > 2 ? 8 / FC_GROUP_VECTORS : 4,
    GROUPS = FC_GROUP_VECTORS > 1 ? 1 : 2,
    VECTORS = GROUPS * FC_GROUP_VECTORS,
    SLAB = 128
};
_Static_assert(ROWS *VECTORS <= (int)FC_SCORE_LEAST_COLUMNS,
               "`settle` takes a column for each vector");

/* In scratch, a group is its centred columns and then their sums of squares. */
static void centre_groups(const fc_score_block *block, int64_t begin, int64_t end, double factor,
                          double *out) {
    const fc_panel *plain = &block->panel->rows.plain;
    const double *centre = fc_panel_at(plain, block->centre);
    const int64_t size = plain->n_columns * FC_GROUP;
    for (int64_t place = begin; place < end; place += FC_GROUP, out += size + FC_GROUP) {
        const double *values = fc_panel_at(plain, place);
        vd squares[FC_GROUP_VECTORS];
        for (int v = 0; v < FC_GROUP_VECTORS; v++)
            squares[v] = vd_zero();
        for (int64_t at = 0; at < size; at += FC_GROUP)
            for (int v = 0; v < FC_GROUP_VECTORS; v++) {
                const vd gap = vd_sub(vd_load(values + at + v * VD_LANES), vd_set(centre[at]));
                vd_store(out + at + v * VD_LANES, vd_mul(gap, vd_set(factor)));
                squares[v] = vd_add(squares[v], vd_mul(gap, gap));
            }
        for (int v = 0; v < FC_GROUP_VECTORS; v++)
            vd_store(out + size + v * VD_LANES, squares[v]);
    }
}

FC_INLINE double *scratch_of(const fc_score_block *block) {
    return block->panel->scratch + block->worker * block->panel->scratch_size;
}

void FC_SIMD(fc_open_block)(const fc_score_block *block) {
    if (block->panel->sparse.postings)
        fc_index_places(&block->panel->sparse, &block->panel->rows.plain, block->begin, block->end,
                        block->worker);
    if (block->panel->scratch)
        centre_groups(block, block->begin, block->end, 1,
                      scratch_of(block) + LINES * (block->panel->rows.plain.n_columns + 1));
}

typedef enum { GOES_ON, HALVES, TAKES_ROOTS, SUMS_ROOTS } ending;

typedef struct {
    const double *x, *y; /* at the next column */
    int64_t group_size;
    vd totals[ROWS][VECTORS];
} product;

FC_INLINE vd places_at(const product *p, int64_t at, int v) {
    return vd_load(p->y + at + v / FC_GROUP_VECTORS * p->group_size +
                   v % FC_GROUP_VECTORS * VD_LANES);
}

FC_INLINE void add_column(product *p) {
    vd y[VECTORS];
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        y[v] = places_at(p, 0, v);
        KEEP_IN_REGISTER(y[v]);
    }
    FC_UNROLL for (int r = 0; r < ROWS; r++) {
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            p->totals[r][v] = vd_add(p->totals[r][v], vd_mul(vd_set(p->x[r]), y[v]));
            KEEP_IN_REGISTER(p->totals[r][v]);
        }
    }
    p->x += FC_GROUP, p->y += FC_GROUP;
}

/* A block of squares that is still to be finished. */
typedef struct {
    double *cells, *strands, *by_column;
    vd least;
} debt;

/* Roots have a unit of their own, so they are taken between the next block's columns. */
FC_INLINE void settle(ending ends, debt *owed, product *p, int spacing) {
    KEEP_ROLLED for (int r = 0; r < ROWS; r++) {
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            const vd squares = vd_load(owed->cells + v * VD_LANES);
            const vd distances = ends == HALVES ? vd_mul(squares, vd_set(0.5)) : vd_sqrt(squares);
            owed->least = vd_min(owed->least, squares);
            if (ends == SUMS_ROOTS) {
                double *strand = owed->strands + r * FC_GROUP + v % FC_GROUP_VECTORS * VD_LANES;
                double *column = owed->by_column + v * VD_LANES;
                vd_store(strand, vd_add(vd_load(strand), distances));
                vd_store(column, vd_add(vd_load(column), distances));
            } else {
                vd_store(owed->cells + v * VD_LANES, distances);
            }
            FC_UNROLL for (int step = 0; step < spacing; step++) add_column(p);
        }
        owed->cells += ends == SUMS_ROOTS ? VECTORS * VD_LANES : STRIDE;
    }
}

typedef struct {
    const double *lines;
    int64_t n_columns, width;
    double *out;                 /* a tile, or with SUMS_ROOTS room for one block */
    double *strands, *by_column; /* for SUMS_ROOTS */
} expansion;

/* Adds the columns [first, last) to all cells. If that ends them, it returns the least square. */
FC_INLINE double add_slab(ending ends, int spacing, expansion e, int64_t first, int64_t last) {
    const int64_t group_size = (e.n_columns + 1) * FC_GROUP;
    const int64_t squares = (e.n_columns - first) * FC_GROUP;
    const int64_t stride = ends == SUMS_ROOTS ? VECTORS * VD_LANES : STRIDE;
    const double *places = e.lines + LINES / FC_GROUP * group_size + first * FC_GROUP;
    debt owed = {.least = vd_set(INFINITY)};
    for (int64_t left = 0; left < e.width; left += GROUPS * FC_GROUP, places += GROUPS * group_size)
        for (uint64_t top = 0; top < LINES; top += ROWS) {
            double *cells = ends == SUMS_ROOTS ? e.out : e.out + top * STRIDE + left;
            product p;
            p.x = e.lines + top / FC_GROUP * group_size + top % FC_GROUP + first * FC_GROUP;
            p.y = places, p.group_size = group_size;
            FC_UNROLL for (int r = 0; r < ROWS; r++) {
                FC_UNROLL for (int v = 0; v < VECTORS; v++) p.totals[r][v] =
                    first ? vd_load(cells + r * stride + v * VD_LANES)
                          : vd_add(vd_set(p.x[squares + r]), places_at(&p, squares, v));
            }
            if (ends != GOES_ON && owed.cells)
                settle(ends, &owed, &p, spacing);
            while (p.y < places + (last - first) * FC_GROUP)
                add_column(&p);
            FC_UNROLL for (int r = 0; r < ROWS; r++) {
                FC_UNROLL for (int v = 0; v < VECTORS; v++)
                    vd_store(cells + r * stride + v * VD_LANES, p.totals[r][v]);
            }
            owed.cells = cells;
            if (ends == SUMS_ROOTS)
                owed.strands = e.strands + top * FC_GROUP, owed.by_column = e.by_column + left;
        }
    if (ends != GOES_ON)
        settle(ends, &owed, NULL, 0);
    return vd_least(owed.least);
}

FC_INLINE double end_with_roots(ending ends, expansion e, int64_t first) {
    return e.n_columns < 2 * ROWS * VECTORS ? add_slab(ends, 1, e, 0, e.n_columns)
                                            : add_slab(ends, 2, e, first, e.n_columns);
}

/* The least square that is good on this line. */
static double limit_of(const double *lines, int64_t d, int64_t line) {
    const double square = lines[(line / FC_GROUP * (d + 1) + d) * FC_GROUP + line % FC_GROUP];
    return 16 * (double)(d + 4) * 0x1p-53 / TOLERANCE * square + FC_LEAST_SQUARE;
}

/* Roots of negative squares are NaN, and so fail too. */
static bool is_good(const double *group, double limit) {
    unsigned good = 0;
    for (int v = 0; v < FC_GROUP_VECTORS; v++)
        good |= vd_bits(vd_lt(vd_set(limit), vd_load(group + v * VD_LANES))) << v * VD_LANES;
    return good == (1u << FC_GROUP) - 1;
}

static void mend_line(const fc_score_block *block, int64_t place, double limit, double *line) {
    const int64_t width = block->end - block->begin;
    for (int64_t from = 0, to; from < width; from = to + FC_GROUP) {
        for (to = from; to < width && !is_good(line + to, limit);)
            to += FC_GROUP;
        if (to > from)
            fc_self_tile(block->panel->run, &block->panel->rows, place, place + 1,
                         block->begin + from, block->begin + to, line + from, STRIDE);
    }
}

void FC_SIMD(fc_score_tile)(const fc_score_block *block, int64_t top, int64_t bottom, double *out) {
    const fc_self_panel *rows = &block->panel->rows;
    if (block->panel->sparse.postings) {
        for (int64_t place = top; place < bottom; place++, out += STRIDE)
            fc_sparse_score_line(&block->panel->sparse, &rows->plain, place, block->begin,
                                 block->end, block->worker, out);
        return;
    }
    if (!block->panel->scratch) {
        fc_self_tile(block->panel->run, rows, top, bottom, block->begin, block->end, out, STRIDE);
        return;
    }
    const int64_t d = rows->plain.n_columns;
    const bool takes_root = rows->plain.space->metric->finishing == FC_ROOT;
    double *lines = scratch_of(block);
    centre_groups(block, top, bottom, -2, lines);
    const expansion e = {lines, d, block->end - block->begin, out, NULL, NULL};
    int64_t first = 0;
    for (; d - first >= 3 * SLAB / 2; first += SLAB)
        add_slab(GOES_ON, 0, e, first, first + SLAB);
    const double least =
        takes_root ? end_with_roots(TAKES_ROOTS, e, first) : add_slab(HALVES, 0, e, first, d);
    for (int64_t i = 0; i < bottom - top; i++) {
        const double limit = limit_of(lines, d, i);
        if (least <= 2 * limit)
            mend_line(block, top + i, takes_root ? sqrt(limit) : limit / 2, out + i * STRIDE);
    }
}

bool FC_SIMD(fc_score_sums)(const fc_score_block *block, int64_t top, double *by_line,
                            double *by_column) {
    const fc_panel *plain = &block->panel->rows.plain;
    const int64_t d = plain->n_columns;
    if (!block->panel->scratch || plain->space->metric->finishing != FC_ROOT || d > SLAB)
        return false;
    _Alignas(64) double cells[ROWS * VECTORS * VD_LANES], strands[LINES * FC_GROUP] = {0};
    _Alignas(64) double columns[FC_SCORE_WIDTH] = {0};
    double *lines = scratch_of(block);
    centre_groups(block, top, top + LINES, -2, lines);
    const double least = end_with_roots(
        SUMS_ROOTS, (expansion){lines, d, FC_SCORE_WIDTH, cells, strands, columns}, 0);
    for (int i = 0; i < LINES; i++) {
        if (least <= limit_of(lines, d, i))
            return false;
        by_line[i] = fc_sum_of_group(strands + i * FC_GROUP);
    }
    for (int i = 0; i < FC_SCORE_WIDTH; i++)
        by_column[i] += columns[i];
    return true;
}
