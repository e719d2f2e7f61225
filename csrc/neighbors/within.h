/* The pairs within a radius, by the filtered join. */
#ifndef FC_WITHIN_H
#define FC_WITHIN_H

#include "neighbors/plan.h"

/* As in fc_handler, but each pair is within the limit. `reduced` is NULL unless it was asked for.
 */
typedef struct {
    void *context;
    fc_status (*take)(void *context, const fc_pair *pairs, const double *reduced, int64_t count,
                      int worker);
    bool wants_distances;
    const int32_t *groups; /* these two only for a self-join */
    void (*regroup)(void *context, const int32_t *positions, int64_t count);
} fc_near_handler;

/* With NULL for `queries`, each pair of distinct rows comes once. Only close calls are measured. */
fc_status fc_join_within(fc_run *run, const char *stage, const fc_prepared *rows,
                         const fc_prepared *queries, double limit, const fc_near_handler *handler);

#endif
