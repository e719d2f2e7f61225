/* The filtered join: the one all-pairs engine for data that no index prunes well.
 *
 * It shows a handler every pair of rounded rows that may lie within the reach of either, and few
 * others. A self-join meets each pair once. The order of the pairs, and which of the farther ones
 * come, depend on the threads and the instruction set, so handlers settle close calls exactly
 * (fc_measure_pairs). Time is quadratic, at up to 64 columns of a pair for each cycle of AVX2. */
#ifndef FC_JOIN_H
#define FC_JOIN_H

#include "neighbors/rounded.h"

enum { FC_STRIP = 512 };

/* The positions that take part, in strips of at most FC_STRIP. Two strips make a tile. With
 * centres, rows are left out of a tile when their distance along the line between the centres is
 * enough. */
typedef struct {
    int64_t count, *starts;
    int32_t *positions;
    int32_t *cells; /* by strip: its centre; NULL without centres, as are the rest */
    fc_rounded centers;
    float *along; /* beside `positions`: the product with the strip's centre */
    float *radii; /* by strip: how far a row can be from the centre */
} fc_strips;

/* These positions, or with NULL the first `count`, as they come. */
fc_status fc_strips_in_order(fc_run *run, const int32_t *positions, int64_t count,
                             fc_strips *strips);
/* All rows, in the cells of a rough k-means, where there are enough for that to pay. */
fc_status fc_strips_by_cells(fc_run *run, const fc_rounded *rounded, fc_strips *strips);
void fc_strips_free(fc_run *run, fc_strips *strips);
/* Lloyd's step for the listed rows, the i-th being in cell_of[i]. An empty cell keeps its centre.
 */
fc_status fc_take_means(fc_run *run, fc_rows rows, const int32_t *cell_of, int64_t n_cells,
                        double *centers);

typedef struct {
    const fc_rounded *rounded;
    const fc_strips *strips;
    /* By position. A reach is a length in the frame (fc_reach), or -INFINITY to ask for nothing. It
     * is read for the queries only, and handlers may lower it. */
    const float *reach;
    const int32_t *groups; /* NULL, or two rows of one group are no pair */
} fc_side;

typedef struct {
    int32_t a, b; /* positions among the queries, and among the rows */
    float square; /* of the distance between the rounded rows: a little under, and at least 0 */
} fc_pair;

/* During a call, no other thread has any of the same queries. In a self-join both rows of a pair
 * are queries. */
typedef struct {
    void *context;
    fc_status (*take)(void *context, fc_pair *pairs, int64_t count, int worker);
    /* May be NULL. In a self-join, it brings these rows' groups up to date. Groups may only merge.
     */
    void (*regroup)(void *context, const int32_t *positions, int64_t count);
} fc_handler;

/* With NULL for `rows`, the queries are joined with each other. Both sides have one frame. With
 * NULL for `stage`, no progress is reported. */
fc_status fc_join(fc_run *run, const char *stage, const fc_side *queries, const fc_side *rows,
                  const fc_handler *handler);

/* nearest[position]: a row that is nearest but for the rounding. It can't be part of a result. */
fc_status fc_roughly_nearest(fc_run *run, const fc_rounded *queries, const fc_strips *strips,
                             const fc_rounded *rows, int32_t *nearest);

#endif
