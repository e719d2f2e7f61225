/* A local search over whole centres, out of the optima in which Lloyd's iteration ends. */
#ifndef FC_CENTERS_BREATHING_H
#define FC_CENTERS_BREATHING_H

#include "base/run.h"
#include "centers/model.h"

/* Moves the centres in place, until about `patience` tries in a row have gained next to nothing.
 * Every row has weight. */
fc_status fc_breathe(fc_run *run, const fc_members *members, uint64_t random_seed, int patience,
                     bool reports, fc_centers *centers);

#endif
