/* Counted allocation. Each block's header sits just below its aligned data, in a linked list. */
#define _DEFAULT_SOURCE
#include "base/pool.h"

#include <stdlib.h>

#include "base/platform.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

typedef struct fc_block {
    struct fc_block *previous, *next;
    void *allocation;
    int64_t bytes;
} fc_block;

enum { ALIGNMENT = 64, PAGE = 4096, HUGE_PAGE = 2 << 20 };

void fc_lock(atomic_bool *locked) {
    while (atomic_exchange_explicit(locked, true, memory_order_acquire))
        fc_yield();
}

void fc_unlock(atomic_bool *locked) { atomic_store_explicit(locked, false, memory_order_release); }

/* First touch of small pages can cost more than the work done in them. */
static void ask_for_huge_pages(char *data, int64_t bytes) {
#if defined(__linux__) && defined(MADV_HUGEPAGE)
    size_t skip = -(uintptr_t)data % PAGE;
    if (bytes >= 2 * HUGE_PAGE)
        madvise(data + skip, (size_t)bytes - skip, MADV_HUGEPAGE);
#else
    (void)data, (void)bytes;
#endif
}

static bool told_to_fail(fc_audit *audit) {
    return audit && atomic_load(&audit->until_failure) > 0 &&
           atomic_fetch_sub(&audit->until_failure, 1) == 1;
}

void fc_pool_init(fc_pool *pool, int64_t budget, fc_audit *audit) {
    pool->blocks = NULL;
    pool->budget = budget;
    pool->used = pool->peak = 0;
    pool->audit = audit;
    atomic_init(&pool->locked, false);
}

void fc_pool_clear(fc_pool *pool) {
    while (pool->blocks)
        fc_pool_free(pool, pool->blocks + 1);
}

int64_t fc_pool_used(fc_pool *pool) {
    fc_lock(&pool->locked);
    int64_t used = pool->used;
    fc_unlock(&pool->locked);
    return used;
}

void *fc_pool_alloc(fc_pool *pool, int64_t count, size_t item_size, bool zeroed,
                    fc_status *status) {
    size_t overhead = sizeof(fc_block) + ALIGNMENT;
    char *allocation = NULL;
    *status = FC_NO_MEMORY;
    if (count < 0 || (double)count * (double)item_size > (double)(SIZE_MAX / 4))
        return NULL;
    int64_t bytes = count * (int64_t)item_size;
    fc_lock(&pool->locked);
    bool fits = bytes <= pool->budget - pool->used;
    pool->used += fits ? bytes : 0;
    fc_unlock(&pool->locked);
    if (!fits) {
        *status = FC_OVER_BUDGET;
        return NULL;
    }
    if (!told_to_fail(pool->audit))
        allocation = zeroed ? calloc(1, bytes + overhead) : malloc(bytes + overhead);
    if (!allocation) {
        fc_lock(&pool->locked);
        pool->used -= bytes;
        fc_unlock(&pool->locked);
        return NULL;
    }
    char *data = allocation + overhead - (uintptr_t)(allocation + overhead) % ALIGNMENT;
    ASAN_POISON_MEMORY_REGION(data + bytes, allocation + overhead - data);
    ask_for_huge_pages(data, bytes);
    fc_block *block = (fc_block *)data - 1;
    fc_lock(&pool->locked);
    *block = (fc_block){NULL, pool->blocks, allocation, bytes};
    if (block->next)
        block->next->previous = block;
    pool->blocks = block;
    pool->peak = FC_MAX(pool->peak, pool->used);
    fc_unlock(&pool->locked);
    if (pool->audit)
        atomic_fetch_add(&pool->audit->live_blocks, 1);
    *status = FC_OK;
    return data;
}

int64_t fc_block_bytes(const void *data) { return ((const fc_block *)data - 1)->bytes; }

void fc_pool_detach(fc_pool *pool, void *data) {
    fc_block *block = (fc_block *)data - 1;
    fc_lock(&pool->locked);
    *(block->previous ? &block->previous->next : &pool->blocks) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    pool->used -= block->bytes;
    fc_unlock(&pool->locked);
}

void fc_detached_free(void *data, fc_audit *audit) {
    free(((fc_block *)data - 1)->allocation);
    if (audit)
        atomic_fetch_sub(&audit->live_blocks, 1);
}

void fc_pool_free(fc_pool *pool, void *data) {
    if (!data)
        return;
    fc_pool_detach(pool, data);
    fc_detached_free(data, pool->audit);
}
