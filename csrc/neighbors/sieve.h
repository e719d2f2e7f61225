/* A float32 filter for queries that are too few to repay rounding the rows. */
#ifndef FC_SIEVE_H
#define FC_SIEVE_H

#include "neighbors/rounded.h"

enum { FC_SIEVE_QUERIES = 32, FC_SIEVE_ROWS = 64, FC_SIEVE_GROUP = 16 };

typedef struct {
    fc_frame frame;
    fc_rows queries;
    float *placed;                   /* by query, fc_sieve_stride apart, and zeroed */
    double errors[FC_SIEVE_QUERIES]; /* of placing the query, and a row of its length */
} fc_sieve;

/* Not a power of two, or the rows of a group would crowd one set of the cache. */
FC_INLINE int64_t fc_sieve_stride(const fc_frame *frame) {
    return fc_round_up(frame->n_columns, 16) | 16;
}

/* Fills in `placed` and `errors`. */
FC_DECLARE_KERNEL(void, fc_place_queries, (fc_sieve * sieve));

/* open[query] gets a bit for each of up to FC_SIEVE_ROWS rows that may be within its reach.
 * `scratch` holds FC_SIEVE_GROUP strides, and starts as zeros. */
FC_DECLARE_KERNEL(void, fc_sift_rows,
                  (const fc_sieve *sieve, const float *reach, fc_rows rows, float *scratch,
                   uint64_t *open));

#endif
