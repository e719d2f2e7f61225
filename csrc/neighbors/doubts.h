/* Pairs of the join that its bounds leave open, on their way to being measured. Those that are
 * likely to be out of reach get a quick look first. */
#ifndef FC_DOUBTS_H
#define FC_DOUBTS_H

#include "neighbors/join.h"

enum { FC_MOST_DOUBTS = 256 };

typedef struct {
    fc_pair pairs[FC_MOST_DOUBTS];
    int32_t queries[FC_MOST_DOUBTS], rows[FC_MOST_DOUBTS]; /* in their spaces */
    int64_t count;
} fc_pair_batch;

typedef struct {
    const fc_rounded *queries, *rows;
    fc_pair_batch likely, unlikely; /* FC_MOST_DOUBTS between them */
} fc_doubts;

FC_INLINE void fc_start_doubts(fc_doubts *doubts, const fc_rounded *queries,
                               const fc_rounded *rows) {
    doubts->queries = queries;
    doubts->rows = rows;
    doubts->likely.count = doubts->unlikely.count = 0;
}

FC_INLINE void fc_add_pair_if(bool wanted, const fc_doubts *doubts, fc_pair pair,
                              fc_pair_batch *batch) {
    batch->pairs[batch->count] = pair;
    batch->queries[batch->count] = fc_row_at(doubts->queries->rows, pair.a);
    batch->rows[batch->count] = fc_row_at(doubts->rows->rows, pair.b);
    batch->count += wanted;
}

/* At 16 bits, the quick look would know little more than the bounds did. */
FC_INLINE void fc_doubt_if(bool wanted, bool seems_far, fc_pair pair, fc_doubts *doubts) {
    const bool is_unlikely = seems_far & doubts->rows->frame.in_bytes;
    fc_add_pair_if(wanted, doubts, pair, is_unlikely ? &doubts->unlikely : &doubts->likely);
}

/* Empties the queue. Returns how many pairs may be within their query's reach: they stay in the
 * arrays of `likely`, and get their reduced distances. */
FC_INLINE int64_t fc_measure_doubts(const fc_run *run, fc_doubts *doubts, const float *reach,
                                    double *reduced) {
    const fc_space *queries = doubts->queries->rows.space, *rows = doubts->rows->rows.space;
    fc_pair_batch *likely = &doubts->likely, *unlikely = &doubts->unlikely;
    FC_KERNEL(run->isa, fc_quick_roots)(queries, unlikely->queries, rows, unlikely->rows,
                                        unlikely->count, reduced);
    for (int64_t i = 0; i < unlikely->count; i++)
        fc_add_pair_if(reduced[i] * doubts->rows->frame.scale <= reach[unlikely->pairs[i].a],
                       doubts, unlikely->pairs[i], likely);
    const int64_t count = likely->count;
    fc_measure_pairs(run, queries, likely->queries, rows, likely->rows, count, reduced);
    likely->count = unlikely->count = 0;
    return count;
}

#endif
