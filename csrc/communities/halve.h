/* A coarser graph, for walks that would otherwise take too many steps to cross a cluster. */
#ifndef FC_COMMUNITIES_HALVE_H
#define FC_COMMUNITIES_HALVE_H

#include "communities/ranks.h"

/* Joins rows in pairs, and sets each row's number in `coarse`, whose arrays it allocates. The
 * weight within a pair becomes a tie to itself. */
fc_status fc_halve_ties(fc_run *run, const fc_ties *graph, int32_t *numbers, fc_ties *coarse);

#endif
