/* Rows rounded to 8 or 16 bits, for any space that sums squares.
 *
 * In a frame, a row is (coordinates - origin) * scale. Its rounded form is a step of its own times
 * whole numbers, and lies within its `error` of it. Products of whole numbers are exact, so the
 * triangle inequality bounds every distance. Rows go by their position in the list that was
 * rounded. The rounding differs between instruction sets: it may filter, but no result may depend
 * on it. */
#ifndef FC_ROUNDED_H
#define FC_ROUNDED_H

#include <math.h>

#include "neighbors/search.h"
#include "spaces/pairs.h"

typedef struct {
    double *origin, scale;
    int64_t n_columns;
    bool in_bytes; /* twice as fast, and off by about 1% of a row's length instead of 0.02% */
    const float *narrow_origin; /* the same origin, if float32 is enough to place rows; or NULL */
} fc_frame;

/* A 16-bit frame around the bulk of the rows. fc_free ends its `origin`. */
fc_status fc_frame_around(fc_run *run, fc_rows rows, fc_frame *frame);
/* Whether this instruction set can take `in_bytes`. */
bool fc_has_bytes(const fc_run *run);

typedef struct {
    float step;
    float square, length; /* of the rounded row: a little under, and a little over */
    float error;          /* infinite for a row too far out to be rounded */
    float excess;         /* at most the true squared length minus the rounded one */
} fc_rounding;

typedef struct {
    fc_frame frame;
    fc_rows rows;
    int64_t n_words, stride; /* of a row: those in use, and from one row to the next */
    int32_t *words;
    fc_rounding *roundings;
} fc_rounded;

enum { FC_OVERREAD_WORDS = 16 }; /* kernels read whole vectors, so these follow the last row */

/* The frame and the rows must outlive the result. */
fc_status fc_round_rows(fc_run *run, const fc_frame *frame, fc_rows rows, fc_rounded *rounded);
/* After the values of the same rows have changed. */
fc_status fc_round_again(fc_run *run, fc_rounded *rounded);
void fc_rounded_free(fc_run *run, fc_rounded *rounded);

/* A length in the frame that takes in every pair whose reduced distance is at most this, or
 * finishes as the same distance. */
FC_INLINE float fc_reach(const fc_frame *frame, double reduced) {
    const double length = sqrt(reduced) * frame->scale * (1 + 0x1p-19);
    return length < 1e38 ? (float)length : INFINITY;
}
/* A length in the frame within which a pair's reduced distance is at most this. */
FC_INLINE float fc_sure_reach(const fc_frame *frame, double reduced) {
    return (float)FC_MIN(sqrt(reduced) * frame->scale * (1 - 0x1p-19), 1e38);
}

#define FC_SQUARE_SHRINKING 0x1p-19f /* covers float32's rounding of the expansion */

/* From `square`, the expansion on two rounded rows (see fc_pair), to lengths in the frame. The
 * second bound below is on the product, and is the tighter where rows are farther apart than they
 * are long. A row that could not be rounded makes a term NaN, which FC_MAX drops if it is first. */
FC_INLINE float fc_lower_bound(const fc_rounding *a, const fc_rounding *b, float square) {
    const float by_balls = sqrtf(square) - (a->error + b->error);
    const float by_product = square + a->excess + b->excess -
                             2 * (a->error * (b->length + b->error) + b->error * a->length);
    const float root = sqrtf(FC_MAX(by_product, 0));
    return FC_MAX(by_balls, root);
}
/* A bound with a `caution` of 1. With less, it counts only that share of the errors. */
FC_INLINE float fc_upper_bound(const fc_rounding *a, const fc_rounding *b, float square,
                               float caution) {
    return sqrtf(square + 3 * FC_SQUARE_SHRINKING * (a->square + b->square)) +
           caution * (a->error + b->error);
}

FC_INLINE int64_t fc_rounding_scratch(int64_t n_columns) { return 3 * fc_round_up(n_columns, 64); }

/* `scratch` holds that many floats, and starts as zeros. */
FC_DECLARE_KERNEL(void, fc_round_range,
                  (const fc_rounded *rounded, int64_t begin, int64_t end, float *scratch));

#endif
