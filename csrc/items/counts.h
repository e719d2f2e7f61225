/* How many rows of each cluster have each item. */
#ifndef FC_ITEM_COUNTS_H
#define FC_ITEM_COUNTS_H

#include "base/run.h"
#include "spaces/sets.h"

/* An entry for each item and group of rows that has it, by item and then group. */
typedef struct {
    int64_t n_entries;
    int32_t *items, *groups;
    double *counts; /* of rows, or their weight */
    int32_t n_groups;
    double *sizes; /* by group, likewise */
} fc_tally;

/* New arrays for so many entries. */
fc_status fc_tally_reserve(fc_run *run, fc_tally *tally, int64_t n_entries);
void fc_tally_free(fc_run *run, fc_tally *tally);

/* Labels are in [-1, k), and -1 is group k. `weights` may be NULL. */
fc_status fc_count_items(fc_run *run, const fc_sets *sets, const int32_t *labels, int32_t k,
                         const double *weights, fc_tally *tally);

/* The entries, for up to 64 groups, on one thread. */
FC_DECLARE_KERNEL(fc_status, fc_count_by_words,
                  (fc_run * run, const fc_sets *sets, const int32_t *groups, const double *weights,
                   fc_tally *tally));

/* The counts of one cluster at a time. */
typedef struct {
    int32_t *counts; /* by item */
    int32_t *seen;   /* the items whose count isn't 0, in the order met */
    int64_t n_seen;
} fc_item_tally;

/* An empty tally for each worker. */
fc_status fc_item_tallies_init(fc_run *run, fc_item_tally **tallies, int64_t n_items);
void fc_item_tallies_free(fc_run *run, fc_item_tally *tallies);
fc_status fc_tally_items(fc_run *run, const fc_sets *sets, const int32_t *rows, int64_t count,
                         fc_item_tally *tally);

FC_INLINE void fc_item_tally_clear(fc_item_tally *tally) {
    for (int64_t i = 0; i < tally->n_seen; i++)
        tally->counts[tally->seen[i]] = 0;
    tally->n_seen = 0;
}

/* A cluster's rows lie scattered, so their starts and then their items are fetched ahead. */
FC_INLINE void fc_fetch_sets_ahead(const fc_sets *sets, const int32_t *rows, int64_t left) {
    enum { AHEAD = 8 };
    if (left > 2 * AHEAD) {
        FC_PREFETCH(sets->indptr + rows[2 * AHEAD]);
        FC_PREFETCH(sets->indices + sets->indptr[rows[AHEAD]]);
        FC_PREFETCH(sets->indices + sets->indptr[rows[AHEAD] + 1]);
    }
}

#endif
