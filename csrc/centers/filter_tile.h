/* The filter's inner loops, for *.simd.c files. A tile holds one row in each lane, so that a row's
 * best centre is found without any work across lanes, however few centres or columns there are. */
#ifndef FC_CENTERS_FILTER_TILE_H
#define FC_CENTERS_FILTER_TILE_H

#include "centers/filter.h"
#include "simd/loads.h"
#include "simd/transpose.h"

#define TILE_VECTORS 2
#define TILE_ROWS (TILE_VECTORS * VF_LANES)
#define BLOCK_CENTERS (VEC_REGISTERS / 4)

FC_INLINE vf add_term(vf sum, vf apart, bool manhattan) {
    return manhattan ? vf_add(sum, vf_abs(apart)) : vf_fma(apart, apart, sum);
}

/* What each row's own norm adds to its scores. */
FC_INLINE vf own_terms(const fc_filter *filter, vf norms) {
    return vf_mul(norms, vf_set((filter->manhattan ? 0.0f : 1.0f) - filter->error));
}

FC_INLINE void pack_cell_by_cell(const fc_filter *filter, const void *const *rows, int64_t d,
                                 fc_storage storage, float *tile) {
    for (int64_t column = 0; column < d; column++) {
        float *out = tile + column * TILE_ROWS;
        if (storage != FC_FLOAT64) {
            for (int lane = 0; lane < VF_LANES; lane++)
                out[lane] = fc_narrow_cell(rows[lane], column, storage);
            vf moved = vf_sub(vf_load(out), vf_set(filter->narrow_origin[column]));
            vf_store(out, vf_mul(moved, vf_set((float)filter->scale)));
        } else {
            double origin = filter->origin[column], scale = filter->scale;
            for (int lane = 0; lane < VF_LANES; lane++)
                out[lane] = (float)((((const double *)rows[lane])[column] - origin) * scale);
        }
    }
}

/* Reads whole vectors, and so past the end of each row. What that brings is never used. */
FC_INLINE void pack_by_squares(const fc_filter *filter, const void *const *rows, int64_t d,
                               fc_storage storage, float *tile) {
    for (int64_t column = 0; column < d; column += VF_LANES) {
        vf square[VF_LANES];
        FC_UNROLL
        for (int lane = 0; lane < VF_LANES; lane++)
            square[lane] = storage != FC_FLOAT64
                               ? vf_mul(vf_sub(vf_load_cells(rows[lane], column, storage),
                                               vf_load(filter->narrow_origin + column)),
                                        vf_set((float)filter->scale))
                               : vf_load_narrowed((const double *)rows[lane] + column,
                                                  filter->origin + column, vd_set(filter->scale));
        vf_transpose(square);
        FC_UNROLL
        for (int lane = 0; lane < VF_LANES; lane++)
            vf_store(tile + (column + lane) * TILE_ROWS, square[lane]);
    }
}

/* Fills the tile from `count` rising positions, repeating the last, and gives the norms. */
FC_INLINE void pack_tile(const fc_filter *filter, const fc_members *members,
                         const int32_t *positions, int count, bool manhattan, float *tile,
                         vf *norms) {
    const fc_points *points = &members->points;
    int64_t d = points->n_columns;
    const void *rows[TILE_ROWS];
    for (int i = 0; i < TILE_ROWS; i++)
        rows[i] = fc_member(members, positions[FC_MIN(i, count - 1)]);
    int64_t last = positions[count - 1];
    last = members->subset ? members->subset[last] : last;
    bool ends_too_soon = (points->n_rows - last) * d < fc_round_up(d, VF_LANES);

    for (int v = 0; v < TILE_VECTORS; v++) {
        const void *const *some = rows + v * VF_LANES;
        float *out = tile + v * VF_LANES;
        if (ends_too_soon)
            pack_cell_by_cell(filter, some, d, points->storage, out);
        else
#define PACK(storage) pack_by_squares(filter, some, d, storage, out)
            FC_FOR_STORAGE(points->storage, PACK);
    }
    for (int v = 0; v < TILE_VECTORS; v++)
        norms[v] = vf_zero();
    for (int64_t column = 0; column < d; column++)
        for (int v = 0; v < TILE_VECTORS; v++) {
            vf x = vf_load(tile + column * TILE_ROWS + v * VF_LANES);
            norms[v] = add_term(norms[v], x, manhattan);
        }
}

/* The next tile's rows are fetched a few before each block, behind the arithmetic. */
typedef struct {
    const int32_t *next, *end;
    int step;
} lookahead;

FC_INLINE lookahead look_ahead(const fc_filter *filter, const fc_members *members,
                               const int32_t *positions, int remaining) {
    int end = FC_MIN(remaining, 2 * TILE_ROWS);
    /* Short rows that lie close together are fetched by the processor itself. */
    if ((positions[end - 1] - positions[0]) * fc_member_bytes(members) < 32 * end &&
        !members->subset)
        end = 0;
    return (lookahead){positions + FC_MIN(end, TILE_ROWS), positions + end,
                       (TILE_ROWS * BLOCK_CENTERS - 1) / filter->count + 1};
}

FC_INLINE void fetch_some(lookahead *rows, const fc_members *members) {
    for (int i = 0; i < rows->step && rows->next < rows->end; i++)
        fc_prefetch_member(members, *rows->next++);
}

/* The scores, less the rows' own terms, of BLOCK_CENTERS centres from `first`, in registers. */
FC_INLINE void score_block(const fc_filter *filter, const float *tile, int64_t d, int64_t first,
                           bool manhattan, vf scores[BLOCK_CENTERS][TILE_VECTORS]) {
    const float *center =
        filter->coordinates + (first - first % FC_FILTER_GROUP) * d + first % FC_FILTER_GROUP;
    FC_UNROLL
    for (int c = 0; c < BLOCK_CENTERS; c++)
        scores[c][0] = scores[c][1] = vf_set(filter->bias[first + c]);
    const float *end = tile + d * TILE_ROWS;
    do {
        vf low = vf_load(tile), high = vf_load(tile + VF_LANES);
        FC_UNROLL
        for (int c = 0; c < BLOCK_CENTERS; c++) {
            vf coordinate = vf_set(center[c]);
            scores[c][0] = manhattan ? add_term(scores[c][0], vf_sub(low, coordinate), true)
                                     : vf_fma(low, coordinate, scores[c][0]);
            scores[c][1] = manhattan ? add_term(scores[c][1], vf_sub(high, coordinate), true)
                                     : vf_fma(high, coordinate, scores[c][1]);
        }
        center += FC_FILTER_GROUP;
    } while ((tile += TILE_ROWS) < end);
}

#endif
