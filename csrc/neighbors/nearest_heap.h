/* The k nearest rows met so far, as a binary heap with the farthest on top. */
#ifndef FC_NEAREST_HEAP_H
#define FC_NEAREST_HEAP_H

#include <string.h>

#include "neighbors/kdtree.h"

FC_INLINE void fc_replace_farthest(fc_neighbor *heap, int64_t size, fc_neighbor entry) {
    int64_t at = 0;
    for (int64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && heap[child + 1].reduced > heap[child].reduced;
        if (heap[child].reduced <= entry.reduced)
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

/* Takes in a row within *limit. Once there are k, the limit admits only nearer rows. */
FC_INLINE void fc_offer(fc_neighbor *heap, int64_t *size, int64_t k, fc_neighbor entry,
                        double *limit) {
    if (*size == k) {
        fc_replace_farthest(heap, k, entry);
    } else {
        int64_t at = (*size)++;
        for (; at > 0 && heap[(at - 1) / 2].reduced < entry.reduced; at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
        heap[at] = entry;
    }
    if (*size == k) {
        uint64_t bits;
        memcpy(&bits, &heap[0].reduced, sizeof bits);
        bits--;
        memcpy(limit, &bits, sizeof bits);
        *limit = heap[0].reduced > 0 ? *limit : -1;
    }
}

#endif
