/* One query's list while it fills: a heap in the order of (distance, row), with the farthest on
 * top. It starts full of infinity and -1. */
#ifndef FC_RANKING_H
#define FC_RANKING_H

#include "neighbors/top_k.h"

typedef struct {
    double *distances;
    int32_t *rows;
    int64_t size;
} fc_ranking;

/* The last `size` entries of a list, which leaves room for the query itself. */
FC_INLINE fc_ranking fc_ranking_of(fc_ranked ranked, int64_t query, int64_t size) {
    const int64_t at = (query + 1) * ranked.k - size;
    return (fc_ranking){ranked.distances + at, ranked.rows + at, size};
}

FC_INLINE void fc_put_queries_first(fc_ranked ranked, fc_rows queries) {
    for (int64_t i = 0; i < queries.count; i++) {
        ranked.distances[i * ranked.k] = 0;
        ranked.rows[i * ranked.k] = fc_row_at(queries, i);
    }
}

FC_INLINE void fc_clear_ranking(fc_ranking list) {
    for (int64_t at = 0; at < list.size; at++) {
        list.distances[at] = INFINITY;
        list.rows[at] = -1;
    }
}

FC_INLINE bool fc_ranks_after(fc_ranking list, int64_t at, double distance, int32_t row) {
    return list.distances[at] > distance || (list.distances[at] == distance && list.rows[at] > row);
}

static inline void fc_replace_top(fc_ranking list, double distance, int32_t row) {
    int64_t at = 0;
    for (int64_t child = 1; child < list.size; at = child, child = 2 * at + 1) {
        child += child + 1 < list.size &&
                 fc_ranks_after(list, child + 1, list.distances[child], list.rows[child]);
        if (!fc_ranks_after(list, child, distance, row))
            break;
        list.distances[at] = list.distances[child];
        list.rows[at] = list.rows[child];
    }
    list.distances[at] = distance;
    list.rows[at] = row;
}

FC_INLINE void fc_rank(fc_ranking list, double distance, int32_t row) {
    if (fc_ranks_after(list, 0, distance, row))
        fc_replace_top(list, distance, row);
}

static inline void fc_sort_ranking(fc_ranking list) {
    while (--list.size > 0) {
        const double distance = list.distances[list.size];
        const int32_t row = list.rows[list.size];
        list.distances[list.size] = list.distances[0];
        list.rows[list.size] = list.rows[0];
        fc_replace_top(list, distance, row);
    }
}

#endif
