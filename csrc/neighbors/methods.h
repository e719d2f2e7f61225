/* What search.c asks of its methods, and what they share. */
#ifndef FC_METHODS_H
#define FC_METHODS_H

#include "neighbors/search.h"
#include "neighbors/set_join.h"

/* One batch on its way through an index. */
typedef struct {
    fc_run *run;
    const fc_index *index;
    const fc_space *queries;
    const fc_visitor *visitor;
    fc_batch batch;
    int64_t home; /* where to look first: a block of the tree, a group of the pivots */
    int64_t work; /* since the last check of the run */
    double *scratch;
    double *tile; /* FC_BLOCK lines of FC_BLOCK */
} fc_walk;

FC_INLINE uint32_t fc_wanted(fc_walk *walk, uint32_t queries, int64_t begin, int64_t end) {
    const fc_visitor *visitor = walk->visitor;
    queries &= walk->batch.active;
    return queries && visitor->wanted
               ? visitor->wanted(visitor->context, &walk->batch, queries, begin, end)
               : queries;
}

/* Shows the visitor what was found in a block, and now and then checks the run. */
FC_INLINE fc_status fc_meet(fc_walk *walk, uint32_t queries, int64_t block, const uint32_t *near) {
    if (queries)
        walk->visitor->meet(walk->visitor->context, &walk->batch, queries, block, near);
    if ((walk->work += 8 + fc_dimensions(walk->queries)) < 1024)
        return FC_OK;
    walk->work = 0;
    return fc_check(walk->run);
}

void fc_start_batch(fc_walk *walk);
fc_status fc_finish_batch(fc_walk *walk);
/* Puts the rows at the places in their own order. */
fc_status fc_place_in_order(fc_run *run, fc_index *index, fc_rows rows);

/* The k-d tree. Scratch: FC_BLOCK rows. */
FC_DECLARE_KERNEL(fc_status, fc_walk_tree, (fc_walk * walk));

/* Turns reduced distances into distances. */
FC_DECLARE_KERNEL(void, fc_finish_all, (const fc_space *space, double *reduced, int64_t count));

/* Exact tiles against one block of the index's panel. Slot i is row rows[i] of `space`. */
FC_DECLARE_KERNEL(uint32_t, fc_scan_block,
                  (fc_walk * walk, const fc_space *space, const int32_t *rows, uint32_t queries,
                   int64_t block, uint32_t *near));

/* Groups of rows around pivots, each sorted by the distance to its pivot. */
typedef struct fc_pivots {
    fc_space space; /* of the pivots. Its distance is the root of a reduced sum of squares */
    fc_panel panel;
    int64_t *starts;       /* by group, in blocks */
    double *radii;         /* by group */
    int32_t *groups;       /* by block */
    double *inner, *outer; /* by block: the range of distances to the pivot */
    /* The float32 filter, for sums of squares: rows minus their pivot, times the group's scale. */
    float *offsets; /* by block, column, place */
    float *squares; /* by place: the squared length of the offset */
    double *scales;
} fc_pivots;

fc_status fc_pivots_build(fc_run *run, fc_index *index, fc_rows rows);
void fc_pivots_free(fc_run *run, fc_pivots *pivots);
/* The nearest of the panel's pivots to each row, and the distance to it. */
fc_status fc_nearest_pivots(fc_run *run, const fc_panel *pivots, fc_rows rows, int32_t *nearest,
                            double *distances);
/* Scratch: FC_BLOCK rows of float64, and as many of float32. */
FC_DECLARE_KERNEL(fc_status, fc_walk_pivots, (fc_walk * walk));

/* Queries as the filter of one group takes them. */
typedef struct {
    float *offsets; /* by slot, column */
    double squares[FC_BLOCK], scale;
} fc_centered;

FC_DECLARE_KERNEL(void, fc_center_row,
                  (const double *row, const double *pivot, int64_t n_columns, double scale,
                   float *offset));
FC_DECLARE_KERNEL(uint32_t, fc_filter_block,
                  (fc_walk * walk, const fc_centered *centered, uint32_t queries, int64_t block,
                   uint32_t *near));

/* Sets, sparse points and sparse matrices, which list each query's neighbours. */
fc_status fc_lists_build(fc_run *run, fc_index *index, fc_rows rows, fc_join_method of_sets);
void fc_lists_free(fc_run *run, struct fc_lists *lists);
fc_status fc_search_lists(fc_run *run, const char *stage, const fc_index *index,
                          const fc_rows *queries, const fc_visitor *visitor);

#endif
