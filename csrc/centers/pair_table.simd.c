/* Each pair has a lane and nothing is fused, so every level gives the same bits. */
#include "centers/pair_table.h"

#include "simd/transpose.h"

enum { GROUP = FC_TABLE_GROUP, SLAB = FC_TABLE_SLAB };
enum { VECTORS = GROUP / VF_LANES, ROWS = (VF_LANES + 1) / 2 };

FC_INLINE void narrow_as(const fc_slab *slab, const void *row, float *restrict line,
                         fc_storage storage) {
    const double *anchor = slab->origin->anchors, *offset = slab->origin->offsets;
    const double scale = slab->scale;
    for (int64_t column = slab->first, end = column + slab->width; column < end; column++)
        *line++ =
            (float)(((fc_cell(row, column, storage) - anchor[column]) - offset[column]) * scale);
}

static void narrow_sparse(const fc_slab *slab, int64_t position, float *line) {
    const fc_sparse *rows = &slab->members->sparse;
    const fc_slab own = {.origin = &(fc_centers){slab->origin->anchors + slab->first,
                                                 slab->origin->offsets + slab->first, 1, false},
                         .scale = slab->scale,
                         .width = slab->width};
    double cells[SLAB] = {0};
    FC_FOR_EACH_STORED(at, rows, fc_member_row(slab->members, position)) {
        const int64_t column = rows->indices[at] - slab->first;
        if (column >= 0 && column < slab->width)
            cells[column] = fc_stored_value(rows, at);
    }
    narrow_as(&own, cells, line, FC_FLOAT64);
}

void FC_SIMD(fc_pack_slab)(const fc_slab *slab, int64_t group) {
    const fc_members *members = slab->members;
    _Alignas(64) float lines[GROUP][SLAB];
    for (int64_t lane = 0, position = group * GROUP; lane < GROUP; lane++, position++) {
        const int64_t filled = position < members->count ? slab->width : 0;
#define NARROW(storage) narrow_as(slab, fc_member(members, position), lines[lane], storage)
        if (filled && fc_are_sparse(members))
            narrow_sparse(slab, position, lines[lane]);
        else if (filled)
            FC_FOR_STORAGE(members->points.storage, NARROW);
        memset(lines[lane] + filled, 0, (size_t)(SLAB - filled) * sizeof **lines);
    }
    float *values = slab->values + group * GROUP * SLAB;
    for (int64_t column = 0; column < slab->width; column += VF_LANES)
        for (int lane = 0; lane < GROUP; lane += VF_LANES) {
            vf square[VF_LANES];
            FC_UNROLL for (int v = 0; v < VF_LANES; v++) square[v] =
                vf_load(lines[lane + v] + column);
            vf_transpose(square);
            FC_UNROLL for (int v = 0; v < VF_LANES; v++)
                vf_store(values + (column + v) * GROUP + lane, square[v]);
        }
}

FC_INLINE void add_products(const float *rows, const float *others, int64_t width, float *cells,
                            int64_t side) {
    vf sums[ROWS][VECTORS];
    FC_UNROLL for (int r = 0; r < ROWS; r++) {
        FC_PREFETCH(cells + r * side);
        FC_UNROLL for (int v = 0; v < VECTORS; v++) sums[r][v] = vf_zero();
    }
    for (int64_t at = 0; at < width * GROUP; at += GROUP)
        FC_UNROLL for (int r = 0; r < ROWS; r++) {
            FC_UNROLL for (int v = 0; v < VECTORS; v++) sums[r][v] = vf_add(
                sums[r][v], vf_mul(vf_set(rows[at + r]), vf_load(others + at + v * VF_LANES)));
        }
    FC_UNROLL for (int r = 0; r < ROWS; r++) {
        FC_UNROLL for (int v = 0; v < VECTORS; v++) {
            float *own = cells + r * side + v * VF_LANES;
            vf_store(own, vf_add(vf_load(own), sums[r][v]));
        }
    }
}

void FC_SIMD(fc_multiply_slab)(const fc_slab *slab, int64_t group, float *table) {
    const int64_t side = fc_table_side(slab->members->count), top = group * GROUP;
    for (int64_t left = top; left < side; left += GROUP)
        for (int64_t lane = 0; lane < GROUP; lane += ROWS)
            add_products(slab->values + top * SLAB + lane, slab->values + left * SLAB, slab->width,
                         table + (top + lane) * side + left, side);
}
