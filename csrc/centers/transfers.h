/* Moves of single rows that Lloyd's steps can't find. */
#ifndef FC_CENTERS_TRANSFERS_H
#define FC_CENTERS_TRANSFERS_H

#include "base/run.h"
#include "centers/model.h"

/* Moves the means in place, to no higher cost. `labels` are theirs, and are overwritten. */
fc_status fc_transfer_rows(fc_run *run, const fc_members *members, int32_t *labels,
                           fc_centers *means);

#endif
