/* Connected components of the rows within the index's radius, by a shared union-find on places.
 *
 * A batch looks only at its own block and earlier ones. It turns down any range of blocks that is
 * known to lie wholly in its own component, which keeps dense data linear. What is known is only
 * ever added to, so threads may race to record it. */
#include "base/union_find.h"
#include "dbscan/steps.h"

#define LOAD(cell) atomic_load_explicit(&(cell), memory_order_relaxed)
#define STORE(cell, value) atomic_store_explicit(&(cell), value, memory_order_relaxed)

typedef struct {
    const fc_index *index;
    fc_parent *parents;
    _Atomic uint32_t *mates; /* by place: places of its block known to share its component */
    _Atomic int32_t *spans; /* by block: how many blocks from it on are known to be one component */
    int32_t *labels;
} joining;

static int32_t first_place(int64_t block) { return (int32_t)(block * FC_BLOCK); }

static bool is_united(const joining *j, int64_t block) {
    if (LOAD(j->spans[block]))
        return true;
    const int32_t first = first_place(block), root = fc_find(j->parents, first);
    const uint32_t before = LOAD(j->mates[first]);
    uint32_t known = before | 1, open;
    while ((open = j->index->members[block] & ~known)) {
        const int32_t place = first + fc_lowest_bit(open);
        if (fc_find(j->parents, place) != root)
            break;
        known |= LOAD(j->mates[place]) | (open & (0 - open));
    }
    if (known != before)
        STORE(j->mates[first], known);
    if (!open)
        STORE(j->spans[block], 1);
    return !open;
}

static bool are_united(const joining *j, int64_t begin, int64_t end) {
    if (!is_united(j, begin))
        return false;
    const int32_t span = LOAD(j->spans[begin]);
    int64_t reach = begin + span;
    while (reach < end && is_united(j, reach) &&
           fc_find(j->parents, first_place(reach)) == fc_find(j->parents, first_place(begin)))
        reach += LOAD(j->spans[reach]);
    if (reach > begin + span)
        STORE(j->spans[begin], (int32_t)(reach - begin));
    return reach >= end;
}

static uint32_t still_apart(void *context, fc_batch *batch, uint32_t queries, int64_t begin,
                            int64_t end) {
    const joining *j = context;
    if (begin <= batch->block && batch->block < end && !is_united(j, batch->block))
        return queries;
    if (begin >= batch->block)
        return 0;
    if (!are_united(j, begin, FC_MIN(end, batch->block)))
        return queries;
    const int32_t root = fc_find(j->parents, first_place(begin)), own = first_place(batch->block);
    if (is_united(j, batch->block))
        return fc_find(j->parents, own) == root ? 0 : queries;
    for (uint32_t open = queries; open;) {
        const int slot = fc_lowest_bit(open);
        const uint32_t mates = LOAD(j->mates[own + slot]) | (uint32_t)1 << slot;
        if (fc_find(j->parents, own + slot) == root)
            queries &= ~mates;
        open &= ~mates;
    }
    return queries;
}

static void join_own_block(const joining *j, int32_t own, uint32_t queries, const uint32_t *near) {
    for (uint32_t open = queries; open;) {
        const int seed = fc_lowest_bit(open);
        uint32_t reached = (uint32_t)1 << seed;
        for (uint32_t next; (next = reached & open); open ^= next & (0 - next))
            reached |= near[fc_lowest_bit(next)];
        FC_FOR_EACH_BIT(slot, reached) { fc_unite(j->parents, own + seed, own + (int32_t)slot); }
        FC_FOR_EACH_BIT(slot, reached) { STORE(j->mates[own + slot], reached); }
    }
}

static void join_near(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                      const uint32_t *near) {
    const joining *j = context;
    const int32_t own = first_place(batch->block), other = first_place(block);
    if (block == batch->block) {
        join_own_block(j, own, queries, near);
        return;
    }
    const bool one_here = LOAD(j->spans[batch->block]), one_there = LOAD(j->spans[block]);
    while (queries) {
        const int slot = fc_lowest_bit(queries);
        const uint32_t together =
            one_here ? queries : queries & (LOAD(j->mates[own + slot]) | (uint32_t)1 << slot);
        uint32_t reached = 0;
        FC_FOR_EACH_BIT(mate, together) { reached |= near[mate]; }
        while (reached) {
            const int32_t place = other + fc_lowest_bit(reached);
            fc_unite(j->parents, own + slot, place);
            reached = one_there ? 0 : reached & (reached - 1) & ~LOAD(j->mates[place]);
        }
        queries ^= together;
    }
}

static fc_status write_labels(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const joining *j = context;
    const int32_t *rows = j->index->rows;
    for (int64_t block = begin; block < end; block++)
        FC_FOR_EACH_BIT(i, j->index->members[block]) {
            const int32_t place = first_place(block) + (int32_t)i;
            j->labels[rows[place]] = rows[fc_find(j->parents, place)];
        }
    return FC_OK;
}

fc_status fc_label_components(fc_run *run, const fc_index *index, int32_t *labels) {
    joining j = {.index = index, .labels = labels};
    FC_TRY(fc_union_find_init(run, &j.parents, index->n_blocks * FC_BLOCK));
    FC_NEW_ZEROED(run, j.mates, index->n_blocks * FC_BLOCK);
    FC_NEW_ZEROED(run, j.spans, index->n_blocks);
    FC_TRY(fc_search(run, "joining core rows", index, NULL,
                     &(fc_visitor){&j, .wanted = still_apart, .meet = join_near}));
    FC_TRY(fc_parallel_for(run, index->n_blocks, 1024, write_labels, &j));
    FC_FREE_ALL(run, (void *)j.parents, (void *)j.mates, (void *)j.spans);
    return FC_OK;
}
