/* The squared distances of all pairs of a few rows, roughly, for searches that would
 * otherwise read their many columns again and again. */
#ifndef FC_CENTERS_PAIR_TABLE_H
#define FC_CENTERS_PAIR_TABLE_H

#include "base/run.h"
#include "centers/model.h"

enum { FC_TABLE_GROUP = 16, FC_TABLE_SLAB = 256 };

/* Lines are filled up with zeros to whole groups, and so is their number. */
FC_INLINE int64_t fc_table_side(int64_t n_rows) { return fc_round_up(n_rows, FC_TABLE_GROUP); }

/* `table` is all zeros. It gets the squares of the distances times `scale`, and `squares` those
 * from `origin`. A pair's is off by about a millionth of its two rows' own. */
fc_status fc_fill_pair_table(fc_run *run, const fc_members *members, const fc_centers *origin,
                             double scale, float *table, float *squares);

/* The rest is shared with pair_table.simd.c. */

typedef struct {
    const fc_members *members;
    const fc_centers *origin;
    double scale;
    int64_t first, width; /* its columns */
    float *values;        /* by group, column and lane */
} fc_slab;

FC_DECLARE_KERNEL(void, fc_pack_slab, (const fc_slab *slab, int64_t group));
/* Adds the products of a group's rows with those of that group and all later ones. */
FC_DECLARE_KERNEL(void, fc_multiply_slab, (const fc_slab *slab, int64_t group, float *table));

#endif
