/* Lets memory outlive the call that built it. */
#ifndef FC_HANDOVER_H
#define FC_HANDOVER_H

#include "base/run.h"

/* Between calls: starts a pool with all that the run holds. fc_pool_clear ends it. */
static inline void fc_hand_over(fc_run *run, fc_pool *heir) {
    fc_pool_init(heir, run->pool.used, run->pool.audit);
    heir->blocks = run->pool.blocks;
    heir->used = run->pool.used;
    run->pool.blocks = NULL;
    run->pool.used = 0;
}

#endif
