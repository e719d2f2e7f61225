/* Links between clusters for a sparse component, with no table.
 *
 * Each cluster lists all its links under the numbers that the others had when it was made; a merge
 * brings two lists up to date through a forest of successors, and touches no other list. The newest
 * cluster is kept open, indexed by partner: ROCK mostly grows one cluster row by row, and each such
 * merge then costs the row's list and not the cluster's. */
#include "rock/clusters.h"

enum { BLOCK = 128 };

typedef struct {
    int64_t links;
    int32_t other;
} cluster_link;

typedef struct {
    cluster_link *links;
    int32_t length;
} link_run;

typedef struct {
    rock_store store;
    rock_clusters clusters;
    link_lists rows;
    link_run *closed;   /* by merged cluster, less m */
    int32_t *successor; /* by cluster: itself, or one that it became part of */

    int32_t open;             /* the newest cluster, or -1 */
    link_run singles, groups; /* its links to rows and to merged clusters; 0 marks a gap */
    int32_t *place;           /* by cluster: one more than its place in those, or 0 */
    int32_t *block_best;      /* the place of the strongest in each block of singles */
    int32_t n_gaps;           /* among the groups */
} list_store;

FC_INLINE int32_t current(int32_t *successor, int32_t cluster) {
    while (successor[cluster] != cluster)
        cluster = successor[cluster] = successor[successor[cluster]];
    return cluster;
}

FC_INLINE bool stronger(cluster_link a, cluster_link b) {
    return (a.links > b.links) | ((a.links == b.links) & (a.other > b.other));
}

FC_INLINE void add_link(list_store *self, int32_t other, int64_t links) {
    other = current(self->successor, other);
    if (!self->clusters.sizes[other] || other == self->open)
        return;
    bool is_single = other < self->clusters.component->n_rows;
    link_run *held = is_single ? &self->singles : &self->groups;
    int32_t place = self->place[other] - 1;
    if (place < 0) {
        place = held->length++;
        self->place[other] = place + 1;
        held->links[place] = (cluster_link){0, other};
        if (is_single && place % BLOCK == 0)
            self->block_best[place / BLOCK] = place;
    }
    held->links[place].links += links;
    if (is_single && stronger(held->links[place], held->links[self->block_best[place / BLOCK]]))
        self->block_best[place / BLOCK] = place;
}

static void add_links_of(list_store *self, int32_t cluster) {
    const int32_t m = self->clusters.component->n_rows;
    if (cluster < m) {
        const row_link *links = self->rows.of_slot[cluster];
        for (int32_t i = 0, length = self->rows.lengths[cluster]; i < length; i++)
            add_link(self, links[i].other, links[i].count);
        return;
    }
    link_run *closed = &self->closed[cluster - m];
    for (int32_t i = 0; i < closed->length; i++)
        add_link(self, closed->links[i].other, closed->links[i].links);
    fc_free(self->clusters.run, closed->links);
    closed->links = NULL;
}

static void close_gaps(list_store *self) {
    int32_t length = 0;
    for (int32_t i = 0; i < self->groups.length; i++) {
        cluster_link link = self->groups.links[length] = self->groups.links[i];
        if (link.links)
            self->place[link.other] = ++length;
    }
    self->groups.length = length;
    self->n_gaps = 0;
}

/* Takes a cluster out of the open one's links. */
static void drop(rock_store *store, int32_t cluster) {
    list_store *self = (list_store *)store;
    int32_t place = self->place[cluster] - 1;
    if (place < 0)
        return;
    if (cluster >= self->clusters.component->n_rows) {
        self->groups.links[place].links = 0;
        if (2 * ++self->n_gaps > self->groups.length)
            close_gaps(self);
        return;
    }
    cluster_link *links = self->singles.links;
    int32_t first = place - place % BLOCK, strongest = first;
    links[place].links = 0;
    for (int32_t i = first + 1; i < FC_MIN(first + BLOCK, self->singles.length); i++)
        strongest = stronger(links[i], links[strongest]) ? i : strongest;
    self->block_best[place / BLOCK] = strongest;
}

static fc_status close_open_cluster(list_store *self) {
    if (self->open < 0)
        return FC_OK;
    link_run *closed = &self->closed[self->open - self->clusters.component->n_rows];
    FC_NEW(self->clusters.run, closed->links, (int64_t)self->singles.length + self->groups.length);
    link_run *parts[] = {&self->singles, &self->groups};
    for (int part = 0; part < 2; part++) {
        for (int32_t i = 0; i < parts[part]->length; i++) {
            cluster_link link = closed->links[closed->length] = parts[part]->links[i];
            closed->length += link.links != 0;
            self->place[link.other] = 0;
        }
        parts[part]->length = 0;
    }
    self->n_gaps = 0;
    return FC_OK;
}

static fc_status merge(rock_store *store, int32_t newer, int32_t older, int32_t merged) {
    list_store *self = (list_store *)store;
    bool continues = newer == self->open;
    if (continues)
        drop(store, older);
    else
        FC_TRY(close_open_cluster(self));
    self->successor[newer] = self->successor[older] = self->open = merged;
    if (!continues)
        add_links_of(self, newer);
    add_links_of(self, older);
    return FC_OK;
}

static void offer_all(const list_store *self, rock_choice *choice, int32_t size, link_run held) {
    for (int32_t i = 0; i < held.length; i++)
        if (self->clusters.sizes[held.links[i].other])
            rock_offer(&self->clusters, choice, size, held.links[i].other, held.links[i].links);
}

static rock_choice best(rock_store *store, int32_t cluster) {
    const list_store *self = (list_store *)store;
    const int32_t *sizes = self->clusters.sizes, m = self->clusters.component->n_rows;
    rock_choice choice = {0, -1};
    cluster_link strongest = {0, -1};
    if (cluster < m) {
        const row_link *links = self->rows.of_slot[cluster];
        for (int32_t i = 0; i < self->rows.lengths[cluster]; i++) {
            cluster_link link = {links[i].count, links[i].other};
            if (stronger(link, strongest) & (link.other < cluster) && sizes[link.other])
                strongest = link;
        }
    } else if (cluster == self->open) {
        for (int32_t block = 0; block * BLOCK < self->singles.length; block++)
            if (stronger(self->singles.links[self->block_best[block]], strongest))
                strongest = self->singles.links[self->block_best[block]];
        offer_all(self, &choice, sizes[cluster], self->groups);
    } else {
        offer_all(self, &choice, sizes[cluster], self->closed[cluster - m]);
    }
    if (strongest.links)
        rock_offer(&self->clusters, &choice, sizes[cluster], strongest.other, strongest.links);
    return choice;
}

static void close_store(rock_store *store) {
    list_store *self = (list_store *)store;
    fc_run *run = self->clusters.run;
    for (int32_t i = 0; i < self->clusters.component->n_rows; i++)
        fc_free(run, self->closed[i].links);
    link_lists_free(run, &self->rows);
    FC_FREE_ALL(run, self->closed, self->successor, self->singles.links, self->groups.links,
                self->place, self->block_best, self);
}

fc_status rock_list_store(const rock_clusters *clusters, rock_store **store) {
    fc_run *run = clusters->run;
    const int64_t m = clusters->component->n_rows;
    list_store *self;
    FC_NEW(run, self, 1);
    *self =
        (list_store){.store = {best, merge, drop, close_store}, .clusters = *clusters, .open = -1};
    FC_TRY(link_lists_count(run, clusters->component, false, &self->rows));
    FC_NEW_ZEROED(run, self->closed, m);
    FC_NEW_ZEROED(run, self->place, 2 * m);
    FC_NEW(run, self->successor, 2 * m);
    FC_NEW(run, self->singles.links, m);
    FC_NEW(run, self->groups.links, m / 2);
    FC_NEW(run, self->block_best, m / BLOCK + 1);
    for (int32_t cluster = 0; cluster < 2 * m; cluster++)
        self->successor[cluster] = cluster;
    *store = &self->store;
    return FC_OK;
}
