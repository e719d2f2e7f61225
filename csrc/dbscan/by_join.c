/* DBSCAN in one filtered self-join. A near pair adds to both rows' masses, and joins them if both
 * are core by then. Otherwise it is noted down for the end: a row is in few such pairs, since each
 * one brings it closer to being core. Should they still be too many for linear memory, a second
 * join finds them again. The join skips rows that are known to share a cluster, so dense data is
 * quick. */
#include "base/union_find.h"
#include "dbscan/steps.h"
#include "neighbors/pair_log.h"
#include "neighbors/queries.h"
#include "neighbors/within.h"
#include "spaces/pairs.h"

enum { LOG_BYTES_PER_ROW = 512, BATCH = 256 };

/* All by position. */
typedef struct {
    fc_run *run;
    const fc_dbscan_job *job;
    fc_rows rows;
    int64_t *tallies;
    fc_parent *parents;
    int32_t *groups, *nearest_cores;
    double *limits;
    fc_pair_log log;
} clustering;

static bool is_core(const clustering *c, int32_t position) {
    return c->tallies[position] == c->job->needed;
}

static void add_mass(const clustering *c, int32_t to, int32_t of) {
    const int64_t mass = c->job->masses ? c->job->masses[fc_row_at(c->rows, of)] : 1;
    c->tallies[to] = fc_add_mass(c->tallies[to], mass, c->job->needed);
}

static fc_status count_pairs(void *context, const fc_pair *pairs, const double *reduced,
                             int64_t count, int worker) {
    (void)reduced;
    clustering *c = context;
    for (const fc_pair *pair = pairs; pair < pairs + count; pair++) {
        add_mass(c, pair->a, pair->b);
        add_mass(c, pair->b, pair->a);
        if (is_core(c, pair->a) && is_core(c, pair->b))
            fc_unite(c->parents, pair->a, pair->b);
        else
            FC_TRY(fc_log_pair(c->run, &c->log, worker, *pair, NULL));
    }
    return FC_OK;
}

static void regroup(void *context, const int32_t *positions, int64_t count) {
    const clustering *c = context;
    for (int64_t i = 0; i < count; i++)
        c->groups[positions[i]] = fc_find(c->parents, positions[i]);
}

/* Once all core rows are known. */
static fc_status settle_pairs(void *context, const fc_pair *pairs, const double *unused,
                              int64_t count, int worker) {
    (void)unused, (void)worker;
    const clustering *c = context;
    const fc_space *space = c->rows.space;
    int32_t positions[BATCH], borders[BATCH], cores[BATCH];
    double reduced[BATCH];
    for (const fc_pair *pair = pairs; pair < pairs + count;) {
        int n = 0;
        for (; pair < pairs + count && n < BATCH; pair++) {
            const bool a_is_core = is_core(c, pair->a), b_is_core = is_core(c, pair->b);
            if (a_is_core && b_is_core)
                fc_unite(c->parents, pair->a, pair->b);
            positions[n] = a_is_core ? pair->b : pair->a;
            borders[n] = fc_row_at(c->rows, positions[n]);
            cores[n] = fc_row_at(c->rows, a_is_core ? pair->a : pair->b);
            n += a_is_core != b_is_core;
        }
        fc_measure_pairs(c->run, space, borders, space, cores, n, reduced);
        for (int i = 0; i < n; i++)
            fc_keep_nearer(space, borders[i], space, (fc_neighbor){reduced[i], cores[i]},
                           &c->nearest_cores[positions[i]], &c->limits[positions[i]]);
    }
    return fc_check(c->run);
}

fc_status fc_dbscan_by_join(fc_run *run, const fc_dbscan_job *job, const fc_frame *frame,
                            fc_rows rows, uint8_t *states, int32_t *labels) {
    const double limit = fc_reduced_limit(rows.space, job->eps);
    clustering c = {.run = run, .job = job, .rows = rows};
    fc_prepared prepared;
    FC_TRY(fc_stage(run, "indexing", 1));
    FC_TRY(fc_prepare(run, frame, rows, rows.count, &prepared));
    FC_TRY(fc_union_find_init(run, &c.parents, rows.count));
    FC_TRY(fc_log_init(run, &c.log, false, LOG_BYTES_PER_ROW * rows.count));
    FC_NEW_ZEROED(run, c.tallies, rows.count);
    FC_NEW(run, c.groups, rows.count);
    FC_NEW(run, c.nearest_cores, rows.count);
    FC_NEW(run, c.limits, rows.count);
    for (int32_t i = 0; i < rows.count; i++) {
        add_mass(&c, i, i);
        c.nearest_cores[i] = -1;
        c.limits[i] = limit;
    }
    fc_near_handler handler = {&c, count_pairs, false, c.groups, regroup};
    FC_TRY(fc_join_within(run, "finding core rows", &prepared, NULL, limit, &handler));
    handler.take = settle_pairs;
    if (!fc_log_is_whole(&c.log))
        FC_TRY(fc_join_within(run, "joining core rows", &prepared, NULL, limit, &handler));
    else
        FC_FOR_EACH_PAGE(page, &c.log) FC_TRY(settle_pairs(&c, page->pairs, NULL, page->count, 0));
    for (int32_t i = 0; i < rows.count; i++) {
        states[fc_row_at(rows, i)] = is_core(&c, i) ? FC_CORE : FC_LONELY;
        if (is_core(&c, i))
            labels[fc_row_at(rows, i)] = fc_row_at(rows, fc_find(c.parents, i));
    }
    for (int32_t i = 0; i < rows.count; i++)
        if (c.nearest_cores[i] >= 0)
            labels[fc_row_at(rows, i)] = labels[c.nearest_cores[i]];
    fc_log_free(run, &c.log);
    fc_prepared_free(run, &prepared);
    FC_FREE_ALL(run, (void *)c.parents, c.tallies, c.groups, c.nearest_cores, c.limits);
    return FC_OK;
}
