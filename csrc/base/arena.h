/* Many small lists that end together. An arena serves one worker, and starts zeroed. */
#ifndef FC_ARENA_H
#define FC_ARENA_H

#include "base/run.h"

typedef struct {
    _Alignas(64) void **newest; /* each chunk begins with a pointer to the one before */
    char *next;
    int64_t left, taken;
} fc_arena;

/* 8-byte aligned; NULL on failure. */
static inline void *fc_arena_take(fc_run *run, fc_arena *arena, int64_t count, size_t item_size) {
    int64_t bytes = fc_round_up(count * (int64_t)item_size, 8);
    if (bytes > arena->left || !arena->newest) {
        int64_t size = FC_MAX(bytes, FC_MIN(FC_MAX(arena->taken / 4, 4096), 16 << 20));
        void **chunk = fc_alloc(run, size + 8, 1, false);
        if (!chunk)
            return NULL;
        *chunk = arena->newest;
        *arena = (fc_arena){chunk, (char *)chunk + 8, size, arena->taken + size};
    }
    arena->left -= bytes;
    arena->next += bytes;
    return arena->next - bytes;
}

/* Frees an array of arenas, and all that was taken from them. */
static inline void fc_arenas_free(fc_run *run, fc_arena *arenas, int count) {
    for (int i = 0; i < count; i++)
        for (void **chunk = arenas[i].newest, **before; chunk; chunk = before) {
            before = *chunk;
            fc_free(run, chunk);
        }
    fc_free(run, arenas);
}

#endif
