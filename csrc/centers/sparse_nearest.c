/* Lays the centres out for sparse_nearest.simd.c, in O(k d) time and memory. */
#include "centers/sparse.h"

#include <math.h>

enum { FEW_CENTERS = 40, COLUMNS_AT_ONCE = 64, CELLS_PER_TASK = 1 << 15 };
#define LONGEST 0x1p30 /* the longest centre, scaled */

fc_status fc_sparse_search_open(fc_run *run, fc_sparse_search *search, const fc_members *members,
                                const fc_centers *centers) {
    /* The table's size sets the pace, so a few centres aren't filled up to the widest vector. */
    const bool are_few = centers->count <= FEW_CENTERS && (centers->count - 1) % 16 < 8;
    const fc_isa isa = run->isa == FC_AVX512 && are_few ? FC_AVX2 : run->isa;
    const int64_t stride = fc_round_up(centers->count, isa == FC_AVX512 ? 16 : 8);
    *search = (fc_sparse_search){run, members, centers, .isa = isa, .stride = stride};
    FC_NEW(run, search->sizes, centers->count);
    FC_NEW_ZEROED(run, search->by_column, members->points.n_columns * stride);
    FC_NEW(run, search->squares, stride);
    const fc_space space = fc_euclidean_sparse_space(members->sparse);
    FC_TRY(fc_origin_choose(run, &space, members->subset, members->count, &search->origin));
    return fc_sparse_search_attach(run, search, members);
}

fc_status fc_sparse_search_attach(fc_run *run, fc_sparse_search *search,
                                  const fc_members *members) {
    search->run = run;
    search->members = members;
    FC_NEW(run, search->scores, fc_workers(run) * (search->stride + FC_SCORES_APART));
    return FC_OK;
}

void fc_sparse_search_release(fc_run *run, fc_sparse_search *search) {
    fc_free(run, search->scores);
    search->scores = NULL;
}

static fc_status turn_columns(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_sparse_search s = *(fc_sparse_search *)context;
    const int64_t d = s.members->points.n_columns;
    for (int64_t label = 0; label < s.centers->count; label++) {
        const double *anchor = s.centers->anchors + label * d;
        const double *offset = s.centers->offsets + label * d;
        for (int64_t column = begin; column < end; column++)
            s.by_column[column * s.stride + label] =
                (float)((anchor[column] + offset[column]) * s.scale);
    }
    return FC_OK;
}

static void shift_columns(const fc_sparse_search *s) {
    const int64_t d = s->members->points.n_columns;
    for (int64_t i = 0; i < s->origin.count; i++)
        for (int64_t label = 0, column = s->origin.columns[i]; label < s->centers->count; label++) {
            const double anchor = s->centers->anchors[label * d + column] - s->origin.values[i];
            s->by_column[column * s->stride + label] =
                (float)((anchor + s->centers->offsets[label * d + column]) * s->scale);
        }
}

static double square_from_origin(const fc_sparse_search *s, int64_t label) {
    const int64_t d = s->members->points.n_columns, span[] = {0, s->origin.count};
    const fc_members origin = {.count = 1,
                               .sparse = {1, d, span, s->origin.columns, NULL, s->origin.values}};
    return s->origin.count ? fc_sparse_error(&origin, 0, s->centers, label, s->sizes)
                           : s->sizes[label].high;
}

void fc_sparse_search_prepare(fc_sparse_search *search) {
    const int64_t d = search->members->points.n_columns, k = search->centers->count;
    if (fc_size_centers(search->run, search->centers, d, search->sizes) != FC_OK)
        return;
    double greatest = 0x1p-800;
    for (int64_t label = 0; label < k; label++)
        greatest = fmax(greatest, square_from_origin(search, label));
    const double scale = search->scale = LONGEST / sqrt(greatest);
    for (int64_t label = 0; label < search->stride; label++)
        search->squares[label] =
            label < k ? (float)(square_from_origin(search, label) * scale * scale) : INFINITY;
    const int64_t grain = fc_round_up(CELLS_PER_TASK / search->stride + 1, COLUMNS_AT_ONCE);
    (void)fc_parallel_for(search->run, d, grain, turn_columns, search);
    shift_columns(search);
}

void fc_sparse_search_close(fc_run *run, fc_sparse_search *search) {
    FC_FREE_ALL(run, search->sizes, search->by_column, search->squares);
    fc_origin_free(run, &search->origin);
    fc_sparse_search_release(run, search);
}
