/* The all-pairs kernel. Lanes hold different pairs, so each sum runs in column order. A block of
 * rows by vectors stays in registers; very wide rows are taken a slab of columns at a time. */
#include "spaces/half_chords.h"
#include "spaces/terms.h"

enum {
    SLAB = 512,
    ROWS = FC_GROUP_VECTORS > 2 ? 2 : 4,
    GROUPS = VEC_REGISTERS / 2 / ROWS / FC_GROUP_VECTORS > 1
        ? VEC_REGISTERS / 2 / ROWS / FC_GROUP_VECTORS
        : 1
};

typedef struct {
    const double *rows[ROWS];
    int64_t n_columns, group_size, stride;
    bool resumes, takes_root;
    double minus_one;
} slab;

FC_INLINE void take_root(double *cells, int64_t stride, int n_vectors, int64_t which) {
    cells += (uint64_t)which / n_vectors * stride + (uint64_t)which % n_vectors * VD_LANES;
    vd_store(cells, vd_sqrt(vd_load(cells)));
}

/* Roots have a unit of their own, so a block takes those of the block before it, `owed`, one a
 * column. It leaves its own to the next block if it `defers`. */
FC_INLINE void block(fc_norm norm, int n_rows, int n_groups, const slab *s, const double *values,
                     double *out, double *owed, bool defers) {
    const int n_vectors = n_groups * FC_GROUP_VECTORS;
    const vd minus_one = vd_set(s->minus_one);
    vd totals[ROWS][GROUPS * FC_GROUP_VECTORS];
    FC_UNROLL for (int r = 0; r < n_rows; r++) {
        FC_UNROLL for (int v = 0; v < n_vectors; v++) totals[r][v] =
            s->resumes ? vd_load(out + r * s->stride + v * VD_LANES) : vd_zero();
    }
    const int64_t stride = s->stride, n_columns = s->n_columns;
    const int64_t n_owed = norm == FC_SQUARES && owed ? n_rows * n_vectors : 0;
    for (int64_t column = 0; column < n_columns; column++, values += FC_GROUP) {
        if (column < n_owed)
            take_root(owed, stride, n_vectors, column);
        FC_UNROLL for (int v = 0; v < n_vectors; v++) {
            const vd y = vd_load(values + v / FC_GROUP_VECTORS * s->group_size +
                                 v % FC_GROUP_VECTORS * VD_LANES);
            FC_UNROLL for (int r = 0; r < n_rows; r++) {
                /* x + -1 * y has the bits of x - y, and gives work to idle multipliers. */
                const vd x = vd_set(s->rows[r][column]);
                const bool fused = VD_LANES > 2 && (norm != FC_SQUARES || (r + v) % 2);
                totals[r][v] =
                    fc_add_term(norm, totals[r][v], fused ? vd_fma(y, minus_one, x) : vd_sub(x, y));
            }
        }
    }
    for (int64_t which = n_columns; which < n_owed; which++)
        take_root(owed, stride, n_vectors, which);
    const bool takes_root = norm == FC_SQUARES && s->takes_root && !defers;
    FC_UNROLL for (int r = 0; r < n_rows; r++) {
        FC_UNROLL for (int v = 0; v < n_vectors; v++) vd_store(
            out + r * stride + v * VD_LANES, takes_root ? vd_sqrt(totals[r][v]) : totals[r][v]);
    }
}

FC_INLINE void strip(fc_norm norm, int n_rows, const slab *s, const double *values,
                     int64_t n_groups, double *out) {
    int64_t group = 0;
    for (double *owed = NULL; group + GROUPS <= n_groups; group += GROUPS) {
        const bool defers = s->takes_root && s->n_columns > 4 && group + 2 * GROUPS <= n_groups;
        double *cells = out + group * FC_GROUP;
        block(norm, n_rows, GROUPS, s, values + group * s->group_size, cells, owed, defers);
        owed = defers ? cells : NULL;
    }
    for (; GROUPS > 1 && group < n_groups; group++)
        block(norm, n_rows, 1, s, values + group * s->group_size, out + group * FC_GROUP, NULL,
              false);
}

static void any_strip(const fc_space *space, int n_rows, const slab *s, const double *values,
                      int64_t n_groups, double *out) {
#define STRIP(norm)                                               \
    (n_rows == ROWS ? strip(norm, ROWS, s, values, n_groups, out) \
                    : strip(norm, 1, s, values, n_groups, out))
    if (space->metric->norm == FC_MISMATCHES)
        STRIP(FC_MISMATCHES);
    else
        FC_FOR_NORM(space, STRIP);
}

static void minkowski_line(const fc_space *space, int64_t row, const fc_panel *panel, int64_t begin,
                           int64_t width, double *scratch, double *out) {
    const int64_t n_columns = panel->n_columns;
    if (n_columns > ROWS * SLAB) {
        for (int64_t i = 0; i < width; i++)
            out[i] = fc_reduced_distance(space, row, panel->space, panel->rows[begin + i]);
        return;
    }
    const double *point = fc_coordinates(space, row, 0, n_columns, scratch);
    for (int64_t i = 0; i < width; i += VD_LANES)
        vd_store(out + i, fc_minkowski_lanes(space->parameter, point, fc_panel_at(panel, begin + i),
                                             n_columns));
}

static void finish_line(const fc_space *space, int64_t width, double *out) {
    const vd n_columns = vd_set((double)space->points.n_columns);
    switch (space->metric->finishing) {
    case FC_AS_IS:
    case FC_ROOT: /* the blocks have taken it */
        break;
    case FC_HALF:
        for (int64_t i = 0; i < width; i += VD_LANES)
            vd_store(out + i, fc_half_chords(vd_load(out + i)));
        break;
    case FC_PER_COLUMN:
        for (int64_t i = 0; i < width; i += VD_LANES)
            vd_store(out + i, vd_div(vd_load(out + i), n_columns));
        break;
    case FC_ARC:
        for (int64_t i = 0; i < width; i++)
            out[i] = fc_finish(space, out[i]);
        break;
    }
}

void FC_SIMD(fc_point_tile)(const fc_space *space, const int32_t *rows, int64_t first,
                            int64_t count, const fc_panel *panel, int64_t begin, int64_t end,
                            double *out, int64_t stride, bool finish) {
    const int64_t n_columns = panel->n_columns, n_groups = fc_ceil_div(end - begin, FC_GROUP);
    const bool by_powers = space->metric->norm == FC_POWERS;
    const volatile double opaque_minus_one = -1;
    double scratch[ROWS * SLAB];
    slab s = {.group_size = n_columns * FC_GROUP, .stride = stride, .minus_one = opaque_minus_one};
    for (int64_t i = first, n_rows; i < first + count; i += n_rows, out += n_rows * stride) {
        n_rows = i + ROWS <= first + count && !by_powers ? ROWS : 1;
        if (by_powers) {
            minkowski_line(space, rows ? rows[i] : i, panel, begin, n_groups * FC_GROUP, scratch,
                           out);
        }
        for (int64_t column = 0; !by_powers && column < n_columns; column += SLAB) {
            s.n_columns = FC_MIN(SLAB, n_columns - column);
            s.resumes = column > 0;
            s.takes_root =
                finish && space->metric->finishing == FC_ROOT && column + SLAB >= n_columns;
            for (int r = 0; r < n_rows; r++)
                s.rows[r] = fc_coordinates(space, rows ? rows[i + r] : i + r, column, s.n_columns,
                                           scratch + r * SLAB);
            any_strip(space, (int)n_rows, &s, fc_panel_at(panel, begin) + column * FC_GROUP,
                      n_groups, out);
        }
        for (int r = 0; finish && r < n_rows; r++)
            finish_line(space, n_groups * FC_GROUP, out + r * stride);
    }
}
