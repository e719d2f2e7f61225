/* The least of n costs that change, in a knockout tree. A change replays log2(n) matches whose
 * places are known beforehand, so unlike a heap's they neither branch nor wait for memory. Equal
 * costs: the lower id wins. */
#ifndef FC_TOURNAMENT_H
#define FC_TOURNAMENT_H

#include "base/run.h"
#include "base/sort.h"

#define FC_NO_ENTRANT (UINT64_MAX - 1)
enum { FC_MATCHES_PER_CHECK = 1 << 16 };

typedef struct {
    int64_t n_leaves;
    uint64_t *keys; /* by node, of its winner: node i has 2i and 2i + 1 below it */
    int32_t *ids;
} fc_tournament;

/* For the ids below `capacity`, none of which has entered yet. */
FC_INLINE fc_status fc_tournament_init(fc_run *run, fc_tournament *t, int64_t capacity) {
    for (t->n_leaves = 2; t->n_leaves < capacity;)
        t->n_leaves *= 2;
    FC_NEW(run, t->keys, 2 * t->n_leaves);
    FC_NEW_ZEROED(run, t->ids, 2 * t->n_leaves);
    for (int64_t node = 0; node < 2 * t->n_leaves; node++) {
        if (node % FC_MATCHES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
        t->keys[node] = FC_NO_ENTRANT;
    }
    return FC_OK;
}

FC_INLINE void fc_tournament_free(fc_run *run, fc_tournament *t) {
    FC_FREE_ALL(run, t->keys, t->ids);
}

/* To enter many at once, after which all matches must be played. */
FC_INLINE void fc_tournament_enter(const fc_tournament *t, int32_t id, double cost) {
    t->keys[t->n_leaves + id] = fc_key_of_double(cost), t->ids[t->n_leaves + id] = id;
}

FC_INLINE fc_status fc_tournament_play(fc_run *run, const fc_tournament *t) {
    for (int64_t node = t->n_leaves - 1; node > 0; node--) {
        const int64_t winner = 2 * node + (t->keys[2 * node + 1] < t->keys[2 * node]);
        t->keys[node] = t->keys[winner], t->ids[node] = t->ids[winner];
        if (node % FC_MATCHES_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

FC_INLINE void fc_tournament_replay(const fc_tournament *t, int32_t id, uint64_t key) {
    uint64_t *restrict keys = t->keys;
    int32_t *restrict ids = t->ids;
    for (int64_t node = t->n_leaves + id; node > 1; node >>= 1) {
        keys[node] = key, ids[node] = id;
        const uint64_t rival = keys[node ^ 1];
        id ^= (id ^ ids[node ^ 1]) & -(int32_t)(rival < key + (uint64_t)(node & 1));
        key = FC_MIN(key, rival);
    }
    keys[1] = key, ids[1] = id;
}

FC_INLINE void fc_tournament_set(const fc_tournament *t, int32_t id, double cost) {
    fc_tournament_replay(t, id, fc_key_of_double(cost));
}

FC_INLINE void fc_tournament_remove(const fc_tournament *t, int32_t id) {
    fc_tournament_replay(t, id, FC_NO_ENTRANT);
}

FC_INLINE int32_t fc_tournament_winner(const fc_tournament *t) { return t->ids[1]; }

FC_INLINE bool fc_tournament_has_under(const fc_tournament *t, double cost) {
    return t->keys[1] < fc_key_of_double(cost);
}

#endif
