/* Nearly all of the k nearest rows, in far less than quadratic time. */
#ifndef FC_DESCENT_H
#define FC_DESCENT_H

#include "neighbors/queries.h"

typedef struct {
    int64_t k;   /* the first k of each list are judged, the row itself aside; at least 2 */
    double goal; /* for the recall */
    uint64_t seed;
    /* The results: */
    double recall;
    bool is_exact;
} fc_recall;

/* As fc_nearest within one space that sums squares, but a list may miss some rows. Its distances
 * and their order are exact, and nothing depends on the threads or the instruction set. Where the
 * exact search is as fast, it is used, unless `method` is FC_BYTES or FC_HALVES. */
fc_status fc_nearly_nearest(fc_run *run, const fc_space *space, fc_method method, fc_ranked ranked,
                            fc_recall *recall);

#endif
