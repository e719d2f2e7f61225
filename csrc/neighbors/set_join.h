/* The set-similarity join: for each query row, the indexed rows that are near it by Jaccard.
 * An empty set is near nothing. A row that is both indexed and queried finds itself. */
#ifndef FC_SET_JOIN_H
#define FC_SET_JOIN_H

#include "base/graph.h"
#include "base/run.h"
#include "spaces/sets.h"

/* Near means fc_jaccard_similarity >= value, or else fc_jaccard_distance <= value. */
typedef struct {
    double value;
    bool is_distance;
} fc_set_limit;

typedef enum { FC_JOIN_AUTO, FC_JOIN_BIT_PLANES, FC_JOIN_INVERTED } fc_join_method;

typedef struct fc_set_index fc_set_index;

/* `sets` must outlive the index. Memory is linear in the rows and their items. */
fc_status fc_set_index_build(fc_run *run, const fc_sets *sets, fc_set_limit limit,
                             fc_join_method method, fc_set_index **index);
void fc_set_index_free(fc_run *run, fc_set_index *index);

/* The same index under a limit that is no wider, or NULL if for this many queries a new one would
 * be faster. It borrows all that it holds, so fc_free ends it. */
fc_status fc_set_index_narrow(fc_run *run, const fc_set_index *wide, fc_set_limit limit,
                              int64_t n_queries, fc_set_index **narrow);

/* Receives one query's near rows, rising. The list is gone when the call returns. */
typedef fc_status (*fc_set_visit)(void *context, int64_t query, const int32_t *near, int64_t count,
                                  int worker);

/* Visits each query once, in parallel, as a stage of that name: those listed in `rows`, or the
 * first n_queries when `rows` is NULL. Nothing is stored. */
fc_status fc_set_join(fc_run *run, const char *stage, const fc_set_index *index,
                      const fc_sets *queries, const int32_t *rows, int64_t n_queries,
                      fc_set_visit visit, void *context);

/* The near rows of every query as a graph without data, allocated from the run. With `same_rows`
 * the queries are the indexed rows, and none lists itself. */
fc_status fc_set_graph(fc_run *run, const fc_set_index *index, const fc_sets *queries,
                       bool same_rows, fc_graph *graph);

#endif
