/* What a metric is. The table of them, with their definitions, is in metrics.c.
 *
 * All other code asks a metric's row what it can do, and never which metric it is. A row that
 * claims nothing is still right everywhere: its pairs are measured one at a time, by scans. */
#ifndef FC_METRICS_H
#define FC_METRICS_H

#include <stdlib.h>

#include "base/run.h"

typedef struct fc_space fc_space;
typedef struct fc_panel fc_panel;

/* Which of a space's fields hold its rows. */
typedef enum { FC_POINTS, FC_SPARSE_POINTS, FC_SETS, FC_MATRIX } fc_row_kind;

/* The arithmetic on differences of coordinates that the vector kernels share. */
typedef enum {
    FC_NO_NORM,
    FC_SQUARES,   /* their sum */
    FC_ABSOLUTES, /* their sum */
    FC_WIDEST,
    FC_POWERS,    /* Minkowski's distance itself, which cannot overflow; p is the `parameter` */
    FC_MISMATCHES /* the number of unequal columns */
} fc_norm;

/* From a reduced distance to the distance. */
typedef enum {
    FC_AS_IS,
    FC_ROOT,      /* only with FC_SQUARES */
    FC_HALF,      /* of a squared chord between unit vectors */
    FC_ARC,       /* the same chord's angle, times the `radius` */
    FC_PER_COLUMN /* the mean over the columns */
} fc_finishing;

typedef enum {
    FC_HAS_BOXES = 1,     /* a box bounds its rows' distances: FC_SQUARES to FC_POWERS may say so */
    FC_HAS_CELLS = 2,     /* the grid: FC_SQUARES and FC_WIDEST may say so */
    FC_HAS_PIVOTS = 4,    /* points whose reduced distance (its root, for FC_SQUARES) is a metric */
    FC_HAS_MEANS = 8,     /* the mean of some rows lies near them */
    FC_HAS_SET_JOIN = 16, /* the set join's bounds hold */
    FC_HAS_POSTINGS = 32  /* sparse points whose reduced distance is a sum of squares */
} fc_ability;

/* See fc_tile. Without `finish` it gives reduced distances. */
typedef void fc_tile_kernel(const fc_run *run, const fc_space *space, const int32_t *rows,
                            int64_t first, int64_t count, const fc_panel *panel, int64_t begin,
                            int64_t end, double *out, int64_t stride, bool finish);

/* Each binding links a copy of the table, so the address of a row says nothing. */
typedef struct {
    const char *name;
    fc_row_kind rows;
    double (*reduce)(const fc_space *a, int64_t row_a, const fc_space *b, int64_t row_b);
    fc_finishing finishing;
    fc_tile_kernel *tile; /* with the bits of `reduce`; fc_tile_by_pairs suits any metric */
    fc_norm norm;         /* what `reduce` computes, if it is one of these */
    unsigned abilities;
    double radius;
} fc_metric;

/* NULL past the last row. */
const fc_metric *fc_metric_at(int64_t place);
/* NULL for an unknown name. */
const fc_metric *fc_metric_named(const char *name);
/* The same metric's row for sparse points, from sparse_metrics.c, or NULL. */
const fc_metric *fc_sparse_metric_named(const char *name);

/* Ends a branch that only a row with a false claim could reach, where any answer would be wrong. */
#define FC_FALSE_CLAIM() abort()

#endif
