/* How often each cluster has each item, with no clusters x items table: clusters are counted one at
 * a time into a line of items, and their lists are then turned round. O(items in the data). */
#include "items/counts.h"

#include "base/arena.h"
#include "base/grouping.h"

enum { ROWS_PER_CHECK = 1024 };
enum { FEW_ITEMS = 1 << 14 }; /* in all rows: a second thread would cost more than it saves */

fc_status fc_item_tallies_init(fc_run *run, fc_item_tally **tallies, int64_t n_items) {
    FC_NEW_ZEROED(run, *tallies, fc_workers(run));
    for (int worker = 0; worker < fc_workers(run); worker++) {
        FC_NEW_ZEROED(run, (*tallies)[worker].counts, n_items);
        FC_NEW(run, (*tallies)[worker].seen, n_items + 1);
    }
    return FC_OK;
}

void fc_item_tallies_free(fc_run *run, fc_item_tally *tallies) {
    for (int worker = 0; worker < fc_workers(run); worker++)
        FC_FREE_ALL(run, tallies[worker].counts, tallies[worker].seen);
    fc_free(run, tallies);
}

fc_status fc_tally_items(fc_run *run, const fc_sets *all_sets, const int32_t *rows, int64_t count,
                         fc_item_tally *tally) {
    const fc_sets sets = *all_sets;
    fc_item_tally t = *tally;
    for (int64_t i = 0; i < count; i++) {
        fc_fetch_sets_ahead(&sets, rows + i, count - i);
        for (int64_t at = sets.indptr[rows[i]], stop = sets.indptr[rows[i] + 1]; at < stop; at++) {
            const int32_t item = sets.indices[at];
            t.seen[t.n_seen] = item;
            t.n_seen += !t.counts[item]++;
        }
        if ((i + 1) % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(run));
    }
    *tally = t;
    return FC_OK;
}

typedef struct {
    int32_t item;
    double count;
} item_count;

typedef struct {
    fc_run *run;
    const fc_sets *sets;
    const double *weights;
    double *masses;   /* with weights: by worker, then item */
    int32_t *members; /* the rows, cluster after cluster */
    int64_t *starts;
    fc_item_tally *tallies;
    fc_arena *arenas;
    item_count **lists; /* by cluster; item -1 ends a list */
} counting;

/* As fc_tally_items, but it adds up the rows' weights. Rows without weight have no items. */
static fc_status weigh_items(const counting *job, const int32_t *rows, int64_t count,
                             fc_item_tally *tally, double *masses) {
    const fc_sets sets = *job->sets;
    for (int64_t i = 0; i < count; i++) {
        fc_fetch_sets_ahead(&sets, rows + i, count - i);
        const double weight = job->weights[rows[i]];
        for (int64_t at = sets.indptr[rows[i]]; weight > 0 && at < sets.indptr[rows[i] + 1]; at++) {
            const int32_t item = sets.indices[at];
            if (!tally->counts[item]++)
                masses[tally->seen[tally->n_seen++] = item] = 0;
            masses[item] += weight;
        }
        if ((i + 1) % ROWS_PER_CHECK == 0)
            FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static fc_status count_clusters(void *context, int64_t begin, int64_t end, int worker) {
    const counting *job = context;
    fc_item_tally tally = job->tallies[worker];
    double *masses = job->weights ? job->masses + worker * job->sets->n_items : NULL;
    for (int64_t cluster = begin; cluster < end; cluster++) {
        const int64_t *span = job->starts + cluster;
        const int32_t *rows = job->members + span[0];
        FC_TRY(masses ? weigh_items(job, rows, span[1] - span[0], &tally, masses)
                      : fc_tally_items(job->run, job->sets, rows, span[1] - span[0], &tally));
        item_count *list =
            fc_arena_take(job->run, &job->arenas[worker], tally.n_seen + 1, sizeof *list);
        if (!(job->lists[cluster] = list))
            return fc_failure(job->run);
        for (int64_t i = 0; i < tally.n_seen; i++) {
            const int32_t item = tally.seen[i];
            list[i] = (item_count){item, masses ? masses[item] : tally.counts[item]};
        }
        list[tally.n_seen].item = -1;
        fc_item_tally_clear(&tally);
    }
    return FC_OK;
}

fc_status fc_tally_reserve(fc_run *run, fc_tally *tally, int64_t n_entries) {
    tally->n_entries = n_entries;
    FC_NEW(run, tally->items, n_entries);
    FC_NEW(run, tally->groups, n_entries);
    FC_NEW(run, tally->counts, n_entries);
    return FC_OK;
}

void fc_tally_free(fc_run *run, fc_tally *tally) {
    FC_FREE_ALL(run, tally->items, tally->groups, tally->counts, tally->sizes);
}

static fc_status turn_round(const counting *job, fc_tally *tally) {
    const int64_t n_items = job->sets->n_items;
    int64_t *next; /* by item */
    FC_NEW_ZEROED(job->run, next, n_items + 1);
    for (int32_t group = 0; group < tally->n_groups; group++)
        for (const item_count *entry = job->lists[group]; entry->item >= 0; entry++)
            next[entry->item + 1]++;
    fc_lengths_to_starts(next, n_items);
    FC_TRY(fc_tally_reserve(job->run, tally, next[n_items]));
    for (int32_t group = 0; group < tally->n_groups; group++) {
        for (const item_count *entry = job->lists[group]; entry->item >= 0; entry++) {
            const int64_t at = next[entry->item]++;
            tally->items[at] = entry->item;
            tally->groups[at] = group;
            tally->counts[at] = entry->count;
        }
        FC_TRY(fc_check(job->run));
    }
    fc_free(job->run, next);
    return FC_OK;
}

static fc_status count_by_groups(fc_run *run, const fc_sets *sets, const int32_t *groups,
                                 const double *weights, fc_tally *tally) {
    counting job = {.run = run, .sets = sets, .weights = weights};
    if (weights)
        FC_NEW(run, job.masses, fc_workers(run) * sets->n_items);
    FC_NEW(run, job.starts, (int64_t)tally->n_groups + 1);
    FC_TRY(fc_group_by_row(run, groups, NULL, sets->n_rows, tally->n_groups, job.starts,
                           &job.members));
    FC_TRY(fc_item_tallies_init(run, &job.tallies, sets->n_items));
    FC_NEW_ZEROED(run, job.arenas, fc_workers(run));
    FC_NEW(run, job.lists, tally->n_groups);
    FC_TRY(fc_parallel_for(run, tally->n_groups, 1, count_clusters, &job));
    FC_TRY(turn_round(&job, tally));
    fc_item_tallies_free(run, job.tallies);
    fc_arenas_free(run, job.arenas, fc_workers(run));
    FC_FREE_ALL(run, job.members, job.starts, job.lists, job.masses);
    return FC_OK;
}

fc_status fc_count_items(fc_run *run, const fc_sets *sets, const int32_t *labels, int32_t k,
                         const double *weights, fc_tally *tally) {
    int32_t *groups;
    *tally = (fc_tally){.n_groups = k + 1};
    FC_NEW(run, groups, sets->n_rows);
    FC_NEW_ZEROED(run, tally->sizes, tally->n_groups);
    for (int64_t row = 0; row < sets->n_rows; row++) {
        groups[row] = labels[row] < 0 ? k : labels[row];
        tally->sizes[groups[row]] += weights ? weights[row] : 1;
    }
    const bool are_few = k < 64 && sets->indptr[sets->n_rows] < FEW_ITEMS;
    FC_TRY((are_few ? FC_KERNEL(run->isa, fc_count_by_words) : count_by_groups)(run, sets, groups,
                                                                                weights, tally));
    fc_free(run, groups);
    return FC_OK;
}
