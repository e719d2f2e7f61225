/* Each row has a lane, and a table gives the lanes that hold each item. One pass over a place's
 * items then adds up its overlap with all of those rows, in item order as fc_sets_overlap does. */
#include "spaces/set_tile.h"

#include "simd/bits.h"

enum { SLOT_BITS = 14, SLOTS = 1 << SLOT_BITS, VECTORS = FC_SET_TILE_ROWS / VD_LANES };
enum { MOST_ENTRIES = SLOTS / 8 }; /* so that few look-ups meet another item, and mispredict */

/* Few items index the slots directly, which hold their lanes. More are hashed, and a slot then
 * holds the number of an entry. The first entry has no lanes. */
typedef struct {
    uint16_t slots[SLOTS], lanes[MOST_ENTRIES + 1];
    int32_t items[MOST_ENTRIES + 1];
    uint16_t n_entries;
} item_table;

FC_INLINE uint32_t slot_of(const item_table *table, int32_t item) {
    uint32_t slot = (uint32_t)item * 0x9e3779b1u >> (32 - SLOT_BITS);
    while ((table->slots[slot] != 0) & (table->items[table->slots[slot]] != item))
        slot = (slot + 1) % SLOTS;
    return slot;
}

FC_INLINE unsigned lanes_of(const item_table *table, int32_t item, bool hashed) {
    return hashed ? table->lanes[table->slots[slot_of(table, item)]] : table->slots[item];
}

FC_INLINE void add_item(item_table *table, int32_t item, int64_t lane, bool hashed) {
    uint16_t *slot = &table->slots[hashed ? slot_of(table, item) : (uint32_t)item];
    if (hashed && !*slot) {
        *slot = table->n_entries++;
        table->items[*slot] = item;
        table->lanes[*slot] = 0;
    }
    *(hashed ? &table->lanes[*slot] : slot) |= (uint16_t)(1 << lane);
}

FC_INLINE void place_distances(const item_table *table, const double *sizes, const double *weights,
                               const int32_t *items, int64_t n_items, bool hashed, double *out) {
    vd shared[VECTORS];
    double size = weights ? 0 : (double)n_items;
    FC_UNROLL for (int v = 0; v < VECTORS; v++) shared[v] = vd_zero();
    for (int64_t i = 0; i < n_items; i++) {
        const unsigned lanes = lanes_of(table, items[i], hashed);
        const double weight = weights ? weights[items[i]] : 1;
        if (weights)
            size += weight;
        FC_UNROLL for (int v = 0; v < VECTORS; v++) shared[v] =
            vd_add_where(shared[v], lanes >> v * VD_LANES, vd_set(weight));
    }
    FC_UNROLL for (int v = 0; v < VECTORS; v++) {
        const vd either = vd_sub(vd_add(vd_load(sizes + v * VD_LANES), vd_set(size)), shared[v]);
        const vd distance = vd_div(vd_sub(either, shared[v]), either);
        vd_store(out + v * VD_LANES, vd_select(vd_lt(vd_zero(), shared[v]), distance, vd_set(1)));
    }
}

FC_INLINE void fill_tile(const item_table *table, const double *sizes, int64_t count,
                         const double *weights, bool hashed, const fc_panel *panel, int64_t begin,
                         int64_t end, double *out, int64_t stride) {
    const fc_sets others = panel->space->sets;
    for (int64_t place = begin; place < end; place += FC_GROUP, out += FC_GROUP) {
        double group[FC_GROUP][FC_SET_TILE_ROWS];
        for (int i = 0; i < FC_GROUP; i++) {
            const int64_t *span = others.indptr + panel->rows[place + i];
            place_distances(table, sizes, weights, others.indices + span[0], span[1] - span[0],
                            hashed, group[i]);
        }
        for (int64_t lane = 0; lane < count; lane++)
            for (int i = 0; i < FC_GROUP; i++)
                out[lane * stride + i] = group[i][lane];
    }
}

int64_t FC_SIMD(fc_set_tile)(const fc_space *space, const int32_t *rows, int64_t first,
                             int64_t count, const fc_panel *panel, int64_t begin, int64_t end,
                             double *out, int64_t stride) {
    const fc_sets *own = &space->sets;
    const int64_t n_items = FC_MAX(own->n_items, panel->space->sets.n_items);
    const bool hashed = n_items > SLOTS;
    item_table table;
    memset(table.slots, 0, (size_t)FC_MIN(n_items, SLOTS) * sizeof *table.slots);
    table.items[0] = table.lanes[0] = 0;
    table.n_entries = 1;
    double sizes[FC_SET_TILE_ROWS] = {0};
    int64_t n_lanes = 0;
    for (; n_lanes < FC_MIN(count, FC_SET_TILE_ROWS); n_lanes++) {
        const int64_t *span = own->indptr + (rows ? rows[first + n_lanes] : first + n_lanes);
        if (hashed && table.n_entries - 1 + span[1] - span[0] > MOST_ENTRIES)
            break;
        for (int64_t at = span[0]; at < span[1]; at++) {
            add_item(&table, own->indices[at], n_lanes, hashed);
            sizes[n_lanes] += own->weights ? own->weights[own->indices[at]] : 1;
        }
    }
    if (n_lanes == 0)
        return 0;
    if (hashed)
        fill_tile(&table, sizes, n_lanes, own->weights, true, panel, begin, end, out, stride);
    else if (own->weights)
        fill_tile(&table, sizes, n_lanes, own->weights, false, panel, begin, end, out, stride);
    else
        fill_tile(&table, sizes, n_lanes, NULL, false, panel, begin, end, out, stride);

    /* Even an empty row is at distance 0 from itself. */
    for (int64_t lane = 0; lane < n_lanes && space == panel->space; lane++)
        for (int64_t place = begin; place < end && sizes[lane] == 0; place++)
            if (panel->rows[place] == (rows ? rows[first + lane] : first + lane))
                out[lane * stride + (place - begin)] = 0;
    return n_lanes;
}
