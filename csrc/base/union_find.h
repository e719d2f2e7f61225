/* Union-find that threads may share, with path halving. A set's root is always its lowest member,
 * so the outcome does not depend on the order of the unions. */
#ifndef FC_UNION_FIND_H
#define FC_UNION_FIND_H

#include "base/run.h"

typedef _Atomic int32_t fc_parent;

static inline fc_status fc_union_find_init(fc_run *run, fc_parent **parents, int64_t n) {
    FC_NEW(run, *parents, n);
    for (int64_t i = 0; i < n; i++)
        atomic_store_explicit(&(*parents)[i], (int32_t)i, memory_order_relaxed);
    return FC_OK;
}

static inline int32_t fc_find(fc_parent *parents, int32_t member) {
    for (;;) {
        int32_t parent = atomic_load_explicit(&parents[member], memory_order_relaxed);
        int32_t above = atomic_load_explicit(&parents[parent], memory_order_relaxed);
        if (parent == above)
            return parent;
        atomic_store_explicit(&parents[member], above, memory_order_relaxed);
        member = above;
    }
}

/* True if the two were apart. */
static inline bool fc_unite(fc_parent *parents, int32_t a, int32_t b) {
    while ((a = fc_find(parents, a)) != (b = fc_find(parents, b))) {
        int32_t high = FC_MAX(a, b);
        if (atomic_compare_exchange_strong(&parents[high], &high, FC_MIN(a, b)))
            return true;
    }
    return false;
}

#endif
