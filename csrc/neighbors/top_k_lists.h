/* The state of a search for the k nearest, which its kernel shares. */
#ifndef FC_TOP_K_LISTS_H
#define FC_TOP_K_LISTS_H

#include "neighbors/top_k.h"

typedef struct {
    float lower;
    int32_t position;
} fc_candidate;

/* What changes with each offer to a query. It fills whole cache lines, since threads work on
 * queries that lie side by side. */
typedef struct {
    int32_t count;     /* of candidates */
    float estimates[]; /* -INFINITY, then the least so far, rising */
} fc_tally;

typedef struct {
    fc_run *run;
    const fc_rounded *queries, *rows;
    bool mirrors, skips_itself;
    float caution; /* the share of a pair's errors that its estimate adds: at 1 it is a bound */
    fc_ranked ranked;
    int64_t n_wanted, n_estimates, tally_size, room;
    /* By query: */
    float *reach;
    char *tallies;
    fc_candidate *candidates;
} fc_top_lists;

FC_INLINE fc_tally *fc_tally_of(const fc_top_lists *lists, int64_t query) {
    return (fc_tally *)(lists->tallies + query * lists->tally_size);
}

/* Drops the candidates that are out of reach, and if that frees too little, measures the rest. */
void fc_make_room(const fc_top_lists *lists, int32_t query);

FC_DECLARE_KERNEL(fc_status, fc_take_candidates,
                  (void *lists, fc_pair *pairs, int64_t count, int worker));

#endif
