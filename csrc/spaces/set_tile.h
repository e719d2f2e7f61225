/* Jaccard distances from a few rows at once to the places of a panel. See fc_tile. */
#ifndef FC_SET_TILE_H
#define FC_SET_TILE_H

#include "spaces/tile.h"

enum { FC_SET_TILE_ROWS = 16 };

/* For sets without steps, and a multiple of FC_GROUP places. Takes as many of the named rows as it
 * can, up to FC_SET_TILE_ROWS, and returns their number: 0 if the first has too many items. */
FC_DECLARE_KERNEL(int64_t, fc_set_tile,
                  (const fc_space *space, const int32_t *rows, int64_t first, int64_t count,
                   const fc_panel *panel, int64_t begin, int64_t end, double *out, int64_t stride));

#endif
