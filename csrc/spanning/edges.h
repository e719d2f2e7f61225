/* A list of edges between rows. */
#ifndef FC_EDGES_H
#define FC_EDGES_H

#include "base/run.h"

typedef struct {
    int32_t low_row, high_row;
    double length;
} fc_edge;

typedef struct {
    fc_edge *list; /* with room for n_rows */
    int64_t count, n_rows;
} fc_edges;

fc_status fc_edges_init(fc_run *run, fc_edges *edges, int64_t n_rows);

FC_INLINE fc_edge fc_edge_of(int32_t a, int32_t b, double length) {
    return (fc_edge){FC_MIN(a, b), FC_MAX(a, b), length};
}

FC_INLINE void fc_edges_add(fc_edges *edges, int32_t a, int32_t b, double length) {
    edges->list[edges->count++] = fc_edge_of(a, b, length);
}

/* By length, then by the lower row, then by the higher. */
FC_INLINE bool fc_edge_before(fc_edge a, fc_edge b) {
    if (a.length != b.length)
        return a.length < b.length;
    return a.low_row != b.low_row ? a.low_row < b.low_row : a.high_row < b.high_row;
}

typedef enum { FC_BY_LENGTH = 1, FC_BY_ROWS = 2, FC_BY_LENGTH_THEN_ROWS = 3 } fc_edge_order;

/* A stable sort of the edges from `first` on. */
fc_status fc_edges_sort(fc_run *run, fc_edges *edges, int64_t first, fc_edge_order by);

#endif
