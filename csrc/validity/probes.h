/* The distance from each of a few probes to the nearest of many rows, for Hopkins's statistic. */
#ifndef FC_PROBES_H
#define FC_PROBES_H

#include "spaces/tile.h"

/* skipped[i] is a row that probe i must not find, or -1. */
fc_status fc_probe_distances(fc_run *run, const fc_space *space, const fc_space *probes,
                             const int32_t *skipped, double *nearest);

#endif
