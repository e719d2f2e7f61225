/* Makes a square graph of values symmetric. */
#ifndef FC_BOTH_WAYS_H
#define FC_BOTH_WAYS_H

#include "base/graph.h"
#include "base/run.h"

/* A pair that `given` stores either way is in both triangles of `whole`, with the upper one's value
 * if it has two. *gap is the most that two such differ. The caller gives whole->indptr, and its
 * other arrays are allocated. */
fc_status fc_both_ways(fc_run *run, const fc_graph *given, fc_graph *whole, double *gap);

#endif
