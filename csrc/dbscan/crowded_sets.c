/* DBSCAN's steps for sets with very many neighbours, without listing every near pair.
 *
 * The set join cannot stop early, so rows meet growing samples first, and each leaves once it has
 * met enough. Only the rest meet all rows. When joining, that misses pairs of rows that both left
 * early. Such a pair matters only between two components, whose numbers differ in some bit, so a
 * last search for each bit finds it. The samples only affect speed. */
#include "base/union_find.h"
#include "dbscan/steps.h"
#include "neighbors/queries.h"

enum { FIRST_SAMPLE = 128, GROWTH = 8, PROBED_SHARE = 32, CROWD = 24, ENOUGH_TO_JOIN = 8 };
enum { RADII = 8 }; /* a power of 2, so that the last is exactly eps */

typedef struct {
    fc_run *run;
    double eps;
    const char *stage;
    fc_index index;
    const int64_t *masses;  /* by row, or NULL for 1 */
    int64_t enough;         /* the mass at which a row leaves */
    uint8_t *states;        /* by row: FC_CORE once it has met enough; may be NULL */
    fc_parent *parents;     /* by row; NULL when only counting */
    _Atomic int64_t *total; /* of the tallies; may be NULL */
} meeting;

static int64_t mass_of(const meeting *m, int32_t row) { return m->masses ? m->masses[row] : 1; }

/* The tally is the mass of the other rows met. */
static void meet_rows(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                      const uint32_t *near) {
    const meeting *m = context;
    FC_FOR_EACH_BIT(slot, queries) {
        FC_FOR_EACH_BIT(i, near[slot]) {
            const int32_t row = batch->rows[slot], other = m->index.rows[block * FC_BLOCK + i];
            if (other != row)
                batch->tallies[slot] =
                    fc_add_mass(batch->tallies[slot], mass_of(m, other), m->enough);
            if (m->parents)
                fc_unite(m->parents, row, other);
        }
    }
}

static fc_status write_states(void *context, fc_batch *batch) {
    const meeting *m = context;
    FC_FOR_EACH_BIT(slot, batch->members) {
        const int32_t row = batch->rows[slot];
        const int64_t others = batch->tallies[slot];
        if (m->total)
            atomic_fetch_add(m->total, others);
        if (m->states)
            m->states[row] = others + mass_of(m, row) >= m->enough ? FC_CORE
                             : others                              ? FC_UNSETTLED
                                                                   : FC_LONELY;
    }
    return FC_OK;
}

static fc_status meet(meeting *m, fc_rows queries, fc_rows rows) {
    if (!queries.count || !rows.count)
        return FC_OK;
    FC_TRY(fc_index_build(m->run, &m->index, rows, queries, m->eps, FC_LISTS));
    FC_TRY(fc_search(m->run, m->stage, &m->index, &queries,
                     &(fc_visitor){m, .meet = meet_rows, .finish = write_states}));
    fc_index_free(m->run, &m->index);
    return FC_OK;
}

static fc_status meet_enough(meeting *m, fc_rows rows) {
    int32_t *drawn, *open;
    fc_rows left = rows;
    FC_NEW(m->run, drawn, rows.count);
    FC_NEW(m->run, open, rows.count);
    for (int64_t size = FIRST_SAMPLE; size <= rows.count / 4; size *= GROWTH) {
        int64_t n_open = 0;
        FC_TRY(meet(m, left, fc_draw_rows(rows, size, 0, drawn)));
        for (int64_t i = 0; i < left.count; i++)
            if (m->states[fc_row_at(left, i)] != FC_CORE)
                open[n_open++] = fc_row_at(left, i);
        left = (fc_rows){rows.space, open, n_open};
    }
    if (m->parents) /* joining needs to know which rows left early */
        m->states = NULL;
    FC_TRY(meet(m, left, rows));
    FC_FREE_ALL(m->run, drawn, open);
    return FC_OK;
}

fc_status fc_sets_are_crowded(fc_run *run, double eps, fc_rows rows, bool *crowded) {
    const int64_t count = rows.count / PROBED_SHARE;
    _Atomic int64_t total = 0;
    meeting m = {run, eps, "indexing", .enough = count, .total = &total};
    int32_t *drawn;
    FC_NEW(run, drawn, count);
    const fc_rows sample = fc_draw_rows(rows, count, 0, drawn);
    FC_TRY(meet(&m, sample, sample));
    *crowded = total * PROBED_SHARE > CROWD * count;
    fc_free(run, drawn);
    return FC_OK;
}

fc_status fc_count_crowded_sets(fc_run *run, const fc_dbscan_job *job, fc_rows rows,
                                uint8_t *states) {
    meeting m = {run,
                 job->eps,
                 "finding core rows",
                 .masses = job->masses,
                 .enough = job->needed,
                 .states = states};
    return meet_enough(&m, rows);
}

/* `numbers` holds those of the listed rows' components, by row. */
static fc_status meet_across(meeting *m, fc_rows rows, const int32_t *numbers, int32_t n_numbers) {
    int32_t *sides;
    FC_NEW(m->run, sides, rows.count);
    for (int bit = 0; (int64_t)1 << bit < n_numbers; bit++) {
        int64_t low = 0, high = rows.count;
        for (int64_t i = 0; i < rows.count; i++)
            sides[numbers[rows.rows[i]] >> bit & 1 ? --high : low++] = rows.rows[i];
        FC_TRY(meet(m, (fc_rows){rows.space, sides, low},
                    (fc_rows){rows.space, sides + low, rows.count - low}));
    }
    fc_free(m->run, sides);
    return FC_OK;
}

fc_status fc_join_crowded_sets(fc_run *run, double eps, fc_rows cores, int32_t *labels) {
    const int64_t n = cores.space->n_rows;
    meeting m = {run, eps, "joining core rows", .enough = ENOUGH_TO_JOIN};
    uint8_t *states;
    int32_t *early, *number_of_root, n_numbers = 0;
    int64_t n_early = 0;
    FC_NEW_ZEROED(run, states, n);
    FC_NEW_ZEROED(run, number_of_root, n);
    FC_NEW(run, early, cores.count);
    FC_TRY(fc_union_find_init(run, &m.parents, n));
    m.states = states;
    FC_TRY(meet_enough(&m, cores));
    for (int64_t i = 0; i < cores.count; i++) {
        const int32_t row = fc_row_at(cores, i);
        if (states[row] != FC_CORE)
            continue;
        int32_t *number = &number_of_root[fc_find(m.parents, row)];
        if (!*number)
            *number = ++n_numbers;
        labels[row] = *number - 1;
        early[n_early++] = row;
    }
    FC_TRY(meet_across(&m, (fc_rows){cores.space, early, n_early}, labels, n_numbers));
    for (int64_t i = 0; i < cores.count; i++)
        labels[fc_row_at(cores, i)] = fc_find(m.parents, fc_row_at(cores, i));
    FC_FREE_ALL(run, states, number_of_root, early, (void *)m.parents);
    return FC_OK;
}

fc_status fc_nearest_crowded_sets(fc_run *run, const fc_index *wide, fc_rows queries, fc_rows cores,
                                  int32_t *nearest) {
    int32_t *open;
    FC_NEW(run, open, queries.count);
    for (int step = 1; step <= RADII && queries.count; step++) {
        fc_index index;
        int64_t n_open = 0;
        FC_TRY(fc_index_narrow(run, &index, wide, cores, queries,
                               FC_MIN(wide->radius, 1) * step / RADII, FC_LISTS));
        FC_TRY(fc_nearest_indexed(run, queries, &index, nearest));
        fc_index_free(run, &index);
        for (int64_t i = 0; i < queries.count; i++)
            if (nearest[fc_row_at(queries, i)] < 0)
                open[n_open++] = fc_row_at(queries, i);
        queries = (fc_rows){queries.space, open, n_open};
    }
    fc_free(run, open);
    return FC_OK;
}
