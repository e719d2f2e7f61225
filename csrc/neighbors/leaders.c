/* Leader clustering (Hartigan, 1975), with the order of Butina (1999). */
#include "neighbors/leaders.h"

#include <string.h>

#include "neighbors/within.h"

enum { EXPECTED_HITS = 12, BATCH = 64 };

typedef struct {
    int64_t *before; /* by block: the rows in earlier ones */
    int64_t *counts;
} counting;

static void count_near(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                       const uint32_t *near) {
    (void)context, (void)block;
    FC_FOR_EACH_BIT(slot, queries) { batch->tallies[slot] += fc_count_bits(near[slot]); }
}

static void count_range(void *context, fc_batch *batch, uint32_t queries, int64_t begin,
                        int64_t end) {
    const counting *c = context;
    FC_FOR_EACH_BIT(slot, queries) { batch->tallies[slot] += c->before[end] - c->before[begin]; }
}

/* A row has found itself, unless it is an empty set. */
static fc_status write_counts(void *context, fc_batch *batch) {
    const counting *c = context;
    FC_FOR_EACH_BIT(slot, batch->members) {
        c->counts[batch->rows[slot]] = FC_MAX(batch->tallies[slot] - 1, 0);
    }
    return FC_OK;
}

static fc_status count_pairs(void *context, const fc_pair *pairs, const double *reduced,
                             int64_t count, int worker) {
    (void)reduced, (void)worker;
    int64_t *counts = context;
    for (int64_t i = 0; i < count; i++) {
        counts[pairs[i].a]++;
        counts[pairs[i].b]++;
    }
    return FC_OK;
}

fc_status fc_count_within(fc_run *run, const fc_space *space, double radius, int64_t *counts) {
    const char *stage = "counting neighbours";
    const fc_rows rows = fc_all_rows(space);
    const fc_search_shape shape = {rows, rows, 0, fc_reduced_limit(space, radius), .counts = false};
    fc_method method = FC_ANY_METHOD;
    fc_frame frame;
    memset(counts, 0, rows.count * sizeof *counts);
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    if (frame.origin) {
        fc_prepared prepared;
        FC_TRY(fc_prepare(run, &frame, rows, rows.count, &prepared));
        FC_TRY(fc_join_within(run, stage, &prepared, NULL, shape.limit,
                              &(fc_near_handler){counts, .take = count_pairs}));
        fc_prepared_free(run, &prepared);
        fc_free(run, frame.origin);
        return FC_OK;
    }
    fc_index index;
    counting c = {NULL, counts};
    FC_TRY(fc_index_build(run, &index, rows, rows, radius, method));
    FC_NEW_ZEROED(run, c.before, index.n_blocks + 1);
    for (int64_t block = 0; block < index.n_blocks; block++)
        c.before[block + 1] = c.before[block] + fc_count_bits(index.members[block]);
    const fc_visitor visitor = {&c, .meet = count_near, .cover = count_range,
                                .finish = write_counts};
    FC_TRY(fc_search(run, stage, &index, NULL, &visitor));
    fc_free(run, c.before);
    fc_index_free(run, &index);
    return FC_OK;
}

fc_status fc_is_crowded(fc_run *run, fc_rows rows, double radius, int64_t most, uint8_t *crowded) {
    const double limit = fc_reduced_limit(rows.space, radius);
    const uint64_t n = (uint64_t)rows.count, n_pairs = n > 1 ? n * EXPECTED_HITS / most : 0;
    int64_t hits = 0;
    for (uint64_t first = 0; first < n_pairs && hits <= EXPECTED_HITS; first += BATCH) {
        int32_t a[BATCH], b[BATCH];
        double reduced[BATCH];
        for (uint64_t i = 0; i < BATCH; i++) {
            const uint64_t word = fc_mix(first + i), one = (word >> 32) * n >> 32;
            const uint64_t other = (word & UINT32_MAX) * (n - 1) >> 32;
            a[i] = fc_row_at(rows, (int64_t)one);
            b[i] = fc_row_at(rows, (int64_t)(other + (other >= one)));
        }
        fc_measure_pairs(run, rows.space, a, rows.space, b, BATCH, reduced);
        for (int i = 0; i < BATCH; i++)
            hits += reduced[i] <= limit;
        FC_TRY(fc_check(run));
    }
    *crowded = hits > EXPECTED_HITS;
    return FC_OK;
}

fc_status fc_choose_leaders(fc_run *run, const fc_graph *graph, const int32_t *order,
                            uint8_t *leads) {
    memset(leads, true, (size_t)graph->n_rows);
    for (int64_t i = 0; i < graph->n_rows; i++) {
        const int32_t row = order[i];
        if (leads[row])
            for (int64_t at = graph->indptr[row]; at < graph->indptr[row + 1]; at++)
                leads[graph->indices[at]] = false;
        if (i % 4096 == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}
