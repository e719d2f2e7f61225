/* FasterPAM: Schubert and Rousseeuw, "Fast and eager k-medoids clustering" (2021).
 *
 * Candidates are taken in a fixed cycle. The first that can lower the cost replaces the medoid
 * whose leaving costs least (the first of equals), until a whole cycle brings no swap. Threads try
 * the next candidates ahead of their turn, and all work past the first success is thrown away, so
 * the swaps are those of the serial algorithm. Distances are computed as they are needed: O(n^2) of
 * them a cycle, in O(n) memory. With stored floors, a candidate is measured only if even those
 * would let it lower the cost. That changes no swap, and nor does the screening of swap_screen.h.
 */
#include "centers/medoids.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "centers/pair_floors.h"
#include "centers/swap_screen.h"
#include "spaces/pairs.h"

#define TILE_ROWS FC_CLOSEST_ROWS
#define ROWS_PER_TASK 1024
#define GROUPS_PER_WORKER 64
#define SCREENED_MEDOIDS 32 /* with fewer, a candidate is near too many rows */

typedef struct {
    fc_run *run;
    const fc_space *space;
    fc_panel medoids;
    int32_t *labels;
    double *distances;
} labelling;

static fc_status label_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    labelling *job = context;
    fc_two_nearest found[TILE_ROWS];
    FC_TRY(fc_two_nearest_places(job->run, job->space, NULL, begin, end - begin, &job->medoids,
                                 found));
    for (int64_t i = begin; i < end; i++) {
        job->labels[i] = found[i - begin].nearest;
        job->distances[i] = found[i - begin].nearest_distance;
    }
    return FC_OK;
}

fc_status fc_nearest_medoids(fc_run *run, const fc_space *space, const fc_space *others,
                             const int32_t *medoids, int32_t k, bool reports, int32_t *labels,
                             double *distances) {
    labelling job = {.run = run, .space = space, .labels = labels, .distances = distances};
    FC_TRY(fc_panel_build(run, &job.medoids, others, medoids, 0, k));
    FC_TRY(reports ? fc_parallel_stage(run, "labelling", space->n_rows, TILE_ROWS, label_rows, &job)
                   : fc_parallel_for(run, space->n_rows, TILE_ROWS, label_rows, &job));
    fc_panel_free(run, &job.medoids);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_space *space;
    const double *weights;
    int32_t k;
    int32_t *cycle; /* the candidates in order */
    fc_two_nearest *rows;
    fc_pair_floors floors; /* may have no lines */
    fc_swap_screen screen; /* may have no rows */
    fc_panel all_rows, medoids;
    fc_panel *candidates; /* for each worker */
    double *changes;      /* for each worker */
    /* The search under way: */
    int64_t start;
    int width;
    _Atomic int64_t first_swap; /* its distance from `start` times k, plus the medoid that leaves */
    int32_t replaced;           /* the place of the newest medoid, or -1 before any swap */
} pam;

/* Short runs of rows keep reads of a matrix together. Scattering the runs spares sorted data from
 * creeping through one small swap after another. */
static void lay_out_cycle(int32_t *cycle, int64_t n) {
    int64_t n_runs = n / FC_MOST_CANDIDATES;
    for (int64_t i = 0; i < n; i++)
        cycle[i] = (int32_t)i;
    for (int64_t run = n_runs - 1; run > 0; run--) {
        int32_t *a = cycle + run * FC_MOST_CANDIDATES, held[FC_MOST_CANDIDATES];
        int32_t *b = cycle + fc_mix((uint64_t)run) % (uint64_t)(run + 1) * FC_MOST_CANDIDATES;
        memcpy(held, a, sizeof held);
        memmove(a, b, sizeof held);
        memcpy(b, held, sizeof held);
    }
}

static bool has_plain_lines(const fc_space *space) {
    return fc_is_matrix(space) && space->points.storage == FC_FLOAT64 && !space->ids &&
           space->layout == FC_FULL;
}

static const double *line_of(const pam *job, int64_t row) {
    return (const double *)job->space->points.values + row * job->space->points.n_columns;
}

/* Distances from some rows to the candidates. A matrix is symmetric, and is read along the
 * candidates' own lines. */
static void measure_candidates(const pam *job, const int32_t *rows, const fc_panel *candidates,
                               int64_t first, int64_t count, double *tile) {
    int64_t width = job->width;
    if (job->floors.lines) {
        FC_KERNEL(job->run->isa, fc_floor_tile)(&job->floors, rows, job->width, first, count, tile);
        return;
    }
    if (!fc_is_matrix(job->space)) {
        fc_tile(job->run, job->space, NULL, first, count, candidates, 0, width, tile, width);
        return;
    }
    if (has_plain_lines(job->space) && count % FC_GROUP == 0) {
        FC_KERNEL(job->run->isa, fc_turn_lines)(&job->space->points, rows, job->width, first, count,
                                                tile);
        return;
    }
    double lines[FC_MOST_CANDIDATES * TILE_ROWS];
    fc_tile(job->run, job->space, rows, 0, width, &job->all_rows, first, first + count, lines,
            TILE_ROWS);
    for (int64_t i = 0; i < count; i++)
        for (int64_t c = 0; c < width; c++)
            tile[i * width + c] = lines[c * TILE_ROWS + i];
}

/* The medoid whose leaving costs least, or -1 if that is not below the candidate's gain. A swap
 * must gain more than rounding could account for, or equal costs could cycle. A hopeful look errs
 * the other way. */
static int64_t medoid_to_swap(const pam *job, const double *changes, int width, bool hopefully) {
    const double *losses = changes + width;
    int64_t cheapest = 0;
    for (int64_t medoid = 1; medoid < job->k; medoid++)
        cheapest = losses[medoid * width] < losses[cheapest * width] ? medoid : cheapest;
    double certain = 1 - (double)(job->space->n_rows + 4) * DBL_EPSILON;
    return losses[cheapest * width] < (hopefully ? changes[0] / certain : changes[0] * certain)
               ? cheapest
               : -1;
}

/* The changes of one candidate whose floors passed, in every lane of a group. Floors can only have
 * raised its gain and lowered its net losses. */
static fc_status confirm(const pam *job, int32_t candidate, double *changes) {
    int64_t n = job->space->n_rows;
    memset(changes, 0, (1 + (size_t)job->k) * FC_GROUP * sizeof *changes);
    for (int64_t first = 0; first < n; first += TILE_ROWS) {
        double line[TILE_ROWS], tile[TILE_ROWS * FC_GROUP];
        int64_t count = FC_MIN(n - first, TILE_ROWS);
        fc_measure_if_near(job->run, &job->floors, candidate, first, count, job->rows + first,
                           line);
        for (int64_t at = 0; at < count * FC_GROUP; at++)
            tile[at] = line[at / FC_GROUP];
        FC_KERNEL(job->run->isa, fc_add_swap_changes)
        (tile, job->rows + first, job->weights ? job->weights + first : NULL, count, FC_GROUP,
         changes);
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static void propose_swap(pam *job, int64_t turn, int64_t leaving) {
    int64_t swap = turn * job->k + leaving, known = atomic_load(&job->first_swap);
    while (swap < known && !atomic_compare_exchange_weak(&job->first_swap, &known, swap)) {
    }
}

static double *changes_of(const pam *job, int worker) {
    return job->changes + worker * (1 + (int64_t)job->k) * (FC_MOST_CANDIDATES + FC_GROUP);
}

static fc_status screen_candidates(void *context, int64_t begin, int64_t end, int worker) {
    pam *job = context;
    double *changes = changes_of(job, worker);
    for (int64_t turn = begin; turn < end && atomic_load(&job->first_swap) > turn * job->k;
         turn++) {
        const double *line = line_of(job, job->cycle[(job->start + turn) % job->space->n_rows]);
        if (!FC_KERNEL(job->run->isa, fc_changes_if_hopeful)(&job->screen, line, changes))
            continue;
        const int64_t cheapest = medoid_to_swap(job, changes, 1, false);
        if (cheapest >= 0)
            propose_swap(job, turn, cheapest);
    }
    return FC_OK;
}

static fc_status try_candidates(void *context, int64_t begin, int64_t end, int worker) {
    pam *job = context;
    int64_t n = job->space->n_rows, k = job->k;
    int width = job->width;
    if (atomic_load(&job->first_swap) < begin * k)
        return FC_OK;
    int32_t candidates[FC_MOST_CANDIDATES];
    for (int c = 0; c < width; c++)
        candidates[c] = job->cycle[(job->start + begin + c) % n];
    fc_panel *panel = &job->candidates[worker];
    if (!job->floors.lines)
        fc_panel_pack(panel, candidates, 0, width);
    double *changes = changes_of(job, worker);
    double *confirmed = changes + (1 + k) * FC_MOST_CANDIDATES;
    memset(changes, 0, (size_t)((1 + k) * width) * sizeof *changes);

    for (int64_t first = 0; first < n; first += TILE_ROWS) {
        double tile[TILE_ROWS * FC_MOST_CANDIDATES];
        int64_t count = FC_MIN(n - first, TILE_ROWS);
        measure_candidates(job, candidates, panel, first, count, tile);
        FC_KERNEL(job->run->isa, fc_add_swap_changes)
        (tile, job->rows + first, job->weights ? job->weights + first : NULL, count, width,
         changes);
        if (first % ROWS_PER_TASK == 0)
            FC_TRY(fc_check(job->run));
        if (atomic_load(&job->first_swap) < begin * k)
            return FC_OK;
    }

    for (int64_t c = 0; c < end - begin; c++) {
        int64_t cheapest = medoid_to_swap(job, changes + c, width, job->floors.lines != NULL);
        if (cheapest >= 0 && job->floors.lines) {
            FC_TRY(confirm(job, candidates[c], confirmed));
            cheapest = medoid_to_swap(job, confirmed, FC_GROUP, false);
        }
        if (cheapest >= 0) {
            propose_swap(job, begin + c, cheapest);
            break;
        }
    }
    return FC_OK;
}

/* The medoid other than `kept` with the least floor, and the least floor of the rest. */
static fc_two_nearest least_floors(const pam *job, int32_t row, int32_t kept) {
    const float *column = job->floors.lines + row;
    fc_two_nearest least = {INFINITY, INFINITY, !kept, !kept};
    for (int32_t place = 0; place < job->k; place++)
        if (place != kept)
            fc_offer_place(&least, place,
                           column[job->medoids.rows[place] * job->space->n_rows] *
                               job->floors.unit);
    return least;
}

/* Floors mostly leave one medoid to take the place of the one that a row lost. Returns how many
 * rows they don't, and lists those in `left`, which may overlap `rows` from below. */
static int replace_by_floors(const pam *job, const int32_t *rows, int count, int32_t *left) {
    fc_two_nearest floors[TILE_ROWS];
    int32_t rivals[TILE_ROWS];
    double reduced[TILE_ROWS];
    for (int i = 0; i < count; i++) {
        fc_two_nearest *row = &job->rows[rows[i]];
        if (row->nearest == job->replaced)
            row->nearest = row->second, row->nearest_distance = row->second_distance;
        floors[i] = least_floors(job, rows[i], row->nearest);
        rivals[i] = job->medoids.rows[floors[i].nearest];
    }
    fc_measure_pairs(job->run, job->space, rows, job->space, rivals, count, reduced);
    int n_left = 0;
    for (int i = 0; i < count; i++) {
        fc_two_nearest *row = &job->rows[rows[i]];
        const double distance = fc_finish(job->space, reduced[i]);
        row->second_distance = INFINITY;
        fc_offer_place(row, floors[i].nearest, distance);
        if (row->nearest_distance == row->second_distance ||
            floors[i].second_distance <= row->second_distance)
            left[n_left++] = rows[i];
    }
    return n_left;
}

/* The row keeps one of its two medoids, and takes the nearest of the others. */
static void replace_by_line(const pam *job, int32_t number) {
    fc_two_nearest *row = &job->rows[number];
    const double *line = line_of(job, number);
    const int32_t *medoids = job->medoids.rows;
    if (row->nearest == job->replaced)
        row->nearest = row->second, row->nearest_distance = row->second_distance;
    int32_t best = job->replaced;
    double least = line[medoids[best]];
    for (int32_t place = 0, k = job->k, kept = row->nearest; place < k; place++)
        if (line[medoids[place]] < least && place != kept)
            least = line[medoids[place]], best = place;
    row->second_distance = INFINITY;
    fc_offer_place(row, best, FC_MAX(least, 0));
}

/* Whether the newest medoid is clearly one of the row's two, as the one in its place was. */
static bool take_over(fc_two_nearest *row, int32_t place, double distance) {
    if (!(distance < row->second_distance) || distance == row->nearest_distance)
        return false;
    if (row->nearest == place) {
        row->nearest_distance = distance;
    } else {
        row->second_distance = INFINITY;
        fc_offer_place(row, place, distance);
    }
    return true;
}

/* Offers the rows the newest medoid. Those that lost one of their two are measured afresh. */
static fc_status update_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    pam *job = context;
    double distances[ROWS_PER_TASK];
    int32_t bereft[ROWS_PER_TASK], replaced = job->replaced;
    int count = 0;
    if (replaced >= 0 && job->floors.lines)
        for (int64_t first = begin; first < end; first += TILE_ROWS)
            fc_measure_if_near(job->run, &job->floors, job->medoids.rows[replaced], first,
                               FC_MIN(end - first, TILE_ROWS), job->rows + first,
                               distances + first - begin);
    else if (replaced >= 0 && has_plain_lines(job->space))
        for (int64_t i = begin; i < end; i++)
            distances[i - begin] = FC_MAX(line_of(job, job->medoids.rows[replaced])[i], 0);
    else if (replaced >= 0)
        fc_tile(job->run, job->space, job->medoids.rows, replaced, 1, &job->all_rows, begin, end,
                distances, ROWS_PER_TASK);
    for (int64_t i = begin; i < end; i++) {
        fc_two_nearest *row = &job->rows[i];
        if (replaced >= 0 && row->nearest != replaced && row->second != replaced)
            fc_offer_place(row, replaced, distances[i - begin]);
        else if (replaced < 0 || !take_over(row, replaced, distances[i - begin]))
            bereft[count++] = (int32_t)i;
    }
    if (replaced >= 0 && job->floors.lines && job->k > 1) {
        int n_left = 0;
        for (int first = 0; first < count; first += TILE_ROWS)
            n_left += replace_by_floors(job, bereft + first, FC_MIN(count - first, TILE_ROWS),
                                        bereft + n_left);
        count = n_left;
    }
    while (replaced >= 0 && job->screen.rows && count)
        replace_by_line(job, bereft[--count]);
    for (int first = 0; first < count; first += TILE_ROWS) {
        fc_two_nearest found[TILE_ROWS];
        int some = FC_MIN(count - first, TILE_ROWS);
        FC_TRY(
            fc_two_nearest_places(job->run, job->space, bereft, first, some, &job->medoids, found));
        for (int i = 0; i < some; i++)
            job->rows[bereft[first + i]] = found[i];
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

static fc_status set_medoids(pam *job, const int32_t *medoids, int32_t replaced) {
    job->replaced = replaced;
    fc_panel_pack(&job->medoids, medoids, 0, job->k);
    FC_TRY(fc_parallel_for(job->run, job->space->n_rows, ROWS_PER_TASK, update_rows, job));
    if (job->screen.rows)
        FC_KERNEL(job->run->isa, fc_swap_screen_set)(&job->screen);
    return FC_OK;
}

static fc_status open_pam(pam *job) {
    fc_run *run = job->run;
    int n_workers = fc_workers(run);
    FC_NEW(run, job->rows, job->space->n_rows);
    FC_NEW(run, job->changes, n_workers * (1 + (int64_t)job->k) * (FC_MOST_CANDIDATES + FC_GROUP));
    if (has_plain_lines(job->space) && job->k >= SCREENED_MEDOIDS)
        FC_TRY(fc_swap_screen_open(run, &job->screen, job->rows, job->weights, job->space->n_rows,
                                   job->k));
    FC_NEW(run, job->candidates, n_workers);
    for (int worker = 0; worker < n_workers; worker++)
        FC_TRY(fc_panel_init(run, &job->candidates[worker], job->space, FC_MOST_CANDIDATES));
    return fc_panel_init(run, &job->medoids, job->space, job->k);
}

static void close_pam(pam *job) {
    fc_run *run = job->run;
    for (int worker = 0; worker < fc_workers(run); worker++)
        fc_panel_free(run, &job->candidates[worker]);
    fc_panel_free(run, &job->medoids);
    FC_FREE_ALL(run, job->candidates, job->changes, job->rows, job->screen.seconds,
                job->screen.removals);
}

typedef struct {
    pam shared; /* with the cycle, and the floors or all rows */
    int32_t *medoids;
    double *costs;
    bool counts_cycles, counts_starts; /* for progress */
} starts;

static fc_status improve_start(void *context, int64_t start, int64_t end, int worker) {
    (void)end, (void)worker;
    const starts *all = context;
    pam job = all->shared;
    fc_run *run = job.run;
    const bool reports = all->counts_cycles;
    const int64_t n = job.space->n_rows, k = job.k;
    int32_t *medoids = all->medoids + start * k;
    int64_t since_swap = 0, last_gap = 0;
    FC_TRY(open_pam(&job));
    FC_TRY(set_medoids(&job, medoids, -1));
    while (since_swap < n) {
        /* Progress is towards a whole cycle without a swap. */
        if (reports && since_swap == 0)
            FC_TRY(fc_stage(run, "trying swaps", n));
        /* While swaps come thick and fast, most of a wide group would be thrown away. */
        job.width = FC_MAX(last_gap, since_swap) < 2 * FC_GROUP ? FC_GROUP : FC_MOST_CANDIDATES;
        int64_t n_groups = fc_workers(run) * (job.width == FC_GROUP ? 2 : GROUPS_PER_WORKER);
        int64_t tried = FC_MIN(n_groups * job.width, n - since_swap);
        atomic_store(&job.first_swap, INT64_MAX);
        FC_TRY(fc_parallel_for(run, tried, job.width,
                               job.screen.rows ? screen_candidates : try_candidates, &job));
        int64_t swap = atomic_load(&job.first_swap);
        if (swap == INT64_MAX) {
            since_swap += tried;
            FC_TRY(fc_advance(run, reports ? tried : 0));
        } else {
            tried = swap / k + 1;
            medoids[swap % k] = job.cycle[(job.start + tried - 1) % n];
            FC_TRY(set_medoids(&job, medoids, (int32_t)(swap % k)));
            last_gap = since_swap + tried;
            since_swap = 0;
        }
        job.start = (job.start + tried) % n;
    }
    double cost = 0;
    for (int64_t i = 0; i < n; i++)
        cost += job.rows[i].nearest_distance * (job.weights ? job.weights[i] : 1);
    all->costs[start] = cost;
    close_pam(&job);
    return fc_advance(run, all->counts_starts);
}

fc_status fc_swap_medoids(fc_run *run, const fc_space *space, const double *weights,
                          int32_t *medoids, int32_t k, int64_t n_starts, bool with_floors,
                          bool reports, double *costs) {
    starts all = {{.run = run, .space = space, .weights = weights, .k = k},
                  medoids,
                  costs,
                  reports && n_starts == 1,
                  reports && n_starts > 1};
    pam *shared = &all.shared;
    FC_NEW(run, shared->cycle, space->n_rows);
    lay_out_cycle(shared->cycle, space->n_rows);
    FC_TRY(with_floors ? fc_find_pair_floors(run, space, &shared->floors)
                       : fc_panel_build(run, &shared->all_rows, space, NULL, 0, space->n_rows));
    if (all.counts_starts)
        FC_TRY(fc_stage(run, "starts", n_starts));
    /* Threads waste nothing on starts of their own, so they share only those that are left over. */
    const int64_t n_alone = n_starts == 1 ? 0 : n_starts - n_starts % fc_workers(run);
    FC_TRY(fc_parallel_for(run, n_alone, 1, improve_start, &all));
    for (int64_t start = n_alone; start < n_starts; start++)
        FC_TRY(improve_start(&all, start, start + 1, 0));
    fc_panel_free(run, &shared->all_rows);
    FC_FREE_ALL(run, shared->cycle, shared->floors.lines);
    return FC_OK;
}
