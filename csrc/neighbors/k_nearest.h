/* What the searches for the k nearest rows share. */
#ifndef FC_K_NEAREST_H
#define FC_K_NEAREST_H

#include <float.h>

#include "neighbors/queries.h"

#define FC_BELOW_ONE (1 - 0x1p-53) /* sets within this radius are those that share something */
#define FC_NEAREST_STAGE "finding the nearest"

/* `among` is part of one space, and the queries are part of the same or another. `ranked` goes by
 * the query's row, not its position. Without ranked.rows, a query has one distance, its k-th. */
typedef struct {
    fc_rows queries, among;
    fc_method method;
    fc_ranked ranked;
} fc_k_search;

FC_INLINE double *fc_kth_distance(fc_ranked ranked, int64_t row) {
    return ranked.distances + (ranked.rows ? (row + 1) * ranked.k - 1 : row);
}

/* Whether the queries are the very rows that they search. */
FC_INLINE bool fc_searches_itself(const fc_k_search *search) {
    return search->queries.space == search->among.space &&
           search->queries.rows == search->among.rows &&
           search->queries.count == search->among.count;
}

/* A limit that takes in all that may finish as the same distance. */
FC_INLINE double fc_with_ties(double reduced) {
    return FC_MIN(reduced * (1 + FC_TIE_WIDTH) + DBL_MIN, DBL_MAX);
}

/* Keeps the first k copies of each row. A row's stand-in is itself if it is kept, and else its
 * first copy. fc_free ends both lists. */
fc_status fc_thin_copies(fc_run *run, const fc_space *space, int64_t k, fc_rows *kept,
                         int32_t **stand_ins);
/* The lists of the rows that were not kept, from those of their stand-ins. */
fc_status fc_list_late_copies(fc_run *run, fc_ranked ranked, int64_t n_rows,
                              const int32_t *stand_ins);

void fc_hand_in(fc_rows queries, fc_ranked by_position, fc_ranked by_row);

/* By whichever search suits the space. */
fc_status fc_search_exactly(fc_run *run, fc_k_search search);
/* For few queries among many rows, in one pass. `frame` is the join's; or NULL, for no more than
 * FC_SIEVE_QUERIES. */
bool fc_streaming_pays(const fc_k_search *search);
fc_status fc_k_nearest_streamed(fc_run *run, const fc_k_search *search, const fc_frame *frame);
/* By a new index, or by `wide` as in fc_index_narrow. */
fc_status fc_k_nearest_within(fc_run *run, const fc_k_search *search, const fc_index *wide,
                              double radius);
/* With `among` already indexed, rounded or posted. Lists hold only rows within an index's radius,
 * but those of sets are filled up at distance 1 when that is FC_BELOW_ONE. */
struct fc_postings;
fc_status fc_k_nearest_indexed(fc_run *run, const fc_k_search *search, const fc_index *index);
fc_status fc_k_nearest_rounded(fc_run *run, const fc_k_search *search, const fc_prepared *among);
fc_status fc_k_nearest_posted(fc_run *run, fc_k_search search, const struct fc_postings *index);
/* The lists of an FC_TREE's own rows, with places for rows throughout. */
fc_status fc_k_nearest_places(fc_run *run, const fc_index *tree, fc_ranked ranked);
/* `kept` is NULL, or from fc_index_sets on `among`. */
fc_status fc_k_nearest_sets(fc_run *run, fc_k_search search, const fc_index *kept);
fc_status fc_index_sets(fc_run *run, fc_rows rows, fc_index *index);
/* For a space with FC_HAS_POSTINGS. The rows of `among` must rise. */
fc_status fc_k_nearest_sparse(fc_run *run, fc_k_search search);

typedef struct {
    double distance;
    int32_t row, from; /* its place in the shortlist */
} fc_sorted_row;

enum { FC_MOST_RUNGS = 40 };

/* By slot: see ladder.h. Between blocks no key waits. */
typedef struct {
    float rungs[FC_MOST_RUNGS][FC_BLOCK], waiting[FC_MOST_RUNGS][FC_BLOCK];
    uint32_t unfetched; /* the slots whose place in the result is not yet in the cache */
} fc_ladder;

/* One worker's shortlists: for each slot of a batch, `room` rows that may be among its k nearest.
 */
typedef struct {
    double *reduced;
    int32_t *rows;
    int32_t *keys; /* these two serve one list at a time */
    fc_sorted_row *sorted;
    fc_ladder *ladder; /* NULL unless it serves */
} fc_shortlists;

typedef struct {
    fc_run *run;
    const fc_k_search *search;
    const fc_index *index;
    const int32_t *names;  /* by place: what the lists call its row */
    int64_t crowded, room; /* a list is thinned when it is this long, and has space for that many */
    /* By worker: */
    fc_shortlists *lists;
    double *points;
    fc_neighbor *found;
} fc_shortlisting;

enum { FC_RANK_LANES = 16, FC_CROWDED_ON_LADDER = 208 };

/* A visitor's `start`, `meet` and `finish`. The tally is the length of the list. */
FC_DECLARE_KERNEL(void, fc_start_shortlists, (void *shortlisting, fc_batch *batch));
FC_DECLARE_KERNEL(void, fc_shortlist,
                  (void *shortlisting, fc_batch *batch, uint32_t queries, int64_t block,
                   const uint32_t *near));
FC_DECLARE_KERNEL(fc_status, fc_write_shortlists, (void *shortlisting, fc_batch *batch));

#endif
