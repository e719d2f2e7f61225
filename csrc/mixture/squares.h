/* Sums of products for one cluster at a time, with vectors across the numbers. For *.simd.c files.
 *
 * Among many numbers a row seldom counts in more than a cluster or two, and a vector of clusters
 * would mostly add zeros. Each cell is still added up in the order of the rows. */
#ifndef FC_MIXTURE_SQUARES_H
#define FC_MIXTURE_SQUARES_H

#include "mixture/tile.h"

/* Adds rows of `width` to the cells of rows i to i + 3 of the triangle, from column j on. */
FC_INLINE void add_outer_products(const double *z, const double *weighted, int64_t width, int count,
                                  int64_t i, int64_t j, int n_vectors, double *triangle) {
    vd sums[4][2];
    for (int a = 0; a < 4; a++)
        for (int v = 0; v < n_vectors; v++)
            sums[a][v] = vector(triangle + fc_banded_cell(i + a, j), v);
    for (int r = 0; r < count; r++, z += width, weighted += width)
        for (int a = 0; a < 4; a++)
            for (int v = 0; v < n_vectors; v++)
                sums[a][v] = vd_mul_add(vd_set(weighted[i + a]), vector(z + j, v), sums[a][v]);
    for (int a = 0; a < 4; a++)
        for (int v = 0; v < n_vectors; v++)
            set_vector(triangle + fc_banded_cell(i + a, j), v, sums[a][v]);
}

/* The figures of the listing are masses. */
static void sum_cluster(const tile *t, int64_t cluster, listing listed, double *part) {
    const fc_pass *pass = t->pass;
    const int64_t d = pass->model->n_numbers, width = fc_round_up(d, FC_LINE);
    const double *x[TILE];
    double masses[TILE];
    int count = 0;
    for (int i = 0; i < listed.count; i++) {
        x[count] = t->x[listed.rows[i]];
        masses[count] = listed.figures[i * VD_LANES + cluster % VD_LANES];
        count += masses[count] > 0;
    }
    if (!count)
        return;
    const double *means = pass->model->means + cluster * d;
    double *sums = part + fc_own_sums_at(pass, cluster);
    double *z = t->deviations, *weighted = z + TILE * width;
    /* The last vector overlaps the one before. What lies past it only reaches unused cells. */
    for (int64_t next = 0; next < d; next += VD_LANES) {
        const int64_t j = FC_MIN(next, d - VD_LANES);
        const vd mean = vd_load(means + j), before = vd_load(sums + j);
        vd sum = before;
        for (int r = 0; r < count; r++) {
            const vd plain = vd_sub(vd_load(x[r] + j), mean);
            const vd scaled = vd_mul(vd_set(masses[r]), plain);
            vd_store(z + r * width + j, plain);
            vd_store(weighted + r * width + j, scaled);
            sum = vd_add(sum, scaled);
        }
        vd_store(sums + j, vd_select(vd_lt(vd_iota(), vd_set((double)(next - j))), before, sum));
    }
    for (int64_t i = 0; i < d; i += 4) {
        int64_t j = 0;
        for (; j + VD_LANES < i + 4; j += 2 * VD_LANES)
            add_outer_products(z, weighted, width, count, i, j, 2, sums + width);
        if (j < i + 4)
            add_outer_products(z, weighted, width, count, i, j, 1, sums + width);
    }
}

#endif
