/* Greedy k-means++ seeds and a few of Lloyd's steps. Several partitions are drawn side by side,
 * each with the bits that it would have alone. */
#include "mixture/partitions.h"

#include "centers/lloyd.h"
#include "centers/seeding.h"

typedef struct {
    fc_run *run;
    const fc_partitions *wanted;
} drawing;

static fc_status draw(void *context, int64_t number, int64_t end, int worker) {
    (void)end, (void)worker;
    const drawing *job = context;
    const fc_partitions *of = job->wanted;
    const int64_t n_rows = of->points.n_rows, size = of->k * of->points.n_columns;
    const fc_members members = {.points = of->points, .count = n_rows, .weights = of->weights};
    fc_centers centers = {.count = of->k};
    int64_t *sizes, n_steps;
    FC_NEW(job->run, centers.anchors, 2 * size);
    FC_NEW(job->run, sizes, of->k);
    centers.offsets = centers.anchors + size;
    FC_TRY(fc_seed_centers(job->run, &members, of->random_seeds[number], of->n_trials, &centers));
    FC_TRY(fc_lloyd(job->run, &members, &(fc_lloyd_options){.max_iter = of->n_steps}, &centers,
                    of->labels + number * n_rows, sizes, NULL, &n_steps));
    FC_FREE_ALL(job->run, centers.anchors, sizes);
    return FC_OK;
}

fc_status fc_draw_partitions(fc_run *run, const fc_partitions *wanted) {
    drawing job = {run, wanted};
    const int64_t count = wanted->count;
    return count == 1 ? draw(&job, 0, 1, 0) : fc_parallel_for(run, count, 1, draw, &job);
}
