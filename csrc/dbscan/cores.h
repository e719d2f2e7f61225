/* The nearest core row within eps of each query, or -1. Of equally near ones, that which
 * fc_row_precedes the others. */
#ifndef FC_CORES_H
#define FC_CORES_H

#include "neighbors/targets.h"

typedef struct {
    fc_targets targets;
    fc_method method;
    bool crowded; /* sets, so many of which are near each other that queries widen their radii */
} fc_cores;

/* Makes one core row or more ready for queries like these. The space must outlive them. */
fc_status fc_cores_build(fc_run *run, fc_cores *cores, const fc_space *space, fc_rows queries,
                         double eps, fc_method method);
/* This only reads the cores. */
fc_status fc_search_cores(fc_run *run, const fc_space *queries, const fc_cores *cores,
                          int32_t *nearest);

#endif
