/* Whether the filtered join suits a search, judged by a quick probe, and its set-up if so. */
#ifndef FC_PLAN_H
#define FC_PLAN_H

#include "neighbors/join.h"
#include "spaces/census.h"

typedef struct {
    fc_rows rows, queries;
    int64_t k;    /* the search is for the k nearest, or with 0 for all, */
    double limit; /* within this reduced distance */
    bool counts;  /* an index could stop at the first k within the limit */
    bool merges;  /* rows search again as they merge, and a tree is the only other way */
} fc_search_shape;

/* Making pivots measures each row against sqrt(n) of them. So few queries had better meet the rows
 * themselves, unless a tree would serve. Only squares have a probe to tell, and a cheap filter. */
FC_INLINE bool fc_too_few_for_pivots(const fc_search_shape *shape) {
    return fc_sums_squares(shape->rows.space) && fc_dimensions(shape->rows.space) > 16 &&
           shape->queries.count * shape->queries.count <= shape->rows.count;
}

/* frame->origin stays NULL if an index or an exact scan should do the job. FC_BYTES and FC_HALVES
 * force the join where the space sums squares, and any other method but FC_ANY_METHOD forbids it.
 * Where the tree is found to prune well, *method becomes FC_TREE. Only `in_bytes` depends on the
 * instruction set. */
fc_status fc_probe(fc_run *run, const fc_search_shape *shape, fc_method *method, fc_frame *frame);

/* Dense rows that are mostly zeros, as one-hot columns are, find each other sooner in their sparse
 * form. `compact` gets that, for fc_compact_rows_free, or else is left without rows. */
fc_status fc_compact_for_lists(fc_run *run, const fc_space *space, int64_t k, fc_space *compact);

/* Rows rounded, and cut into strips. */
typedef struct {
    fc_rounded rounded;
    fc_strips strips;
} fc_prepared;

/* Cells are worth finding if each row is to meet `n_others` rows. */
fc_status fc_prepare(fc_run *run, const fc_frame *frame, fc_rows rows, int64_t n_others,
                     fc_prepared *prepared);
void fc_prepared_free(fc_run *run, fc_prepared *prepared);

FC_INLINE fc_side fc_side_of(const fc_prepared *prepared, const float *reach) {
    return (fc_side){&prepared->rounded, &prepared->strips, reach, NULL};
}

#endif
