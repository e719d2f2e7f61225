/* The passes over a line of products. See products.h. */
#include "spaces/products.h"

#include "spaces/half_chords.h"

enum { MENDED_PER_CHECK = 256 };

void FC_SIMD(fc_multiply_later)(const fc_products *p, int64_t row, double *restrict line) {
    const int64_t n_later = p->space->n_rows - row - 1;
    memset(line + row + 1, 0, (size_t)n_later * sizeof *line);
    FC_FOR_EACH_STORED(at, &p->space->sparse, row) {
        const fc_later_postings later = p->later[at];
        const int64_t count = later.end - later.own - 1;
        const int32_t *rows = p->rows + later.own + 1;
        const double *values = p->values + later.own + 1, value = values[-1];
        const int32_t coming = p->later[FC_MIN(at + 4, at_end - 1)].own;
        FC_PREFETCH(p->rows + coming);
        FC_PREFETCH(p->values + coming);
        if (count == n_later)
            for (int64_t i = 0; i < count; i++)
                line[row + 1 + i] += value * values[i];
        else
            for (int64_t i = 0; i < count; i++)
                line[rows[i]] += value * values[i];
    }
}

/* Returns the lanes that are too close to be trusted. */
FC_INLINE unsigned finish(bool takes_root, double share, double own, const double *squares,
                          double *cells) {
    const vd both = vd_add(vd_set(own), vd_load(squares)), product = vd_load(cells);
    const vd square = vd_sub(both, vd_add(product, product));
    vd_store(cells, takes_root ? vd_sqrt(vd_abs(square)) : fc_half_chords(square));
    return vd_bits(vd_lt(square, vd_add(vd_mul(both, vd_set(share)), vd_set(FC_LEAST_SQUARE))));
}

fc_status FC_SIMD(fc_distances_of_products)(fc_run *run, const fc_products *p, int64_t row,
                                            double *line) {
    const fc_space *space = p->space;
    const int64_t n = space->n_rows;
    const bool takes_root = space->metric->finishing == FC_ROOT;
    const double own = p->squares[row], share = p->least_share;
    int64_t n_mended = 0, mended_group = -1;
    double exact[FC_GROUP];
    for (int64_t j = row + 1; j < n; j += VD_LANES) {
        unsigned close;
        if (j + VD_LANES <= n) {
            close = finish(takes_root, share, own, p->squares + j, line + j);
        } else {
            const size_t size = (size_t)(n - j) * sizeof *line;
            double squares[VD_LANES] = {0}, cells[VD_LANES] = {0};
            memcpy(squares, p->squares + j, size), memcpy(cells, line + j, size);
            close = finish(takes_root, share, own, squares, cells) & ((1u << (n - j)) - 1);
            memcpy(line + j, cells, size);
        }
        for (; close; close &= close - 1) {
            const int64_t other = j + fc_lowest_bit(close), group = other - other % FC_GROUP;
            if (!p->later && group != mended_group)
                fc_tile(run, space, NULL, row, 1, &p->panel, mended_group = group,
                        FC_MIN(group + FC_GROUP, n), exact, FC_GROUP);
            line[other] = p->later ? fc_distance(space, row, space, other) : exact[other - group];
            if (++n_mended % MENDED_PER_CHECK == 0)
                FC_TRY(fc_check(run));
        }
    }
    return fc_check(run);
}
