/* The nearest row and the k-th nearest distance, as searches whose limits shrink. */
#include <math.h>
#include <stdlib.h>

#include "neighbors/nearest_heap.h"
#include "neighbors/queries.h"
#include "neighbors/top_k.h"
#include "spaces/copies.h"

enum { MOST_LISTED = 1 << 24 };
enum { APART = 512 }; /* keeps the scratch of workers on different pages */

typedef struct {
    fc_run *run;
    const fc_index *index;
    fc_rows queries;
    int32_t *nearest;
    int64_t k;
    fc_neighbor *heaps; /* by worker and slot */
    double *points;     /* by worker */
    double *distances;
} nearest_job;

/* Reduced distances closer than this may finish as the same distance. */
#define TIE_WIDTH 0x1p-40

void fc_keep_nearer(const fc_space *queries, int32_t query, const fc_space *space,
                    fc_neighbor found, int32_t *held, double *limit) {
    if (found.reduced > *limit)
        return;
    if (*held >= 0 && found.reduced >= *limit * (1 - 4 * TIE_WIDTH)) {
        const double distance = fc_finish(space, found.reduced);
        const double to_beat = fc_distance(queries, query, space, *held);
        if (distance > to_beat ||
            (distance == to_beat && !fc_row_precedes(space, found.row, *held)))
            return;
    }
    *held = found.row;
    *limit = FC_MIN(*limit, found.reduced * (1 + TIE_WIDTH));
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

static fc_neighbor *heap_of(const nearest_job *job, const fc_batch *batch, uint32_t slot) {
    return job->heaps + (batch->worker * FC_BLOCK + slot) * job->k;
}

/* The tally is the size of the heap. */
static void keep_k_nearest(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                           const uint32_t *near) {
    const nearest_job *job = context;
    FC_FOR_EACH_BIT(slot, queries) {
        FC_FOR_EACH_BIT(i, near[slot]) {
            const fc_neighbor found = measure(job, batch->rows[slot], block * FC_BLOCK + i);
            if (found.reduced <= batch->limits[slot])
                fc_offer(heap_of(job, batch, slot), &batch->tallies[slot], job->k, found,
                         &batch->limits[slot]);
        }
        batch->active &= ~((uint32_t)(batch->limits[slot] < 0) << slot);
    }
}

static fc_status write_kth(void *context, fc_batch *batch) {
    const nearest_job *job = context;
    FC_FOR_EACH_BIT(slot, batch->members) {
        job->distances[batch->rows[slot]] =
            batch->tallies[slot] < job->k
                ? INFINITY
                : fc_finish(job->index->space, heap_of(job, batch, slot)->reduced);
    }
    return FC_OK;
}

static fc_status kth_in_tree(void *context, int64_t begin, int64_t end, int worker) {
    const nearest_job *job = context;
    const fc_space *space = job->queries.space;
    const int64_t d = fc_dimensions(space);
    fc_neighbor *found = job->heaps + worker * (job->k + APART);
    for (int64_t i = begin; i < end; i++) {
        const int32_t row = fc_row_at(job->queries, i);
        const double *point = fc_coordinates(space, row, 0, d, job->points + worker * (d + APART));
        fc_kd_nearest(job->run, &job->index->tree, point, job->k, INFINITY, found);
        job->distances[row] = fc_finish(space, found[job->k - 1].reduced);
        if (i % 8 == 0)
            FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static fc_status kth_within(fc_run *run, fc_rows rows, fc_rows among, int64_t k, double radius,
                            fc_method method, double *distances) {
    const char *stage = "finding the nearest";
    const bool all = rows.count == rows.space->n_rows && among.count == rows.count;
    fc_index index;
    nearest_job job = {
        .run = run, .index = &index, .queries = rows, .k = k, .distances = distances};
    FC_TRY(fc_index_build(run, &index, among, rows, radius, method));
    if (index.method == FC_TREE) {
        job.queries.rows = all ? index.rows : rows.rows;
        FC_NEW(run, job.heaps, fc_workers(run) * (k + APART));
        FC_NEW(run, job.points, fc_workers(run) * (fc_dimensions(rows.space) + APART));
        FC_TRY(fc_parallel_stage(run, stage, rows.count, 256, kth_in_tree, &job));
    } else {
        FC_NEW(run, job.heaps, fc_workers(run) * FC_BLOCK * k);
        const fc_visitor visitor = {&job, .meet = keep_k_nearest, .finish = write_kth};
        FC_TRY(fc_search(run, stage, &index, all ? NULL : &rows, &visitor));
    }
    FC_FREE_ALL(run, job.heaps, job.points);
    fc_index_free(run, &index);
    return FC_OK;
}

enum { PILOTS = 32, PILOT_RADII = 4, ROWS_FOR_PILOTS = 1024 };
#define BELOW_ONE (1 - 0x1p-53)

static int compare_radii(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The joins list every copy. So a row that has k is settled here, and no more are indexed. */
static fc_status thin_copies(fc_run *run, fc_rows *rows, int32_t *open, fc_rows *among,
                             int32_t *kept, int64_t k, double *distances) {
    const fc_space *space = rows->space;
    int32_t *firsts, *n_copies;
    int64_t n_kept = 0, n_open = 0;
    FC_NEW(run, firsts, space->n_rows);
    FC_NEW_ZEROED(run, n_copies, space->n_rows);
    FC_TRY(fc_first_copies(run, space, firsts));
    for (int32_t row = 0; row < space->n_rows; row++)
        if (n_copies[firsts[row]]++ < k)
            kept[n_kept++] = row;
    for (int64_t i = 0; i < rows->count; i++) {
        const int32_t row = fc_row_at(*rows, i);
        distances[row] = 0;
        if (n_copies[firsts[row]] < k)
            open[n_open++] = row;
    }
    *rows = (fc_rows){space, open, n_open};
    *among = (fc_rows){space, kept, n_kept};
    FC_FREE_ALL(run, firsts, n_copies);
    return FC_OK;
}

/* A radius far above a row's k-distance lists a crowd, so the k-distances of a few rows, found by a
 * scan, are tried as radii too. */
static fc_status pilot_radii(fc_run *run, fc_rows rows, fc_rows among, int64_t k, double *distances,
                             double *radii) {
    int32_t pilots[PILOTS];
    for (int i = 0; i < PILOTS; i++)
        pilots[i] = fc_row_at(rows, i * rows.count / PILOTS);
    FC_TRY(kth_within(run, (fc_rows){rows.space, pilots, PILOTS}, among, k, INFINITY, FC_SCAN,
                      distances));
    double found[PILOTS];
    for (int i = 0; i < PILOTS; i++)
        found[i] = distances[pilots[i]];
    qsort(found, PILOTS, sizeof *found, compare_radii);
    for (int i = 0; i < PILOT_RADII; i++)
        radii[i] = FC_MIN(found[(2 * i + 1) * PILOTS / (2 * PILOT_RADII)], BELOW_ONE);
    return FC_OK;
}

/* The set join needs a radius, so it widens for the rows that have too few neighbours. */
static fc_status kth_among_sets(fc_run *run, fc_rows rows, int64_t k, fc_method method,
                                double *distances) {
    double radii[] = {
        [PILOT_RADII] = 0.2, 0.4, 0.5, 0.6, 0.67, 0.75, 0.8, 0.84, 0.88, 0.91, 0.95, BELOW_ONE};
    const size_t n_radii = sizeof radii / sizeof *radii;
    int32_t *open, *kept;
    fc_rows among;
    FC_NEW(run, open, rows.count);
    FC_NEW(run, kept, rows.space->n_rows);
    FC_TRY(thin_copies(run, &rows, open, &among, kept, k, distances));
    if (rows.count >= ROWS_FOR_PILOTS)
        FC_TRY(pilot_radii(run, rows, among, k, distances, radii));
    qsort(radii, n_radii, sizeof *radii, compare_radii);
    for (size_t round = 0; round < n_radii && rows.count; round++) {
        if (radii[round] == (round ? radii[round - 1] : 0))
            continue;
        int64_t n_open = 0;
        FC_TRY(kth_within(run, rows, among, k, radii[round], method, distances));
        for (int64_t i = 0; i < rows.count; i++) {
            const int32_t row = fc_row_at(rows, i);
            if (distances[row] > 1) {
                distances[row] = 1;
                open[n_open++] = row;
            }
        }
        rows = (fc_rows){rows.space, open, n_open};
    }
    FC_FREE_ALL(run, open, kept);
    return FC_OK;
}

/* Where the lists of all rows would take too much memory, the rows search a share at a time. */
static fc_status kth_by_join(fc_run *run, const fc_frame *frame, fc_rows rows, int64_t k,
                             double *distances) {
    const bool all = rows.count == rows.space->n_rows;
    const int64_t share = FC_MAX(MOST_LISTED / k, 1024);
    int32_t *open, *kept;
    fc_rows among;
    fc_prepared prepared, part;
    fc_ranked ranked = {.k = k};
    FC_NEW(run, open, rows.count);
    FC_NEW(run, kept, rows.space->n_rows);
    FC_TRY(thin_copies(run, &rows, open, &among, kept, k, distances));
    const bool is_self = all && among.count <= share;
    rows = is_self ? among : rows;
    FC_TRY(fc_prepare(run, frame, among, rows.count, &prepared));
    FC_NEW(run, ranked.distances, FC_MIN(rows.count, share) * k);
    FC_NEW(run, ranked.rows, FC_MIN(rows.count, share) * k);
    for (int64_t first = 0; first < rows.count; first += share) {
        const fc_rows asking = {rows.space, rows.rows + first, FC_MIN(share, rows.count - first)};
        const fc_top_k_search search = {&prepared, is_self ? NULL : &part,
                                        .stage = "finding the nearest"};
        if (!is_self)
            FC_TRY(fc_prepare(run, frame, asking, among.count, &part));
        FC_TRY(fc_top_k(run, &search, ranked));
        for (int64_t i = 0; i < asking.count; i++)
            distances[asking.rows[i]] = ranked.distances[i * k + k - 1];
        if (!is_self)
            fc_prepared_free(run, &part);
    }
    fc_prepared_free(run, &prepared);
    FC_FREE_ALL(run, open, kept, ranked.distances, ranked.rows, frame->origin);
    return FC_OK;
}

fc_status fc_k_distances(fc_run *run, fc_rows rows, int64_t k, fc_method method,
                         double *distances) {
    if (fc_can(rows.space, FC_HAS_SET_JOIN))
        return kth_among_sets(run, rows, k, method, distances);
    const fc_search_shape shape = {fc_all_rows(rows.space), rows, k, INFINITY, false};
    fc_frame frame;
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    return frame.origin ? kth_by_join(run, &frame, rows, k, distances)
                        : kth_within(run, rows, shape.rows, k, INFINITY, method, distances);
}
