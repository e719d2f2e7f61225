/* The indexed heap: O(log n) to set or remove any id. */
#include "base/heap.h"

#include <string.h>

fc_status fc_heap_init(fc_run *run, fc_heap *heap, int32_t capacity) {
    heap->size = 0;
    FC_NEW(run, heap->entries, capacity);
    FC_NEW(run, heap->position, capacity);
    memset(heap->position, -1, capacity * sizeof *heap->position);
    return FC_OK;
}

void fc_heap_free(fc_run *run, fc_heap *heap) { FC_FREE_ALL(run, heap->entries, heap->position); }

FC_INLINE bool before(fc_heap_entry a, fc_heap_entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.id < b.id));
}

FC_INLINE void put(fc_heap *heap, int64_t slot, fc_heap_entry entry) {
    heap->entries[slot] = entry;
    heap->position[entry.id] = (int32_t)slot;
}

static void settle(fc_heap *heap, int64_t slot, fc_heap_entry entry) {
    const fc_heap_entry *entries = heap->entries;
    for (; slot > 0 && before(entry, entries[(slot - 1) / 2]); slot = (slot - 1) / 2)
        put(heap, slot, entries[(slot - 1) / 2]);
    for (int64_t child; (child = 2 * slot + 1) < heap->size; slot = child) {
        child += child + 1 < heap->size && before(entries[child + 1], entries[child]);
        if (!before(entries[child], entry))
            break;
        put(heap, slot, entries[child]);
    }
    put(heap, slot, entry);
}

void fc_heap_set(fc_heap *heap, int32_t id, double key) {
    int32_t slot = heap->position[id];
    settle(heap, slot < 0 ? heap->size++ : slot, (fc_heap_entry){key, id});
}

void fc_heap_remove(fc_heap *heap, int32_t id) {
    int32_t slot = heap->position[id];
    if (slot < 0)
        return;
    heap->position[id] = -1;
    if (slot < --heap->size)
        settle(heap, slot, heap->entries[heap->size]);
}
