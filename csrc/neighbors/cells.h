/* The steps of the approximate search for the k nearest rows, and what they share. */
#ifndef FC_CELLS_H
#define FC_CELLS_H

#include "neighbors/k_nearest.h"

enum { FC_CELL_BLOCK = 384, FC_HOMES = 3 };

/* The cells of a rough k-means. A row is a member of its nearest, and a guest in the next two. */
typedef struct {
    fc_space centers;
    fc_rows members;        /* cell by cell, and with copies side by side */
    int64_t *starts;        /* by cell, in `members` */
    int32_t *visitors;      /* cell by cell: the members and guests, from the centre outwards */
    int64_t *first_visitor; /* by cell */
} fc_cells;

/* `all` holds every row of the space, rounded, and the cells are made of `rows`. Each choice rests
 * on exact distances, so the cells are the same on every instruction set. */
fc_status fc_cells_build(fc_run *run, const fc_rounded *all, fc_rows rows, uint64_t seed,
                         fc_cells *cells);
/* New cells around the densest spots of the lists so far, unless those are far fewer than the
 * cells. Where clusters outnumber the first cells, these give each its own. */
fc_status fc_cells_around_modes(fc_run *run, const fc_rounded *all, fc_rows rows, fc_ranked lists,
                                fc_cells *cells, bool *are_new);
void fc_cells_free(fc_run *run, fc_cells *cells);

/* One side of a join, copied from rows that are already rounded. */
fc_status fc_gather(fc_run *run, const fc_rounded *all, const int32_t *rows, int64_t count,
                    fc_prepared *gathered);

/* The i-th of `count` rows, one from each equal stretch of the list. */
FC_INLINE int32_t fc_spread_row(fc_rows rows, int64_t i, int64_t count, uint64_t seed) {
    const uint64_t within = fc_mix(fc_mix(seed) + (uint64_t)i) % (uint64_t)(rows.count / count);
    return fc_row_at(rows, i * rows.count / count + (int64_t)within);
}

#endif
