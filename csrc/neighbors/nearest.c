/* The one nearest row, as a search whose limit shrinks. Ties go by fc_row_precedes. */
#include "neighbors/queries.h"
#include "spaces/copies.h"

typedef struct {
    const fc_index *index;
    fc_rows queries;
    int32_t *nearest;
} nearest_job;

void fc_keep_nearer(const fc_space *queries, int32_t query, const fc_space *space,
                    fc_neighbor found, int32_t *held, double *limit) {
    if (found.reduced > *limit)
        return;
    if (*held >= 0 && found.reduced >= *limit * (1 - 4 * FC_TIE_WIDTH)) {
        const double distance = fc_finish(space, found.reduced);
        const double to_beat = fc_distance(queries, query, space, *held);
        if (distance > to_beat ||
            (distance == to_beat && !fc_row_precedes(space, found.row, *held)))
            return;
    }
    *held = found.row;
    *limit = FC_MIN(*limit, found.reduced * (1 + FC_TIE_WIDTH));
}

static fc_neighbor measure(const nearest_job *job, int32_t query, int64_t place) {
    const int32_t row = job->index->rows[place];
    return (fc_neighbor){fc_reduced_distance(job->queries.space, query, job->index->space, row),
                         row};
}

/* The tally is the nearest row so far, plus 1. */
static void keep_nearest(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                         const uint32_t *near) {
    const nearest_job *job = context;
    FC_FOR_EACH_BIT(slot, queries) {
        FC_FOR_EACH_BIT(i, near[slot]) {
            const fc_neighbor found = measure(job, batch->rows[slot], block * FC_BLOCK + i);
            int32_t held = (int32_t)batch->tallies[slot] - 1;
            fc_keep_nearer(job->queries.space, batch->rows[slot], job->index->space, found, &held,
                           &batch->limits[slot]);
            batch->tallies[slot] = (int64_t)held + 1;
        }
    }
}

static fc_status write_nearest(void *context, fc_batch *batch) {
    const nearest_job *job = context;
    FC_FOR_EACH_BIT(slot, batch->members) {
        job->nearest[batch->rows[slot]] = (int32_t)(batch->tallies[slot] - 1);
    }
    return FC_OK;
}

fc_status fc_nearest_indexed(fc_run *run, fc_rows queries, const fc_index *index,
                             int32_t *nearest) {
    nearest_job job = {.index = index, .queries = queries, .nearest = nearest};
    const fc_visitor visitor = {&job, .meet = keep_nearest, .finish = write_nearest};
    return queries.count ? fc_search(run, "finding the nearest", index, &queries, &visitor) : FC_OK;
}
