/* Distances between two sets of sparse rows. A few rows of the smaller set, the places, are laid
 * side by side over the columns that any of them stores, and each line of the other walks those.
 * Lanes hold different pairs, and a column that a pair lacks adds 0, so each sum keeps the bits of
 * the dense one. */
#include "spaces/sparse_tile.h"

#include "spaces/merge.h"
#include "spaces/terms.h"

enum { PLACES = 2 * FC_GROUP, VECTORS = PLACES / VD_LANES, COLUMNS = 128, LINES = 64 };
#define NO_COLUMN INT32_MAX

typedef struct {
    const fc_space *space;
    const int32_t *rows;
    int64_t first, count, stride; /* the last is in the output */
} side;

FC_INLINE fc_cursor cursor_at(const side *s, int64_t i) {
    return fc_cursor_of(s->space, s->rows ? s->rows[s->first + i] : s->first + i);
}

typedef struct {
    fc_cursor cursors[PLACES];
    uint64_t tournament[2 * PLACES]; /* of column * PLACES + place, with the least at [1] */
    int32_t columns[COLUMNS + 1];    /* those laid out, and then the next */
    _Alignas(64) double values[COLUMNS][PLACES];
} stretch;

FC_INLINE uint64_t enter_next(stretch *s, uint64_t place) {
    const fc_cursor *c = &s->cursors[place];
    uint64_t key = (uint64_t)(c->at < c->end ? c->rows.indices[c->at] : NO_COLUMN) * PLACES + place;
    FC_UNROLL for (uint64_t width = PLACES; width > 1; width /= 2, place /= 2) {
        s->tournament[width + place] = key;
        key = FC_MIN(key, s->tournament[width + (place ^ 1)]);
    }
    return s->tournament[1] = key;
}

static void open_places(stretch *s, const side *places, int64_t begin, int64_t count) {
    memset(s->tournament, 0xFF, sizeof s->tournament);
    for (int64_t place = 0; place < count; place++) {
        s->cursors[place] = cursor_at(places, begin + place);
        enter_next(s, (uint64_t)place);
    }
}

/* Returns the first column that is left for later. */
static int32_t lay_out(stretch *s) {
    int count = 0;
    memset(s->values, 0, sizeof s->values);
    for (uint64_t key = s->tournament[1], last = UINT64_MAX;;) {
        const uint64_t column = key / PLACES, place = key % PLACES;
        count += column != last;
        s->columns[count - 1] = (int32_t)(last = column);
        if (count > COLUMNS || column == NO_COLUMN)
            return (int32_t)column;
        s->values[count - 1][place] = fc_take_if(&s->cursors[place], true);
        key = enter_next(s, place);
    }
}

FC_INLINE void walk(fc_norm norm, const stretch *s, int32_t stop, fc_cursor *line, double *sums) {
    static const double ABSENT[PLACES];
    fc_cursor x = *line;
    vd totals[VECTORS];
    FC_UNROLL for (int v = 0; v < VECTORS; v++) totals[v] = vd_load(sums + v * VD_LANES);
    for (int at = 0;;) {
        const int32_t next = x.at < x.end ? FC_MIN(x.rows.indices[x.at], stop) : stop;
        const vd value = vd_set(next < stop ? fc_take_if(&x, true) : 0);
        for (; s->columns[at] < next; at++)
            FC_UNROLL for (int v = 0; v < VECTORS; v++) totals[v] =
                fc_add_term(norm, totals[v], vd_load(s->values[at] + v * VD_LANES));
        if (next == stop)
            break;
        const bool is_shared = s->columns[at] == next;
        const double *others = is_shared ? s->values[at] : ABSENT;
        FC_UNROLL for (int v = 0; v < VECTORS; v++) totals[v] =
            fc_add_term(norm, totals[v], vd_sub(value, vd_load(others + v * VD_LANES)));
        at += is_shared;
    }
    FC_UNROLL for (int v = 0; v < VECTORS; v++) vd_store(sums + v * VD_LANES, totals[v]);
    line->at = x.at;
}

static void meet_places(fc_norm norm, stretch *s, fc_cursor *lines, int64_t n_lines,
                        double sums[][PLACES]) {
    memset(sums, 0, (size_t)n_lines * sizeof *sums);
    for (int32_t stop = 0; stop != NO_COLUMN;) {
        stop = lay_out(s);
        for (int64_t i = 0; i < n_lines; i++)
            switch (norm) {
#define CASE(constant)                               \
    case constant:                                   \
        walk(constant, s, stop, &lines[i], sums[i]); \
        break;
                CASE(FC_SQUARES)
                CASE(FC_ABSOLUTES) CASE(FC_WIDEST) CASE(FC_MISMATCHES) default : FC_FALSE_CLAIM();
            }
    }
}

void FC_SIMD(fc_sparse_tile)(fc_norm norm, const fc_space *space, const int32_t *rows,
                             int64_t first, int64_t count, const fc_panel *panel, int64_t begin,
                             int64_t end, double *out, int64_t stride) {
    const side named = {space, rows, first, count, stride};
    const side packed = {panel->space, panel->rows, begin, end - begin, 1};
    const side *few = count < packed.count ? &named : &packed;
    const side *many = few == &named ? &packed : &named;
    stretch s;
    fc_cursor lines[LINES];
    double sums[LINES][PLACES];
    for (int64_t top = 0; top < many->count; top += LINES)
        for (int64_t left = 0; left < few->count; left += PLACES) {
            const int64_t n_lines = FC_MIN(many->count - top, LINES);
            const int64_t width = FC_MIN(few->count - left, PLACES);
            for (int64_t i = 0; i < n_lines; i++)
                lines[i] = cursor_at(many, top + i);
            open_places(&s, few, left, width);
            meet_places(norm, &s, lines, n_lines, sums);
            for (int64_t i = 0; i < n_lines; i++)
                for (int64_t j = 0; j < width; j++)
                    out[(top + i) * many->stride + (left + j) * few->stride] = sums[i][j];
        }
}
