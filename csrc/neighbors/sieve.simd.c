/* A group of rows is placed in the frame, and each query then sums its squared differences from all
 * of them at once. A row within reach is at most that much longer than the query, so the query's
 * length bounds the errors of both. */
#include "neighbors/sieve.h"

#include "neighbors/placing.h"
#include "simd/transpose.h"

enum { LINE = 64, SLAB = 4096 / VF_LANES }; /* a slab of a group stays in the first-level cache */

void FC_SIMD(fc_place_queries)(fc_sieve *sieve) {
    const fc_frame *frame = &sieve->frame;
    for (int64_t q = 0; q < sieve->queries.count; q++) {
        float *x = sieve->placed + q * fc_sieve_stride(frame);
        double square = 0;
        fc_place_in_frame(frame, sieve->queries.space, fc_row_at(sieve->queries, q), x);
        for (int64_t c = 0; c < frame->n_columns; c++)
            square += (double)x[c] * x[c];
        sieve->errors[q] =
            3 * (FC_PLACING_SHARE * sqrt(square) + fc_placing_error(frame, sieve->queries.space));
    }
}

/* Lane i has the sum for row i. Meanwhile the bytes from *ahead to `end` are fetched. */
FC_INLINE vf squared_gaps(const float *query, const float *rows, int64_t d, int64_t stride,
                          uintptr_t *ahead, uintptr_t end) {
    vf sums[VF_LANES];
    FC_UNROLL for (int i = 0; i < VF_LANES; i++) sums[i] = vf_zero();
    for (int64_t c = 0; c < d; c += VF_LANES) {
        const vf x = vf_load(query + c);
        FC_PREFETCH((const void *)*ahead);
        *ahead = FC_MIN(*ahead + LINE, end);
        FC_UNROLL for (int i = 0; i < VF_LANES; i++) {
            const vf gap = vf_sub(x, vf_load(rows + i * stride + c));
            sums[i] = vf_fma(gap, gap, sums[i]);
        }
    }
    vf_transpose(sums);
    FC_UNROLL for (int i = 1; i < VF_LANES; i++) sums[0] = vf_add(sums[0], sums[i]);
    return sums[0];
}

void FC_SIMD(fc_sift_rows)(const fc_sieve *sieve, const float *reach, fc_rows rows, float *scratch,
                           uint64_t *open) {
    const fc_frame frame = sieve->frame;
    const int64_t d = frame.n_columns, stride = fc_sieve_stride(&frame);
    const int64_t n_queries = sieve->queries.count, bytes = d * fc_value_size(&rows.space->points);
    const double widening = 1 + (double)(d / VF_LANES + 64) * 0x1p-23;
    float most[FC_SIEVE_QUERIES];
    for (int64_t q = 0; q < n_queries; q++) {
        const double length = (reach[q] + sieve->errors[q]) * widening;
        most[q] = length < 1e18 && widening < 1.1 ? (float)(length * length) : INFINITY;
        open[q] = 0;
    }
    for (int64_t first = 0; first < rows.count; first += VF_LANES) {
        const int64_t count = FC_MIN(VF_LANES, rows.count - first);
        for (int64_t i = 0; i < count; i++)
            fc_place_in_frame(&frame, rows.space, fc_row_at(rows, first + i), scratch + i * stride);
        uintptr_t ahead =
            (uintptr_t)fc_value_address(rows.space, fc_row_at(rows, first + count - 1) + 1, 0);
        const uintptr_t end = ahead + VF_LANES * bytes;
        vf sums[FC_SIEVE_QUERIES];
        for (int64_t c = 0; c < d; c += SLAB)
            for (int64_t q = 0; q < n_queries; q++)
                sums[q] = vf_add(c ? sums[q] : vf_zero(),
                                 squared_gaps(sieve->placed + q * stride + c, scratch + c,
                                              FC_MIN(SLAB, d - c), stride, &ahead, end));
        for (int64_t q = 0; q < n_queries; q++) {
            const uint64_t beyond = vf_bits(vf_lt(vf_set(most[q]), sums[q]));
            open[q] |= (~beyond & fc_first_bits(count)) << first;
        }
    }
}
