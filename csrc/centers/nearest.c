/* Labels every row with its nearest centre, in O(n k d) time and O(k d) extra memory. */
#include "centers/nearest.h"

#define CELLS_PER_TASK (1 << 27)

fc_status fc_center_search_open(fc_run *run, fc_center_search *search, const fc_members *members,
                                const fc_centers *centers) {
    int64_t d = members->points.n_columns;
    int64_t grain = fc_round_up(CELLS_PER_TASK / (d * centers->count) + 1, FC_FILTER_TILE_ROWS);
    *search = (fc_center_search){
        .members = members, .centers = centers, .grain = FC_MIN(grain, FC_NEAREST_BATCH)};
    FC_NEW(run, search->exact_tiles, d * FC_EXACT_TILE_ROWS * fc_workers(run));
    return fc_filter_open(run, &search->filter, d, centers->count);
}

void fc_center_search_close(fc_run *run, fc_center_search *search) {
    fc_filter_close(run, &search->filter);
    fc_free(run, search->exact_tiles);
}

typedef struct {
    fc_center_search search;
    fc_isa isa;
    int32_t *labels;
} labelling;

static fc_status label_rows(void *context, int64_t begin, int64_t end, int worker) {
    labelling *job = context;
    int32_t positions[FC_NEAREST_BATCH];
    double leads[FC_NEAREST_BATCH];
    for (int64_t i = begin; i < end; i++)
        positions[i - begin] = (int32_t)i;
    FC_KERNEL(job->isa, fc_nearest_batch)
    (&job->search, positions, (int)(end - begin), worker, job->labels + begin, leads);
    return FC_OK;
}

fc_status fc_nearest_centers(fc_run *run, const fc_members *members, const fc_centers *centers,
                             int32_t *labels) {
    labelling job = {.isa = run->isa, .labels = labels};
    FC_TRY(fc_center_search_open(run, &job.search, members, centers));
    fc_filter_set(&job.search.filter, centers, &members->points);
    FC_TRY(fc_parallel_stage(run, "labelling", members->count, job.search.grain, label_rows, &job));
    fc_center_search_close(run, &job.search);
    return FC_OK;
}
