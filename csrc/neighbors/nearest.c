/* The one nearest row, as a search whose limit shrinks. Ties go by fc_row_precedes. */
#include "neighbors/k_nearest.h"
#include "spaces/copies.h"

enum { SCATTERED = 16, MOST_COLUMNS_ALONE = 48, UNSETTLED = -2, CELLS_PER_TASK = 2048 };

typedef struct {
    fc_run *run;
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

/* The tally is the nearest row so far, plus 1. */
static void keep_nearest(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                         const uint32_t *near) {
    const nearest_job *job = context;
    const fc_space *own = job->queries.space, *space = job->index->space;
    const int32_t *rows = job->index->rows + block * FC_BLOCK;
    const double *line = batch->reduced;
    FC_FOR_EACH_BIT(slot, queries) {
        const int32_t query = batch->rows[slot];
        int32_t held = (int32_t)batch->tallies[slot] - 1;
        double least = INFINITY;
        FC_FOR_EACH_BIT(i, line ? near[slot] : 0) { least = FC_MIN(least, line[i]); }
        FC_FOR_EACH_BIT(i, near[slot]) {
            const double reduced = line ? line[i] : fc_reduced_distance(own, query, space, rows[i]);
            if (reduced <= fc_with_ties(least))
                fc_keep_nearer(own, query, space, (fc_neighbor){reduced, rows[i]}, &held,
                               &batch->limits[slot]);
        }
        batch->tallies[slot] = (int64_t)held + 1;
        line = line ? line + FC_BLOCK : NULL;
    }
}

static fc_status write_nearest(void *context, fc_batch *batch) {
    const nearest_job *job = context;
    FC_FOR_EACH_BIT(slot, batch->members) {
        job->nearest[batch->rows[slot]] = (int32_t)(batch->tallies[slot] - 1);
    }
    return FC_OK;
}

/* Queries that lie far apart would drag their batch through much of the tree, so each goes alone,
 * and only near ties are left to the batches. */
static fc_status search_alone(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const nearest_job *job = context;
    const fc_space *space = job->queries.space;
    for (int64_t i = begin; i < end; i++) {
        const int32_t query = fc_row_at(job->queries, i);
        double room[MOST_COLUMNS_ALONE];
        fc_neighbor two[2];
        const double *point = fc_coordinates(space, query, 0, fc_dimensions(space), room);
        const int64_t found =
            fc_kd_nearest(job->run, &job->index->tree, point, 2, job->index->limit, two);
        const bool is_tied = found == 2 && two[1].reduced <= fc_with_ties(two[0].reduced);
        job->nearest[query] = is_tied ? UNSETTLED : found ? two[0].row : -1;
        if (i % 8 == 7)
            FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_nearest_indexed(fc_run *run, fc_rows queries, const fc_index *index,
                             int32_t *nearest) {
    nearest_job job = {run, index, queries, nearest};
    const fc_visitor visitor = {&job, .meet = keep_nearest, .finish = write_nearest,
                                .measures = true};
    const int64_t d = index->tree.panel.n_columns;
    int32_t *tied = NULL;
    if (queries.count && index->method == FC_TREE && d <= MOST_COLUMNS_ALONE &&
        queries.count * SCATTERED < index->tree.panel.count) {
        FC_TRY(fc_parallel_stage(run, FC_NEAREST_STAGE, queries.count, CELLS_PER_TASK / d,
                                 search_alone, &job));
        FC_NEW(run, tied, queries.count);
        job.queries = (fc_rows){queries.space, tied, 0};
        for (int64_t i = 0; i < queries.count; i++)
            if (nearest[fc_row_at(queries, i)] == UNSETTLED)
                tied[job.queries.count++] = fc_row_at(queries, i);
    }
    if (job.queries.count)
        FC_TRY(fc_search(run, FC_NEAREST_STAGE, index, &job.queries, &visitor));
    fc_free(run, tied);
    return FC_OK;
}
