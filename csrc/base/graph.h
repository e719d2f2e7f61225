/* A graph in compressed sparse rows. Each row's neighbours rise. */
#ifndef FC_GRAPH_H
#define FC_GRAPH_H

#include "base/common.h"

typedef struct {
    int64_t n_rows;
    int64_t *indptr;
    int32_t *indices;
    double *data; /* NULL where only the structure is wanted */
} fc_graph;

#endif
