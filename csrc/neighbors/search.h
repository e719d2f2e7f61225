/* The neighbour search: which indexed rows lie within a limit of each query, for every metric.
 *
 * An index puts its rows at places, in blocks of FC_BLOCK. Queries go through it in batches of the
 * same size, and a visitor is shown each block's near rows as bit masks. Nothing is stored. Every
 * method finds exactly the pairs that fc_reduced_distance would, but in an order of its own. */
#ifndef FC_SEARCH_H
#define FC_SEARCH_H

#include "neighbors/kdtree.h"

enum { FC_BLOCK = 32 };

/* A method that does not suit the space counts as FC_ANY_METHOD. Only DBSCAN has a grid. The last
 * two are the filtered join (see plan.h), which is no index. */
typedef enum {
    FC_ANY_METHOD,
    FC_GRID,
    FC_TREE,
    FC_PIVOTS,
    FC_SCAN,
    FC_LISTS,
    FC_BYTES,
    FC_HALVES
} fc_method;

typedef struct {
    const fc_space *space;
    const int32_t *rows; /* NULL: the first `count` */
    int64_t count;
} fc_rows;

FC_INLINE fc_rows fc_all_rows(const fc_space *space) {
    return (fc_rows){space, NULL, space->n_rows};
}
FC_INLINE int32_t fc_row_at(fc_rows rows, int64_t i) {
    return rows.rows ? rows.rows[i] : (int32_t)i;
}

/* One row from each of `count` equal stretches. */
FC_INLINE fc_rows fc_draw_rows(fc_rows rows, int64_t count, uint64_t salt, int32_t *drawn) {
    for (int64_t i = 0; i < count; i++) {
        const int64_t first = i * rows.count / count, room = (i + 1) * rows.count / count - first;
        drawn[i] = fc_row_at(rows, first + (int64_t)(fc_mix(salt + i) % FC_MAX(room, 1)));
    }
    return (fc_rows){rows.space, drawn, count};
}

typedef struct {
    fc_method method;
    const fc_space *space;
    double radius, limit; /* the limit is reduced */
    int64_t n_blocks;
    int32_t *rows;     /* by place, also in the empty ones */
    uint32_t *members; /* by block: the places that hold a row */
    fc_kdtree tree;
    fc_panel panel;
    struct fc_pivots *pivots;
    struct fc_lists *lists;
    struct fc_set_index *sets; /* of FC_LISTS on sets, whose rows are the places */
    bool borrows;              /* all but `sets` from another index */
} fc_index;

/* Indexes one row or more for searches within `radius`, which may be infinite but for FC_LISTS on
 * sets. `queries` tells how many will come, and of what kind. */
fc_status fc_index_build(fc_run *run, fc_index *index, fc_rows rows, fc_rows queries, double radius,
                         fc_method method);
/* The same, but `wide` serves if it can. That is NULL, or holds these rows for a radius as wide. */
fc_status fc_index_narrow(fc_run *run, fc_index *index, const fc_index *wide, fc_rows rows,
                          fc_rows queries, double radius, fc_method method);
void fc_index_free(fc_run *run, fc_index *index);

typedef struct {
    int64_t block;    /* when the index searches itself, else -1 */
    uint32_t members; /* the slots that hold a query */
    uint32_t active;  /* a visitor clears those that it has finished with */
    int worker;
    int32_t rows[FC_BLOCK];
    double limits[FC_BLOCK];   /* a visitor may lower them, and then still be shown farther rows */
    int64_t tallies[FC_BLOCK]; /* the visitor's own, 0 at the start */
    /* During `meet`: NULL, or for a visitor that `measures`, the block's reduced distances in a
     * line of FC_BLOCK for each of the queries in turn. */
    const double *reduced;
} fc_batch;

/* All but `meet` may be NULL. `queries` are slots of the batch; ranges are of blocks. */
typedef struct {
    void *context;
    void (*start)(void *context, fc_batch *batch);
    /* Which of the queries need to look at this range. */
    uint32_t (*wanted)(void *context, fc_batch *batch, uint32_t queries, int64_t begin,
                       int64_t end);
    /* near[slot] is not 0 for the slots in `queries`, and undefined for the others. */
    void (*meet)(void *context, fc_batch *batch, uint32_t queries, int64_t block,
                 const uint32_t *near);
    /* May stand in for `meet` when all rows of a range are near. */
    void (*cover)(void *context, fc_batch *batch, uint32_t queries, int64_t begin, int64_t end);
    fc_status (*finish)(void *context, fc_batch *batch);
    bool measures;
} fc_visitor;

/* With NULL for `queries`, the indexed rows search among themselves, each in the slot of its place,
 * starting with their own block where the method can. But for FC_LISTS, `stage` may be NULL. */
fc_status fc_search(fc_run *run, const char *stage, const fc_index *index, const fc_rows *queries,
                    const fc_visitor *visitor);

#define FC_FOR_EACH_BIT(bit, mask)                                     \
    for (uint32_t bit##_left = (mask), bit;                            \
         bit##_left && (bit = (uint32_t)fc_lowest_bit(bit##_left), 1); \
         bit##_left &= bit##_left - 1)

FC_INLINE uint32_t fc_first_bits(int64_t count) {
    return count >= FC_BLOCK ? UINT32_MAX : ((uint32_t)1 << count) - 1;
}

#endif
