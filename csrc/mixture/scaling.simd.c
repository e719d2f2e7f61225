/* Scales a stretch of one column at a time, with vectors across rows. */
#include "mixture/scaling.h"

#include "simd/elementary.h"

enum { STRETCH = 64 };
#define FARTHEST 1e60 /* in units; it keeps the squares of any new row finite */

FC_INLINE vd with_sign_of(vd size, vd x) { return vd_or(size, vd_and(x, vd_set(-0.0))); }

FC_INLINE void scale_vector(fc_scale scale, vd log_divisor, double *cells, double *log_slopes) {
    const vd one = vd_set(1), zero = vd_zero(), limit = vd_set(scale.limit);
    vd x = vd_load(cells), log_stretch = log_divisor;
    x = vd_select(vd_eq(x, vd_set(scale.usual)), vd_set(NAN), x);
    const vd_mask is_present = vd_eq(x, x);
    x = vd_select(is_present, x, zero);
    if (scale.knee > 0) {
        const vd size = vd_log(vd_add(one, vd_div(vd_abs(x), vd_set(scale.knee))));
        x = with_sign_of(size, x);
        log_stretch = vd_add(log_stretch, size);
    }
    x = vd_div(vd_sub(x, vd_set(scale.origin)), vd_set(scale.unit));
    x = vd_min(vd_max(x, vd_set(-FARTHEST)), vd_set(FARTHEST));
    const vd_mask is_far = vd_both(is_present, vd_lt(limit, vd_abs(x)));
    if (vd_bits(is_far)) {
        const vd beyond = vd_log(vd_add(one, vd_max(vd_sub(vd_abs(x), limit), zero)));
        x = vd_select(is_far, with_sign_of(vd_add(limit, beyond), x), x);
        log_stretch = vd_add(log_stretch, beyond);
    }
    vd_store(cells, vd_select(is_present, x, vd_set(NAN)));
    vd_store(log_slopes, vd_sub(vd_load(log_slopes), vd_select(is_present, log_stretch, zero)));
}

void FC_SIMD(fc_scale_rows)(const fc_scaling *scaling, int64_t begin, int64_t end) {
    const int64_t d = scaling->n_columns;
    for (int64_t first = begin; first < end; first += STRETCH) {
        const int64_t count = FC_MIN(STRETCH, end - first);
        double cells[STRETCH] = {0}, log_slopes[STRETCH] = {0};
        for (int64_t j = 0; j < d; j++) {
            const fc_number_column column = scaling->columns[j];
            const fc_scale scale = column.scale;
            const vd log_divisor = vd_log(vd_set(scale.unit * (scale.knee > 0 ? scale.knee : 1)));
            for (int64_t r = 0; r < count; r++) {
                const void *cell = column.cells + (first + r) * column.stride;
                cells[r] = column.is_float32 ? *(const float *)cell : *(const double *)cell;
            }
            for (int64_t r = 0; r < count; r += VD_LANES)
                scale_vector(scale, log_divisor, cells + r, log_slopes + r);
            for (int64_t r = 0; r < count; r++)
                scaling->out[(first + r) * d + j] = cells[r];
        }
        if (scaling->log_slopes)
            memcpy(scaling->log_slopes + first, log_slopes, (size_t)count * sizeof *log_slopes);
    }
}
