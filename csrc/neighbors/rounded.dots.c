/* Rounds rows. The step is the finest at which no value, and by Cauchy-Schwarz no sum of products
 * with another such row, can overflow its lane. */
#include "neighbors/rounded.h"

#include "simd/dots.h"
#include "simd/loads.h"

#define TOO_FAR 0x1p80f /* squared lengths: beyond these, float32 could overflow or underflow */
#define TOO_NEAR 0x1p-60f
#define TO_WHOLE 0x1.8p23f /* adding and subtracting it rounds to a whole number */

static void place_in_frame(const fc_frame *frame, const fc_space *space, int64_t row, float *out) {
    const int64_t d = frame->n_columns;
    const double inverse = space->lengths ? 1 / space->lengths[row] : 1;
    const void *values = fc_value_address(space, row, 0);
    const fc_storage storage = space->points.storage;
    const double *origin = frame->origin;
    const vd scale = vd_set(frame->scale);
    int64_t c = 0;
    for (; c + VD_LANES <= d; c += VD_LANES) {
        const vd x = vd_load_cells(values, c, storage);
        vd_store_floats(out + c,
                        vd_mul(vd_sub(vd_mul(x, vd_set(inverse)), vd_load(origin + c)), scale));
    }
    for (; c < d; c++)
        out[c] = (float)((fc_coordinate(space, row, c) - origin[c]) * frame->scale);
}

/* The greatest squared length among the parts of a row that add up in one 16-bit half. */
static float greatest_half(const float *x, int64_t d) {
    float greatest = 0, lanes[VF_LANES];
    for (int64_t first = 0; VB_RUN > 0 && first < d; first += 4 * VB_RUN) {
        vf sums = vf_zero();
        float halves[2] = {0, 0};
        for (int c = 0; c < 4 * VB_RUN; c += VF_LANES)
            sums = vf_fma(vf_load(x + first + c), vf_load(x + first + c), sums);
        vf_store(lanes, sums);
        for (int i = 0; i < VF_LANES; i++)
            halves[i / 2 % 2] += lanes[i];
        greatest = FC_MAX(greatest, FC_MAX(halves[0], halves[1]));
    }
    return greatest;
}

static float choose_step(const fc_frame *frame, const float *x, float widest, float length) {
    const float root_d = sqrtf((float)frame->n_columns);
    const float step = length / (46000 - root_d);
    if (!frame->in_bytes)
        return FC_MAX(step, widest / 32700);
    const float by_halves =
        sqrtf(greatest_half(x, frame->n_columns)) / 178; /* 181 - sqrt(32) / 2 */
    return FC_MAX(FC_MAX(step, by_halves), widest / (VB_MOST + 0.25f));
}

static int32_t narrow(const fc_rounded *rounded, const int32_t *restrict wholes, void *words) {
    const int64_t stride = rounded->stride;
    uint8_t *restrict bytes = words;
    int16_t *restrict halves = words;
    int32_t square = 0;
    if (rounded->frame.in_bytes)
        for (int64_t c = 0; c < 4 * stride; c++) {
            bytes[c] = (uint8_t)(wholes[c] + VB_OFFSET);
            square += wholes[c] * wholes[c];
        }
    else
        for (int64_t c = 0; c < 2 * stride; c++) {
            halves[c] = (int16_t)wholes[c];
            square += wholes[c] * wholes[c];
        }
    return square;
}

static fc_rounding round_row(const fc_rounded *rounded, const float *x, int32_t *wholes,
                             int32_t *words) {
    const fc_frame *frame = &rounded->frame;
    const int64_t d = frame->n_columns;
    /* Two vectors at a time, as each sum waits for the one before. `x` ends in zeros. */
    vf widest = vf_zero(), squares = vf_zero(), errors = vf_zero(), excess = vf_zero();
    for (int64_t c = 0; c < d; c += 2 * VF_LANES) {
        const vf a = vf_load(x + c), b = vf_load(x + c + VF_LANES);
        widest = vf_max(widest, vf_max(vf_abs(a), vf_abs(b)));
        squares = vf_add(squares, vf_fma(a, a, vf_mul(b, b)));
    }
    const float sum_error = (float)(d / VF_LANES + 32) * 0x1p-23f;
    const float square = vf_sum(squares), length = sqrtf(square) * (1 + sum_error);
    /* What placing the row in the frame, and underflow in the distance of record, can have cost. */
    const double off = 0x1p-21 * length + 0x1p-29 +
                       frame->scale * (rounded->rows.space->lengths ? 0x1p-49 : 1e-150);
    if (!(TOO_NEAR < square && square < TOO_FAR && sum_error < 0.1f && off < 1e12)) {
        const bool is_near = square <= TOO_NEAR && off < 1e12;
        memset(wholes, 0, d * sizeof *wholes);
        narrow(rounded, wholes, words);
        return (fc_rounding){.error = is_near ? (float)(2 * off) : INFINITY};
    }
    const float step = choose_step(frame, x, vf_greatest(widest), length);
    for (int64_t c = 0; c < d; c += VF_LANES) {
        const vf value = vf_load(x + c);
        const vf whole =
            vf_sub(vf_fma(value, vf_set(1 / step), vf_set(TO_WHOLE)), vf_set(TO_WHOLE));
        const vf kept = vf_mul(whole, vf_set(step)), lost = vf_sub(value, kept);
        errors = vf_fma(lost, lost, errors);
        excess = vf_fma(lost, vf_add(value, kept), excess);
        vf_store_ints(wholes + c, whole);
    }
    const double kept_square = (double)narrow(rounded, wholes, words) * step * step;
    const double error = sqrt(vf_sum(errors)) * (1 + sum_error) + off;
    const double excess_error = 3 * (length + error) * (off + sum_error * error);
    return (fc_rounding){.step = step,
                         .square = (float)(kept_square * (1 - FC_SQUARE_SHRINKING)),
                         .length = (float)(sqrt(kept_square) * (1 + 0x1p-20)),
                         .error = (float)error,
                         .excess = (float)(vf_sum(excess) - excess_error)};
}

void FC_SIMD(fc_round_range)(const fc_rounded *rounded, int64_t begin, int64_t end,
                             float *scratch) {
    int32_t *wholes = (int32_t *)(scratch + fc_round_up(rounded->frame.n_columns, 64));
    for (int64_t i = begin; i < end; i++) {
        place_in_frame(&rounded->frame, rounded->rows.space, fc_row_at(rounded->rows, i), scratch);
        rounded->roundings[i] =
            round_row(rounded, scratch, wholes, rounded->words + i * rounded->stride);
    }
}
