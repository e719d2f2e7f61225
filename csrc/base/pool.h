/* A pool counts its blocks against a budget and frees whatever is left when it is cleared, so an
 * early return never leaks. It may be used from several threads. Blocks are 64-byte aligned. */
#ifndef FC_POOL_H
#define FC_POOL_H

#include <stdatomic.h>

#include "base/common.h"

/* A lock for short waits, which yields the processor. It starts as false. */
void fc_lock(atomic_bool *locked);
void fc_unlock(atomic_bool *locked);

/* Shared by all pools, so that tests can fail the n-th allocation and look for leaks. */
typedef struct {
    _Atomic int64_t until_failure; /* the allocation that takes this from 1 to 0 fails */
    _Atomic int64_t live_blocks;
} fc_audit;

typedef struct {
    struct fc_block *blocks;
    int64_t budget, used, peak; /* bytes */
    fc_audit *audit;            /* may be NULL */
    atomic_bool locked;
} fc_pool;

void fc_pool_init(fc_pool *pool, int64_t budget, fc_audit *audit);
void fc_pool_clear(fc_pool *pool);
int64_t fc_pool_used(fc_pool *pool);

/* NULL on failure, with the reason in *status. */
void *fc_pool_alloc(fc_pool *pool, int64_t count, size_t item_size, bool zeroed, fc_status *status);
void fc_pool_free(fc_pool *pool, void *data); /* data may be NULL */
int64_t fc_block_bytes(const void *data);

/* Take a block out of its pool, to outlive it. fc_detached_free ends it. */
void fc_pool_detach(fc_pool *pool, void *data);
void fc_detached_free(void *data, fc_audit *audit);

#endif
