/* Links between clusters for a dense component, in O(m) a merge.
 *
 * The 16-bit table of rows is never written. A merged cluster has a 64-bit row of its own, which is
 * right for every live cluster that is older, so no column is ever updated. */
#include "rock/clusters.h"

typedef struct {
    rock_store store;
    rock_clusters clusters;
    link_table table;
    int16_t *single; /* by slot */
    int32_t *slot;   /* by cluster: that of one of its rows */
    int64_t **wide;  /* by cluster; NULL for a row */
    int32_t *groups; /* the live merged clusters, oldest first, and a few dead ones */
    int64_t *to_groups;
    int32_t n_groups, n_spare;
    int64_t **spare; /* wide rows that merges have freed */
    fc_arena *arena;
} table_store;

static rock_choice best(rock_store *store, int32_t cluster) {
    const table_store *self = (table_store *)store;
    const rock_clusters *clusters = &self->clusters;
    const int64_t *wide = self->wide[cluster];
    const fc_isa isa = clusters->run->isa;
    rock_choice choice = {0, -1};
    if (!wide) {
        const uint16_t *links = self->table.counts + cluster * self->table.side;
        int64_t row = FC_KERNEL(isa, rock_strongest_narrow)(links, self->single, cluster);
        if (row >= 0)
            rock_offer(clusters, &choice, 1, (int32_t)row, links[row]);
        return choice;
    }
    int32_t size = clusters->sizes[cluster];
    int64_t row = FC_KERNEL(isa, rock_strongest_wide)(wide, self->single, self->table.side);
    if (row >= 0)
        rock_offer(clusters, &choice, size, (int32_t)row, wide[row]);
    for (int32_t i = 0; i < self->n_groups && self->groups[i] < cluster; i++)
        if (clusters->sizes[self->groups[i]])
            rock_offer(clusters, &choice, size, self->groups[i], wide[self->slot[self->groups[i]]]);
    return choice;
}

FC_INLINE int64_t links_to_group(const table_store *self, int32_t cluster, int32_t group) {
    return self->wide[FC_MAX(cluster, group)][self->slot[FC_MIN(cluster, group)]];
}

static void drop(rock_store *store, int32_t cluster) {
    table_store *self = (table_store *)store;
    self->single[self->slot[cluster]] = 0;
    if (self->wide[cluster])
        self->spare[self->n_spare++] = self->wide[cluster];
}

static fc_status merge(rock_store *store, int32_t newer, int32_t older, int32_t merged) {
    table_store *self = (table_store *)store;
    fc_run *run = self->clusters.run;
    const int64_t side = self->table.side;
    int32_t n_groups = 0;
    for (int32_t i = 0; i < self->n_groups; i++) {
        int32_t group = self->groups[i];
        if (!self->clusters.sizes[group])
            continue;
        self->to_groups[n_groups] =
            links_to_group(self, newer, group) + links_to_group(self, older, group);
        self->groups[n_groups++] = group;
    }
    int64_t *sums = self->wide[newer];
    const uint16_t *second = sums ? NULL : self->table.counts + newer * side;
    const uint16_t *first = self->wide[older] ? NULL : self->table.counts + older * side;
    if (!sums)
        sums = self->n_spare ? self->spare[--self->n_spare]
                             : fc_arena_take(run, self->arena, side, sizeof *sums);
    if (!sums)
        return fc_failure(run);
    FC_KERNEL(run->isa, rock_add_rows)(sums, self->wide[older], first, second, side);
    for (int32_t i = 0; i < n_groups; i++)
        sums[self->slot[self->groups[i]]] = self->to_groups[i];
    drop(store, older);
    self->single[self->slot[merged] = self->slot[newer]] = 0;
    self->wide[merged] = sums;
    self->groups[n_groups] = merged;
    self->n_groups = n_groups + 1;
    return FC_OK;
}

static void close_store(rock_store *store) {
    table_store *self = (table_store *)store;
    fc_run *run = self->clusters.run;
    fc_arenas_free(run, self->arena, 1);
    FC_FREE_ALL(run, self->table.counts, self->single, self->slot, self->wide, self->groups,
                self->to_groups, self->spare, self);
}

fc_status rock_table_store(const rock_clusters *clusters, rock_store **store) {
    fc_run *run = clusters->run;
    const int64_t m = clusters->component->n_rows;
    table_store *self;
    FC_NEW(run, self, 1);
    *self = (table_store){.store = {best, merge, drop, close_store}, .clusters = *clusters};
    FC_TRY(link_table_count(run, clusters->component, &self->table));
    FC_NEW_ZEROED(run, self->single, self->table.side);
    FC_NEW_ZEROED(run, self->wide, 2 * m);
    FC_NEW_ZEROED(run, self->arena, 1);
    FC_NEW(run, self->slot, 2 * m);
    FC_NEW(run, self->groups, m / 2);
    FC_NEW(run, self->to_groups, m / 2);
    FC_NEW(run, self->spare, m / 2);
    for (int32_t row = 0; row < m; row++) {
        self->slot[row] = row;
        self->single[row] = clusters->sizes[row] ? -1 : 0;
    }
    *store = &self->store;
    return FC_OK;
}
