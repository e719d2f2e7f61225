/* A cluster's most distinctive items.
 *
 * An item's support is the share of a cluster's rows that have it, and its lift is that over its
 * share of all rows. Items of lift above 1 rank by support * log(lift); where there are none, as in
 * a lone cluster, by support. Ties go to the lower item. */
#ifndef FC_ITEM_RANKING_H
#define FC_ITEM_RANKING_H

#include <math.h>

#include "base/run.h"

typedef struct {
    int64_t n_top;
    int64_t *top;        /* best first */
    double *scores;      /* of those */
    double size, n_rows; /* of the cluster, and of all the data */
    int64_t filled;
    bool by_lift;
} fc_ranking;

/* `inside` of the cluster's rows have the item, and `overall` of all rows. */
FC_INLINE void fc_rank_item(fc_ranking *r, int64_t item, double inside, double overall) {
    const double found = inside * r->n_rows, expected = overall * r->size;
    if (found > expected && !r->by_lift)
        r->by_lift = true, r->filled = 0;
    if (r->by_lift && found <= expected)
        return;
    const double score = r->by_lift ? inside * log(found / expected) : inside;
    int64_t place = r->filled;
    for (; place > 0; place--) {
        const double above = r->scores[place - 1];
        if (above > score || (above == score && r->top[place - 1] < item))
            break;
        if (place < r->n_top)
            r->top[place] = r->top[place - 1], r->scores[place] = above;
    }
    if (place < r->n_top) {
        r->top[place] = item, r->scores[place] = score;
        r->filled += r->filled < r->n_top;
    }
}

/* Counts that were taken elsewhere: one for each cluster that has an item, in the order of the
 * items. */
typedef struct {
    int64_t count;
    const int64_t *clusters;
    const double *inside, *overall;
} fc_item_cells;

/* Fills k x n_top numbers of cells, best first and then -1. The k sizes add up to all the rows. */
fc_status fc_rank_cells(fc_run *run, const fc_item_cells *cells, const int64_t *sizes, int64_t k,
                        int64_t n_top, int64_t *top);

#endif
