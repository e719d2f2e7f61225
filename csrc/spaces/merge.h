/* Walking two sparse rows together, by rising column. */
#ifndef FC_MERGE_H
#define FC_MERGE_H

#include <string.h>

#include "spaces/space.h"

typedef struct {
    fc_sparse rows;
    int64_t at, end;
    double length; /* 0 unless the values are divided by it */
} fc_cursor;

FC_INLINE fc_cursor fc_cursor_of(const fc_space *space, int64_t row) {
    return (fc_cursor){space->sparse, space->sparse.indptr[row], space->sparse.indptr[row + 1],
                       space->lengths ? space->lengths[row] : 0};
}

FC_INLINE double fc_cursor_coordinate(const fc_cursor *c) {
    const double value = fc_stored_value(&c->rows, c->at);
    return c->length ? value / c->length : value;
}

/* The coordinate and a step on, or 0 and no step. No branch could predict which. */
FC_INLINE double fc_take_if(fc_cursor *c, bool taken) {
    double value = fc_cursor_coordinate(c);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= 0 - (uint64_t)taken;
    memcpy(&value, &bits, sizeof bits);
    c->at += taken;
    return value;
}

/* Runs STEP with the difference of the coordinates in each column that either row stores. */
#define FC_FOR_EACH_GAP(gap, a, row_a, b, row_b, STEP)                                \
    do {                                                                              \
        fc_cursor x_ = fc_cursor_of(a, row_a), y_ = fc_cursor_of(b, row_b);           \
        while (x_.at < x_.end && y_.at < y_.end) {                                    \
            const int32_t i_ = x_.rows.indices[x_.at], j_ = y_.rows.indices[y_.at];   \
            const double gap = fc_take_if(&x_, i_ <= j_) - fc_take_if(&y_, j_ <= i_); \
            STEP;                                                                     \
        }                                                                             \
        while (x_.at < x_.end) {                                                      \
            const double gap = fc_take_if(&x_, true);                                 \
            STEP;                                                                     \
        }                                                                             \
        while (y_.at < y_.end) {                                                      \
            const double gap = -fc_take_if(&y_, true);                                \
            STEP;                                                                     \
        }                                                                             \
    } while (0)

#endif
