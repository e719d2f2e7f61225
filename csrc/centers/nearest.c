/* Labels every row with its nearest centre, in O(n k d) time and O(k d) extra memory. */
#include "centers/nearest.h"

#define TERMS_PER_TASK (1 << 27)
#define CELLS_PER_TASK (1 << 18)
/* Of sparse rows: beside that many, laying out the centres is cheap. */
#define STEPS_PER_COLUMN 64

static int64_t grain_of(const fc_members *members, int32_t k) {
    const fc_sparse *rows = &members->sparse;
    const int64_t cells = FC_MIN(TERMS_PER_TASK / k, CELLS_PER_TASK);
    const int64_t grain =
        fc_are_sparse(members)
            ? cells / (rows->indptr[rows->n_rows] / FC_MAX(rows->n_rows, 1) + 1) / 8 + 1
            : fc_round_up(cells / members->points.n_columns + 1, FC_FILTER_TILE_ROWS);
    return FC_MIN(grain, FC_NEAREST_BATCH);
}

fc_status fc_center_search_open(fc_run *run, fc_center_search *search, const fc_members *members,
                                const fc_centers *centers, bool lasting) {
    int64_t d = members->points.n_columns;
    *search = (fc_center_search){.members = members,
                                 .centers = centers,
                                 .isa = run->isa,
                                 .grain = grain_of(members, centers->count)};
    if (fc_are_sparse(members))
        return fc_sparse_search_open(run, &search->sparse, members, centers);
    lasting &= (centers->manhattan || d >= FC_VERY_WIDE) && !fc_has_few_centers(search);
    if (d >= FC_WIDE)
        FC_TRY(fc_floors_open(run, &search->floors, members, centers->count, lasting));
    FC_TRY(fc_filter_open(run, &search->filter, d, centers->count));
    if (centers->manhattan)
        return FC_OK;
    FC_TRY(fc_sweep_open(run, &search->sweep, d, centers->count));
    return fc_coarse_open(run, &search->coarse, d, centers->count);
}

void fc_center_search_prepare(fc_center_search *search, const double *moves) {
    if (fc_are_sparse(search->members)) {
        fc_sparse_search_prepare(&search->sparse);
        return;
    }
    FC_KERNEL(search->isa, fc_filter_set)(&search->filter, search->centers,
                                          &search->members->points);
    fc_coarse_set(&search->coarse, &search->filter, search->members->points.n_columns);
    fc_sweep_set(&search->sweep, &search->filter, search->members->points.n_columns);
    if (search->floors.drift)
        fc_floors_follow(&search->floors, &search->filter, moves);
}

void fc_center_search_close(fc_run *run, fc_center_search *search) {
    fc_filter_close(run, &search->filter);
    fc_coarse_close(run, &search->coarse);
    fc_sweep_close(run, &search->sweep);
    fc_floors_close(run, &search->floors);
    fc_sparse_search_close(run, &search->sparse);
}

void fc_nearest_batch(const fc_center_search *search, const int32_t *positions, int count,
                      int worker, int32_t *labels, double *leads) {
    if (fc_are_sparse(search->members))
        FC_KERNEL(search->sparse.isa, fc_nearest_sparse)(&search->sparse, positions, count, worker,
                                                         labels, leads);
    else if (search->members->points.n_columns < FC_WIDE)
        FC_KERNEL(search->isa, fc_nearest_narrow)(search, positions, count, worker, labels, leads);
    else
        FC_KERNEL(search->isa, fc_nearest_wide)(search, positions, count, worker, labels, leads);
}

typedef struct {
    const fc_center_search *search;
    int32_t *labels;
    double *leads;
} labelling;

static fc_status label_rows(void *context, int64_t begin, int64_t end, int worker) {
    labelling *job = context;
    int32_t positions[FC_NEAREST_BATCH] = {0};
    double unwanted[FC_NEAREST_BATCH], *leads = job->leads ? job->leads + begin : unwanted;
    for (int64_t i = begin; i < end; i++)
        positions[i - begin] = (int32_t)i;
    fc_nearest_batch(job->search, positions, (int)(end - begin), worker, job->labels + begin,
                     leads);
    return FC_OK;
}

static fc_status label_all(fc_run *run, const fc_center_search *search, bool reports,
                           int32_t *labels, double *leads) {
    labelling job = {search, labels, leads};
    int64_t n = search->members->count;
    return reports ? fc_parallel_stage(run, "labelling", n, search->grain, label_rows, &job)
                   : fc_parallel_for(run, n, search->grain, label_rows, &job);
}

fc_status fc_search_all(fc_run *run, fc_center_search *search, bool reports, int32_t *labels,
                        double *leads) {
    fc_center_search_prepare(search, NULL);
    return label_all(run, search, reports, labels, leads);
}

fc_status fc_center_search_build(fc_run *run, fc_center_search *search, const fc_members *members,
                                 const fc_centers *centers) {
    FC_TRY(fc_center_search_open(run, search, members, centers, false));
    fc_center_search_prepare(search, NULL);
    FC_FREE_ALL(run, search->filter.tiles, search->floors.scratch);
    search->filter.tiles = search->floors.scratch = NULL;
    fc_sparse_search_release(run, &search->sparse);
    return fc_run_status(run);
}

/* The origin comes from the first rows searched. Many later ones can pay for one of their own. */
static bool is_cheaper_anew(const fc_sparse_search *built, const fc_members *members) {
    const int64_t n_steps = fc_count_stored(&members->sparse, members->subset, members->count) +
                            built->origin.count * members->count;
    return n_steps > STEPS_PER_COLUMN * (members->sparse.n_columns + FC_NEAREST_BATCH);
}

fc_status fc_search_built(fc_run *run, const fc_center_search *built, const fc_members *members,
                          bool reports, int32_t *labels) {
    if (fc_are_sparse(members) && is_cheaper_anew(&built->sparse, members))
        return fc_nearest_centers(run, members, built->centers, reports, labels);
    fc_center_search own = *built;
    const int64_t workers = fc_workers(run);
    own.members = members;
    own.grain = grain_of(members, own.centers->count);
    if (fc_are_sparse(members)) {
        FC_TRY(fc_sparse_search_attach(run, &own.sparse, members));
    } else {
        FC_NEW(run, own.filter.tiles, workers * own.filter.tile_size);
        FC_NEW(run, own.floors.scratch, workers * 2 * FC_FILTER_TILE_ROWS * own.floors.stride);
    }
    FC_TRY(label_all(run, &own, reports, labels, NULL));
    FC_FREE_ALL(run, own.filter.tiles, own.floors.scratch);
    fc_sparse_search_release(run, &own.sparse);
    return FC_OK;
}

fc_status fc_nearest_centers(fc_run *run, const fc_members *members, const fc_centers *centers,
                             bool reports, int32_t *labels) {
    fc_center_search search;
    FC_TRY(fc_center_search_open(run, &search, members, centers, false));
    FC_TRY(fc_search_all(run, &search, reports, labels, NULL));
    fc_center_search_close(run, &search);
    return FC_OK;
}
