/* One step of Prim's method. Vectors pass over the places that can't change or be the shortest. */
#include "spanning/prim.h"

#include "simd/vec.h"

enum { TILE_WIDTH = 512 };

FC_INLINE void offer(const fc_growth *g, int64_t place, double distance) {
    const double core = FC_MAX(g->cores[place], g->newest_core), length = FC_MAX(distance, core);
    distance = g->prefers_dense ? FC_MIN(g->cores[place], g->newest_core) : distance;
    if (length > g->lengths[place] ||
        (length == g->lengths[place] &&
         (distance > g->distances[place] ||
          (distance == g->distances[place] && g->newest_rank > g->sources[place]))))
        return;
    g->lengths[place] = length;
    g->distances[place] = distance;
    g->sources[place] = g->newest_rank;
}

fc_status FC_SIMD(fc_shorten_edges)(void *context, int64_t first, int64_t last, int worker) {
    (void)worker;
    const fc_growth g = *(fc_growth *)context;
    const fc_space *space = g.outside.space;
    double tile[TILE_WIDTH];
    int64_t best = first;
    vd least = vd_set(INFINITY);
    for (int64_t begin = first; begin < last; begin += TILE_WIDTH) {
        const int64_t end = FC_MIN(begin + TILE_WIDTH, last);
        space->metric->tile(g.run, space, NULL, g.newest_row, 1, &g.outside, begin, end, tile,
                            TILE_WIDTH, g.has_cores);
        for (int64_t at = begin; at < end; at += VD_LANES) {
            const vd held = vd_load(g.lengths + at);
            const vd reach = vd_max(vd_load(tile + (at - begin)), vd_set(g.newest_core));
            unsigned lanes = vd_bits(vd_either(vd_le(reach, held), vd_le(held, least)));
            for (; lanes && at + fc_lowest_bit(lanes) < end; lanes &= lanes - 1) {
                const int64_t place = at + fc_lowest_bit(lanes);
                offer(&g, place, tile[place - begin]);
                best = fc_place_before(&g, place, best) ? place : best;
                least = vd_set(g.lengths[best]);
            }
        }
    }
    g.shortest[first / g.grain] = best;
    return FC_OK;
}
