/* The kernels of arrays.h. */
#include "mixture/arrays.h"

#include "simd/elementary.h"

enum { ROWS = 4, VECTORS = 8 / VD_LANES, DEPTH_PER_BLOCK = 128 };

FC_INLINE vd apply(fc_function function, vd x) {
    if (function == FC_EXP)
        return vd_exp(vd_min(vd_max(x, vd_set(-708)), vd_set(709)));
    x = vd_max(x, vd_set(1e-300));
    return function == FC_LOG ? vd_log(x) : vd_log_gamma(x);
}

void FC_SIMD(fc_apply_span)(fc_function function, double *values, int64_t count) {
    int64_t at = 0;
    for (; at + VD_LANES <= count; at += VD_LANES)
        vd_store(values + at, apply(function, vd_load(values + at)));
    double rest[VD_LANES] = {0};
    memcpy(rest, values + at, (size_t)(count - at) * sizeof *rest);
    vd_store(rest, apply(function, vd_load(rest)));
    memcpy(values + at, rest, (size_t)(count - at) * sizeof *rest);
}

FC_INLINE void add_block(const fc_product *p, int64_t row, int n_rows, int64_t column,
                         int64_t from) {
    double *out = p->out + row * p->width + column;
    vd sums[ROWS][VECTORS];
    for (int r = 0; r < n_rows; r++)
        for (int v = 0; v < VECTORS; v++)
            sums[r][v] = from ? vd_load(out + r * p->width + v * VD_LANES) : vd_zero();
    for (int64_t t = from; t < FC_MIN(from + DEPTH_PER_BLOCK, p->depth); t++)
        for (int r = 0; r < n_rows; r++) {
            const vd left = vd_set(p->left[(row + r) * p->row_stride + t * p->depth_stride]);
            const double *right = p->right + t * p->width + column;
            for (int v = 0; v < VECTORS; v++)
                sums[r][v] = vd_mul_add(left, vd_load(right + v * VD_LANES), sums[r][v]);
        }
    for (int r = 0; r < n_rows; r++)
        for (int v = 0; v < VECTORS; v++)
            vd_store(out + r * p->width + v * VD_LANES, sums[r][v]);
}

void FC_SIMD(fc_multiply_rows)(const fc_product *product, int64_t begin, int64_t end) {
    for (int64_t from = 0; from < product->depth; from += DEPTH_PER_BLOCK)
        for (int64_t column = 0; column < product->width; column += 8) {
            int64_t row = begin;
            for (; row + ROWS <= end; row += ROWS)
                add_block(product, row, ROWS, column, from);
            for (; row < end; row++)
                add_block(product, row, 1, column, from);
        }
}
