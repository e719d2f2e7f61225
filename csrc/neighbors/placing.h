/* Rows as float32 in a frame, for vector kernels. */
#ifndef FC_PLACING_H
#define FC_PLACING_H

#include "neighbors/rounded.h"
#include "simd/loads.h"

/* A placed row is off by at most this share of its length, plus fc_placing_error. */
#define FC_PLACING_SHARE 0x1p-21

/* It includes what underflow can cost the distance of record. */
FC_INLINE double fc_placing_error(const fc_frame *frame, const fc_space *space) {
    const double of_unit_rows = frame->narrow_origin ? 0x1p-22 : 0x1p-49;
    return 0x1p-29 + frame->scale * (space->lengths ? of_unit_rows : 1e-150);
}

FC_INLINE int64_t fc_place_narrow(fc_storage storage, const fc_frame *frame, const void *values,
                                  float inverse, float *out) {
    const float *origin = frame->narrow_origin;
    const vf scale = vf_set((float)frame->scale);
    const int64_t d = frame->n_columns;
    int64_t c = 0;
    for (; c + VF_LANES <= d; c += VF_LANES) {
        const vf x = vf_mul(vf_load_cells(values, c, storage), vf_set(inverse));
        vf_store(out + c, vf_mul(vf_sub(x, vf_load(origin + c)), scale));
    }
    return c;
}

FC_INLINE int64_t fc_place_wide(fc_storage storage, const fc_frame *frame, const void *values,
                                double inverse, float *out) {
    const double *origin = frame->origin;
    const vd scale = vd_set(frame->scale);
    const int64_t d = frame->n_columns;
    int64_t c = 0;
    for (; c + VD_LANES <= d; c += VD_LANES) {
        const vd x = vd_mul(vd_load_cells(values, c, storage), vd_set(inverse));
        vd_store_floats(out + c, vd_mul(vd_sub(x, vd_load(origin + c)), scale));
    }
    return c;
}

FC_INLINE void fc_place_in_frame(const fc_frame *frame, const fc_space *space, int64_t row,
                                 float *out) {
    const double inverse = space->lengths ? 1 / space->lengths[row] : 1;
    const void *values = fc_value_address(space, row, 0);
    const fc_storage storage = space->points.storage;
    const bool fits_floats = frame->narrow_origin && 0x1p-100 < inverse && inverse < 0x1p100;
    int64_t c = storage == FC_FLOAT64 ? fc_place_wide(FC_FLOAT64, frame, values, inverse, out)
                : !fits_floats        ? fc_place_wide(storage, frame, values, inverse, out)
                : storage == FC_FLOAT32
                    ? fc_place_narrow(FC_FLOAT32, frame, values, (float)inverse, out)
                    : fc_place_narrow(storage, frame, values, (float)inverse, out);
    for (; c < frame->n_columns; c++)
        out[c] = (float)((fc_point_value(&space->points, row, c) * inverse - frame->origin[c]) *
                         frame->scale);
}

#endif
