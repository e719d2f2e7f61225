/* Whether the entries that a trial of phase 3 dropped are scatter. */
#ifndef FC_BIRCH_SCATTER_H
#define FC_BIRCH_SCATTER_H

#include "birch/table.h"

/* `labels` are places in `clusters`, which are their sums, and -1 for a dropped entry. There must
 * be some of both. */
FC_DECLARE_KERNEL(fc_status, fc_cf_drops_scatter,
                  (fc_run * run, fc_cf_table entries, const int32_t *labels, fc_cf_table clusters,
                   bool *answer));

FC_INLINE fc_status fc_cf_drops_scatter(fc_run *run, fc_cf_table entries, const int32_t *labels,
                                        fc_cf_table clusters, bool *answer) {
    return FC_KERNEL(run->isa, fc_cf_drops_scatter)(run, entries, labels, clusters, answer);
}

#endif
