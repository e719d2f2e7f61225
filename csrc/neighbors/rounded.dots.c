/* Rounds rows. The step is the finest at which no value, and by Cauchy-Schwarz no sum of products
 * with another such row, can overflow its lane. */
#include "neighbors/rounded.h"

#include "neighbors/placing.h"
#include "simd/dots.h"

#define TOO_FAR 0x1p80f /* squared lengths: beyond these, float32 could overflow or underflow */
#define TOO_NEAR 0x1p-60f
#define TO_WHOLE 0x1.8p23f /* adding it rounds to a whole number, which is then the low bits */

enum { RUN = 64 }; /* columns: on AVX2, those that add up in the two 16-bit halves of a lane */
_Static_assert(VB_RUN == 0 || 4 * VB_RUN == RUN, "a run is VB_RUN words of four bytes");

/* A row that is placed, and ends in zeros. Without a step it is too long or short to round. */
typedef struct {
    float *x, square, length, step;
    double off; /* what placing it can have cost */
} survey;

FC_INLINE float sum_error_of(int64_t d) { return (float)(d / VF_LANES + 32) * 0x1p-23f; }

FC_INLINE float greater_half(vf squares) {
    float lanes[VF_LANES], halves[2] = {-0.0f, -0.0f};
    vf_store(lanes, squares);
    for (int i = 0; i < VF_LANES; i++)
        halves[i / 2 % 2] += lanes[i];
    return FC_MAX(halves[0], halves[1]);
}

FC_INLINE survey survey_row(const fc_rounded *rounded, int64_t position, float *x) {
    const fc_frame *frame = &rounded->frame;
    const int64_t d = frame->n_columns;
    vf widest = vf_zero(), squares = vf_zero();
    float greatest_half = 0;
    fc_place_in_frame(frame, rounded->rows.space, fc_row_at(rounded->rows, position), x);
    for (int64_t first = 0; first < d; first += RUN) {
        vf of_run = vf_zero(), widest_of_run = vf_zero();
        for (int64_t c = first; c < FC_MIN(first + RUN, d); c += 2 * VF_LANES) {
            const vf a = vf_load(x + c), b = vf_load(x + c + VF_LANES);
            widest_of_run = vf_max(widest_of_run, vf_max(vf_abs(a), vf_abs(b)));
            of_run = vf_add(of_run, vf_fma(a, a, vf_mul(b, b)));
        }
        widest = vf_max(widest, widest_of_run);
        squares = vf_add(squares, of_run);
        if (VB_RUN > 0 && frame->in_bytes)
            greatest_half = FC_MAX(greatest_half, greater_half(of_run));
    }
    survey s = {x, vf_sum(squares), 0, 0, 0};
    s.length = sqrtf(s.square) * (1 + sum_error_of(d));
    s.off = FC_PLACING_SHARE * s.length + fc_placing_error(frame, rounded->rows.space);
    const float by_length = s.length * (1 / (46000 - sqrtf((float)d)));
    const float by_halves = sqrtf(greatest_half) * (1.0f / 178); /* 181 - sqrt(32) / 2 */
    const float by_widest =
        vf_greatest(widest) * (frame->in_bytes ? 1 / (VB_MOST + 0.25f) : 1.0f / 32700);
    if (TOO_NEAR < s.square && s.square < TOO_FAR && sum_error_of(d) < 0.1f && s.off < 1e12)
        s.step = FC_MAX(FC_MAX(by_length, by_halves), by_widest);
    return s;
}

FC_INLINE int16_t low_half(const float *raised) {
    uint32_t bits;
    memcpy(&bits, raised, sizeof bits);
    return (int16_t)(uint16_t)bits;
}

static int32_t narrow(const fc_rounded *rounded, const float *restrict wholes, void *words) {
    const int64_t stride = rounded->stride;
    uint8_t *restrict bytes = words;
    int16_t *restrict halves = words;
    int32_t square = 0;
    if (rounded->frame.in_bytes)
        for (int64_t c = 0; c < 4 * stride; c++) {
            bytes[c] = (uint8_t)(low_half(wholes + c) + VB_OFFSET);
            square += low_half(wholes + c) * low_half(wholes + c);
        }
    else
        for (int64_t c = 0; c < 2 * stride; c++) {
            halves[c] = low_half(wholes + c);
            square += halves[c] * halves[c];
        }
    return square;
}

/* `later` is a row that will soon be read. */
FC_INLINE fc_rounding round_row(const fc_rounded *rounded, survey s, const char *later,
                                float *wholes, int32_t *words) {
    const int64_t d = rounded->frame.n_columns, size = fc_value_size(&rounded->rows.space->points);
    if (!s.step) {
        const bool is_near = s.square <= TOO_NEAR && s.off < 1e12;
        memset(wholes, 0, d * sizeof *wholes);
        narrow(rounded, wholes, words);
        return (fc_rounding){.error = is_near ? (float)(2 * s.off) : INFINITY};
    }
    /* Two vectors at a time, as each sum waits for the one before. */
    vf errors[2] = {vf_zero(), vf_zero()}, products[2] = {vf_zero(), vf_zero()};
    for (int64_t c = 0; c < d; c += 2 * VF_LANES) {
        FC_UNROLL for (int v = 0; v < 2; v++) {
            const vf value = vf_load(s.x + c + v * VF_LANES);
            const vf raised = vf_fma(value, vf_set(1 / s.step), vf_set(TO_WHOLE));
            const vf lost = vf_fma(vf_sub(vf_set(TO_WHOLE), raised), vf_set(s.step), value);
            errors[v] = vf_fma(lost, lost, errors[v]);
            products[v] = vf_fma(lost, value, products[v]);
            vf_store(wholes + c + v * VF_LANES, raised);
            FC_PREFETCH((const void *)((uintptr_t)later + (c + v * VF_LANES) * size));
        }
    }
    const double kept_square = (double)narrow(rounded, wholes, words) * s.step * s.step;
    const float lost_square = vf_sum(vf_add(errors[0], errors[1]));
    const double error = sqrtf(lost_square) * (1.0 + sum_error_of(d)) + s.off;
    const double excess = 2.0 * vf_sum(vf_add(products[0], products[1])) - lost_square;
    const double excess_error = 3 * (s.length + error) * (s.off + sum_error_of(d) * error);
    return (fc_rounding){.step = s.step,
                         .square = (float)(kept_square * (1 - FC_SQUARE_SHRINKING)),
                         .length = sqrtf((float)kept_square) * (1 + 0x1p-20f),
                         .error = (float)error,
                         .excess = (float)(excess - excess_error)};
}

/* A step takes long to work out, so the row before is rounded meanwhile. */
void FC_SIMD(fc_round_range)(const fc_rounded *of_all, int64_t begin, int64_t end, float *scratch) {
    const fc_rounded copy = *of_all, *rounded = &copy; /* which no store can change */
    const int64_t size = fc_round_up(copy.frame.n_columns, RUN);
    survey before = {0};
    for (int64_t i = begin; i <= end; i++) {
        const survey next =
            i < end ? survey_row(rounded, i, scratch + (1 + (i - begin) % 2) * size) : before;
        const int32_t later = fc_row_at(copy.rows, FC_MIN(i + 2, end - 1));
        if (i > begin)
            copy.roundings[i - 1] =
                round_row(rounded, before, fc_value_address(copy.rows.space, later, 0), scratch,
                          copy.words + (i - 1) * copy.stride);
        before = next;
    }
}
