/* Whole answers from the neighbour search. None depends on the method or the thread count. */
#ifndef FC_QUERIES_H
#define FC_QUERIES_H

#include "neighbors/top_k.h"
#include "spaces/right_angle.h"

/* Reduced distances closer than this may finish as the same distance. */
#define FC_TIE_WIDTH (4 * FC_RIGHT_ANGLE_WIDTH)

/* For each row of `queries`, the rows of `space` within the radius. When the two are one space, a
 * row is not its own neighbour. The size is checked against the budget before it is allocated. */
fc_status fc_radius_graph(fc_run *run, const fc_space *queries, const fc_space *space,
                          double radius, bool with_distances, fc_method method, fc_graph *graph);

/* The k <= space->n_rows nearest rows of `space` to each row of `queries`, as fc_ranked describes
 * them. When the two are one space, a row is its own first. Only a sparse matrix that stores too
 * few leaves a list short. Sets that share nothing are 1 apart. Copies are cheap. */
fc_status fc_nearest(fc_run *run, const fc_space *queries, const fc_space *space, fc_method method,
                     fc_ranked ranked);

/* distances[row] for each of the rows: to the k-th nearest row of their space, itself being the
 * first. It is infinite where a sparse matrix stores too few. */
fc_status fc_k_distances(fc_run *run, fc_rows rows, int64_t k, fc_method method, double *distances);

/* nearest[row] for each query: the nearest indexed row within the radius, or -1. Of equally near
 * rows, that which fc_row_precedes the others. Many indexed copies are slow: see fc_first_copies.
 */
fc_status fc_nearest_indexed(fc_run *run, fc_rows queries, const fc_index *index, int32_t *nearest);

/* One step of that: *held starts at -1, and *limit as the reduced radius. */
void fc_keep_nearer(const fc_space *queries, int32_t query, const fc_space *space,
                    fc_neighbor found, int32_t *held, double *limit);

#endif
