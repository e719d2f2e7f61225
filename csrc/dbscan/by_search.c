/* DBSCAN on the neighbour search, for any space. Copies of a row become one heavier row. A first
 * index counts each row's neighbours until they are enough. A second, of the core rows alone, joins
 * them and then gives the other rows their nearest. */
#include <string.h>

#include "dbscan/steps.h"
#include "neighbors/queries.h"
#include "spaces/copies.h"

/* Below this, counting ends sooner than tests for whole ranges pay. */
enum { MIN_SAMPLES_TO_COVER = 128 };

typedef struct {
    const fc_dbscan_job *job;
    const fc_index *index;
    int64_t *masses;    /* by place, or NULL */
    uint64_t *below[2]; /* by block: the high and the low halves of the masses before it */
    uint8_t *states;
} counting;

static int64_t mass_at(const counting *c, int64_t place) {
    return c->masses ? c->masses[place] : 1;
}

/* The tally is the mass of the neighbours, the row's own included. */
static void tally(const counting *c, fc_batch *batch, uint32_t slot, int64_t mass) {
    batch->tallies[slot] = fc_add_mass(batch->tallies[slot], mass, c->job->needed);
    batch->active &= ~((uint32_t)(batch->tallies[slot] == c->job->needed) << slot);
}

static void start_count(void *context, fc_batch *batch) {
    FC_FOR_EACH_BIT(slot, batch->members) {
        tally(context, batch, slot, mass_at(context, batch->block * FC_BLOCK + slot));
    }
}

static void count_near(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                       const uint32_t *near) {
    const counting *c = context;
    FC_FOR_EACH_BIT(slot, queries) {
        const uint32_t others = near[slot] & ~((uint32_t)(block == batch->block) << slot);
        int64_t mass = c->masses ? 0 : fc_count_bits(others);
        FC_FOR_EACH_BIT(i, c->masses ? others : 0) {
            mass = fc_add_mass(mass, c->masses[block * FC_BLOCK + i], c->job->needed);
        }
        tally(c, batch, slot, mass);
    }
}

static void count_range(void *context, fc_batch *batch, uint32_t queries, int64_t begin,
                        int64_t end) {
    const counting *c = context;
    const uint64_t low = c->below[1][end] - c->below[1][begin];
    const uint64_t high = c->below[0][end] - c->below[0][begin] + (low >> 32);
    const int64_t mass = high >> 30 ? (int64_t)1 << 62 : (int64_t)(high << 32 | (uint32_t)low);
    const bool holds_batch = begin <= batch->block && batch->block < end;
    FC_FOR_EACH_BIT(slot, queries) {
        tally(c, batch, slot,
              mass - (holds_batch ? mass_at(c, batch->block * FC_BLOCK + slot) : 0));
    }
}

static fc_status write_states(void *context, fc_batch *batch) {
    const counting *c = context;
    FC_FOR_EACH_BIT(slot, batch->members) {
        const int64_t mass = batch->tallies[slot], own = mass_at(c, batch->block * FC_BLOCK + slot);
        c->states[batch->rows[slot]] = mass == c->job->needed ? FC_CORE
                                       : mass == own          ? FC_LONELY
                                                              : FC_UNSETTLED;
    }
    return FC_OK;
}

static fc_status sum_blocks(fc_run *run, counting *c) {
    FC_NEW_ZEROED(run, c->below[0], c->index->n_blocks + 1);
    FC_NEW_ZEROED(run, c->below[1], c->index->n_blocks + 1);
    uint64_t high = 0, low = 0;
    for (int64_t block = 0; block < c->index->n_blocks; block++) {
        FC_FOR_EACH_BIT(i, c->index->members[block]) {
            high += (uint64_t)mass_at(c, block * FC_BLOCK + i) >> 32;
            low += (uint32_t)mass_at(c, block * FC_BLOCK + i);
        }
        c->below[0][block + 1] = high;
        c->below[1][block + 1] = low;
    }
    return FC_OK;
}

static fc_status find_cores(fc_run *run, const fc_dbscan_job *job, fc_rows rows, fc_method method,
                            fc_dbscan_result *result) {
    fc_index index;
    counting c = {.job = job, .index = &index, .states = result->is_core};
    fc_visitor visitor = {&c, .start = start_count, .meet = count_near, .finish = write_states};
    double total = 0;
    FC_TRY(fc_stage(run, "indexing", 1));
    FC_TRY(fc_index_build(run, &index, rows, rows, job->eps, method));
    result->method = index.method;
    if (job->masses) {
        FC_NEW(run, c.masses, index.n_blocks * FC_BLOCK);
        for (int64_t place = 0; place < index.n_blocks * FC_BLOCK; place++)
            total += (double)(c.masses[place] = job->masses[index.rows[place]]);
    }
    const double mean_mass = job->masses ? total / (double)(index.n_blocks * FC_BLOCK) : 1;
    if ((double)job->needed >= MIN_SAMPLES_TO_COVER * mean_mass) {
        FC_TRY(sum_blocks(run, &c));
        visitor.cover = count_range;
    }
    FC_TRY(fc_search(run, "finding core rows", &index, NULL, &visitor));
    FC_FREE_ALL(run, c.masses, c.below[0], c.below[1]);
    fc_index_free(run, &index);
    return FC_OK;
}

/* Lists the first copies that have any mass, after giving them that of the others. */
static fc_status merge_copies(fc_run *run, fc_dbscan_job *job, const int32_t *firsts,
                              uint8_t *weightless, int32_t *rows, int64_t *count) {
    const int64_t n = job->space->n_rows;
    for (int64_t row = 0; row < n; row++) {
        weightless[row] = job->masses && !job->masses[row];
        if (firsts[row] == row)
            continue;
        if (!job->masses) {
            FC_NEW(run, job->masses, n);
            for (int64_t i = 0; i < n; i++)
                job->masses[i] = 1;
        }
        job->masses[firsts[row]] =
            fc_add_mass(job->masses[firsts[row]], job->masses[row], job->needed);
    }
    *count = 0;
    for (int32_t row = 0; row < n; row++)
        if (firsts[row] == row && (!job->masses || job->masses[row]))
            rows[(*count)++] = row;
    return fc_check(run);
}

static fc_rows rows_in_state(const fc_space *space, const int32_t *firsts, const uint8_t *states,
                             uint8_t state, int32_t *rows) {
    int64_t count = 0;
    for (int32_t row = 0; row < space->n_rows; row++) {
        rows[count] = row;
        count += (firsts[row] == row) & (states[row] == state);
    }
    return (fc_rows){space, rows, count};
}

fc_status fc_dbscan_by_search(fc_run *run, fc_dbscan_job *job, int64_t min_samples,
                              fc_method method, fc_dbscan_result *result) {
    const fc_space *space = job->space;
    const int64_t n = space->n_rows;
    int32_t *firsts, *rows, *labels = result->labels;
    uint8_t *weightless, *states = result->is_core;
    int64_t count;
    FC_NEW(run, firsts, n);
    FC_NEW(run, rows, n + 1);
    FC_NEW(run, weightless, n);
    FC_TRY(fc_first_copies(run, space, firsts));
    FC_TRY(merge_copies(run, job, firsts, weightless, rows, &count));
    memset(states, FC_UNSETTLED, n);
    memset(labels, -1, n * sizeof *labels);
    const fc_rows distinct = {space, rows, count};
    bool crowded = false;
    if (fc_can(space, FC_HAS_SET_JOIN) && method == FC_ANY_METHOD)
        FC_TRY(fc_sets_are_crowded(run, job->eps, distinct, &crowded));
    fc_frame frame;
    const fc_search_shape shape = {distinct, distinct, min_samples,
                                   fc_reduced_limit(space, job->eps), .counts = true};
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    if (frame.origin) {
        result->method = frame.in_bytes ? FC_BYTES : FC_HALVES;
        FC_TRY(fc_dbscan_by_join(run, job, &frame, distinct, states, labels));
    } else if (crowded)
        FC_TRY(fc_count_crowded_sets(run, job, distinct, states));
    else if (count)
        FC_TRY(find_cores(run, job, distinct, method, result));
    /* The join leaves open only the rows without mass. */
    const fc_rows cores = rows_in_state(space, firsts, states, FC_CORE, rows);
    const fc_rows others = rows_in_state(space, firsts, states, FC_UNSETTLED, rows + cores.count);
    if (cores.count && (others.count || !frame.origin)) {
        fc_index index;
        if (crowded)
            FC_TRY(fc_join_crowded_sets(run, job->eps, cores, labels));
        FC_TRY(fc_stage(run, "indexing core rows", 1));
        FC_TRY(fc_index_build(run, &index, cores, frame.origin ? others : fc_all_rows(space),
                              job->eps, method));
        if (!crowded && !frame.origin)
            FC_TRY(fc_label_components(run, &index, labels));
        FC_TRY(fc_nearest_indexed(run, others, &index, labels));
        for (int64_t i = 0; i < others.count; i++)
            if (labels[others.rows[i]] >= 0)
                labels[others.rows[i]] = labels[labels[others.rows[i]]];
        fc_index_free(run, &index);
    }
    for (int64_t row = n - 1; row >= 0; row--) {
        labels[row] = labels[firsts[row]];
        states[row] = (states[firsts[row]] == FC_CORE) & !weightless[row];
    }
    FC_FREE_ALL(run, firsts, rows, weightless, frame.origin);
    return FC_OK;
}
