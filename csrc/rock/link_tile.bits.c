/* link(p, q) is the popcount of the two neighbour sets' intersection. Each lane holds one q, so no
 * count is summed across lanes, and words in which p has no neighbour are skipped. */
#include "rock/links.h"
#include "simd/bits.h"

enum { VECTORS = VEC_REGISTERS / 4, COLUMNS = VECTORS * VB_WORDS, BLOCK = 8 };

FC_INLINE void count_columns(const link_word *word, const link_word *end, const uint32_t *panel,
                             uint32_t *counts) {
    for (int v = 0; v < VECTORS; v++)
        vb_store(counts + v * VB_WORDS, vb_zero());
    while (word < end) {
        vb tallies[VECTORS];
        for (int v = 0; v < VECTORS; v++)
            tallies[v] = vb_zero();
        for (const link_word *stop = word + FC_MIN(end - word, VB_TALLY_LIMIT); word < stop;
             word++) {
            const uint32_t *others = panel + (size_t)word->place * LINK_TILE;
            vb own = vb_set(word->bits);
            for (int v = 0; v < VECTORS; v++)
                tallies[v] = vb_tally(tallies[v], vb_and(own, vb_load(others + v * VB_WORDS)));
        }
        for (int v = 0; v < VECTORS; v++)
            vb_store(counts + v * VB_WORDS,
                     vb_add_tally(vb_load(counts + v * VB_WORDS), tallies[v]));
    }
}

/* Three perfect shuffles of its 64 cells turn a block over, and compile to a few permutes. */
FC_INLINE void turn_block(const uint16_t *from, uint16_t *to) {
    uint16_t cells[2][BLOCK * BLOCK];
    for (int i = 0; i < BLOCK; i++)
        memcpy(cells[0] + i * BLOCK, from + i * LINK_TILE, sizeof(uint16_t[BLOCK]));
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < BLOCK * BLOCK / 2; i++) {
            cells[~round & 1][2 * i] = cells[round & 1][i];
            cells[~round & 1][2 * i + 1] = cells[round & 1][i + BLOCK * BLOCK / 2];
        }
    for (int i = 0; i < BLOCK; i++)
        memcpy(to + i * LINK_TILE, cells[1] + i * BLOCK, sizeof(uint16_t[BLOCK]));
}

void FC_SIMD(link_table_tile)(const link_bits *bits, int64_t first, int64_t second,
                              const link_table *table) {
    uint16_t tile[LINK_TILE * LINK_TILE], mirror[BLOCK * LINK_TILE];
    const uint32_t *panel = bits->panels + second * bits->words;
    for (int i = 0; i < LINK_TILE; i++) {
        const link_word *words = bits->nonzero + bits->starts[first + i];
        uint32_t counts[LINK_TILE];
        for (int j = 0; j < LINK_TILE; j += COLUMNS)
            count_columns(words, words + bits->lengths[first + i], panel + j, counts + j);
        for (int j = 0; j < LINK_TILE; j++)
            tile[i * LINK_TILE + j] = (uint16_t)counts[j];
        memcpy(table->counts + (first + i) * table->side + second, tile + i * LINK_TILE,
               sizeof(uint16_t[LINK_TILE]));
    }
    for (int j = 0; first != second && j < LINK_TILE; j += BLOCK) {
        for (int i = 0; i < LINK_TILE; i += BLOCK)
            turn_block(tile + i * LINK_TILE + j, mirror + i);
        for (int row = 0; row < BLOCK; row++)
            memcpy(table->counts + (second + j + row) * table->side + first,
                   mirror + row * LINK_TILE, sizeof(uint16_t[LINK_TILE]));
    }
}
