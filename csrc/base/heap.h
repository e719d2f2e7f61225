/* An indexed binary min-heap over the ids 0 .. capacity - 1. Equal keys: the lower id first. */
#ifndef FC_HEAP_H
#define FC_HEAP_H

#include "base/run.h"

typedef struct {
    double key;
    int32_t id;
} fc_heap_entry;

typedef struct {
    fc_heap_entry *entries; /* entries[0] is the least */
    int32_t *position;      /* by id; -1 when absent */
    int32_t size;
} fc_heap;

fc_status fc_heap_init(fc_run *run, fc_heap *heap, int32_t capacity);
void fc_heap_free(fc_run *run, fc_heap *heap);
void fc_heap_set(fc_heap *heap, int32_t id, double key); /* inserts, or changes the key */
void fc_heap_remove(fc_heap *heap, int32_t id);          /* the id may be absent */

#endif
