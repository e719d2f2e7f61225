/* Distances among the places of one panel, with the bits of fc_distance.
 *
 * Euclidean rows of small whole numbers, such as pixels and counts, are kept as 16-bit integers,
 * whose products are exact and several times as quick. Where all values lie on a grid of 2^26
 * steps, as half-precision ones mostly do, squares are exact, so fusing them changes no bit. All
 * others go to fc_tile. */
#ifndef FC_SELF_TILE_H
#define FC_SELF_TILE_H

#include "spaces/tile.h"

enum { FC_WHOLE_GROUP = 16 };

typedef struct {
    fc_panel plain; /* without values if there are `pairs` */
    /* NULL, or each two columns less their least values: by group, pair of columns, lane. */
    int32_t *pairs;
    int32_t *squares; /* by place: the sum of their squares */
    int64_t n_pairs;
    bool has_exact_squares; /* without `pairs` */
} fc_self_panel;

/* Of rows[0 .. count), or of the first `count` rows for NULL. */
fc_status fc_self_panel_build(fc_run *run, fc_self_panel *panel, const fc_space *space,
                              const int32_t *rows, int64_t count);
void fc_self_panel_free(fc_run *run, fc_self_panel *panel);

/* As fc_tile, with the places [top, bottom) as its lines. Lines from one group are fastest. */
void fc_self_tile(const fc_run *run, const fc_self_panel *panel, int64_t top, int64_t bottom,
                  int64_t begin, int64_t end, double *out, int64_t stride);

/* Copies the tile's cells of places i < j to values[starts[i] + j]. */
void fc_keep_later(const double *tile, int64_t stride, int64_t top, int64_t bottom, int64_t begin,
                   int64_t end, double *values, const int64_t *starts);

/* False if a value is not its column's `low` plus a whole number. */
FC_DECLARE_KERNEL(bool, fc_pack_whole,
                  (const fc_self_panel *panel, const double *low, int64_t place));
/* Whether whole groups of values are multiples of a power of two, and under 2^51 of it. */
FC_DECLARE_KERNEL(bool, fc_lie_on_grid, (const double *values, int64_t count, double step));
FC_DECLARE_KERNEL(void, fc_fused_tile,
                  (const fc_panel *panel, int64_t top, int64_t bottom, int64_t begin, int64_t end,
                   double *out, int64_t stride));
/* The same without fusing, for FC_HALF. The panel has the unit vectors that fc_tile would work out
 * again. */
FC_DECLARE_KERNEL(void, fc_chord_tile,
                  (const fc_panel *panel, int64_t top, int64_t bottom, int64_t begin, int64_t end,
                   double *out, int64_t stride));
/* The same with dot products, added in column order and not fused. */
FC_DECLARE_KERNEL(void, fc_product_tile,
                  (const fc_panel *panel, int64_t top, int64_t bottom, int64_t begin, int64_t end,
                   double *out, int64_t stride));
FC_DECLARE_KERNEL(void, fc_whole_tile,
                  (const fc_self_panel *panel, int64_t top, int64_t bottom, int64_t begin,
                   int64_t end, double *out, int64_t stride));

#endif
