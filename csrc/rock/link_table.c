/* Counts a dense component's links by blocked popcount, in O(m^3 / vector width) at worst. Bits are
 * placed in breadth-first order, which gathers a row's neighbours into few words. */
#include <math.h>
#include <string.h>

#include "rock/links.h"

enum { TILES_PER_CHUNK = 4 };

typedef struct {
    fc_run *run;
    const rock_component *component;
    const link_table *table;
    link_bits bits;
    uint8_t *marks; /* for each worker, a byte for each bit of a row */
} table_job;

static uint32_t pack_marks(const uint8_t *marks) {
    uint32_t word = 0;
    for (int part = 0; part < 4; part++) {
        uint64_t eight;
        memcpy(&eight, marks + 8 * part, 8);
        word |= (uint32_t)(eight * 0x0102040810204080u >> 56) << 8 * part;
    }
    return word;
}

static fc_status fill_bits(void *context, int64_t begin, int64_t end, int worker) {
    const table_job *job = context;
    const fc_graph *graph = job->component->graph;
    const int32_t *visit = job->component->all->visit;
    const link_bits bits = job->bits;
    uint8_t *marks = job->marks + worker * job->table->side;
    for (int64_t slot = begin; slot < end; slot++) {
        int32_t row = job->component->rows[slot], length = 0;
        const int32_t *other = graph->indices + graph->indptr[row];
        memset(marks, 0, job->table->side);
        for (const int32_t *last = other + rock_degree(graph, row); other < last; other++)
            marks[visit[*other]] = 1;
        uint32_t *column = bits.panels + (slot - slot % LINK_TILE) * bits.words + slot % LINK_TILE;
        link_word *nonzero = bits.nonzero + bits.starts[slot];
        for (uint32_t place = 0; place < bits.words; place++) {
            uint32_t word = column[place * LINK_TILE] = pack_marks(marks + 32 * place);
            nonzero[length] = (link_word){place, word};
            length += word != 0;
        }
        bits.lengths[slot] = length;
    }
    return FC_OK;
}

static fc_status count_tiles(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const table_job *job = context;
    for (int64_t tile = begin; tile < end; tile++) {
        int64_t panel = (int64_t)((sqrt(8.0 * (double)tile + 1) - 1) / 2);
        int64_t block = tile - panel * (panel + 1) / 2;
        FC_KERNEL(job->run->bits_isa, link_table_tile)(&job->bits, block * LINK_TILE,
                                                       panel * LINK_TILE, job->table);
    }
    return FC_OK;
}

/* Threads that first touch the same huge page would each clear one. */
static fc_status touch_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    for (int64_t cell = begin; cell < end; cell += 2048)
        ((uint16_t *)context)[cell] = 0;
    return FC_OK;
}

fc_status link_table_count(fc_run *run, const rock_component *component, link_table *table) {
    const int64_t side = table->side = fc_round_up(component->n_rows, LINK_TILE);
    const int64_t panels = side / LINK_TILE;
    table_job job = {run, component, table, {.words = side / 32}, NULL};
    link_bits *bits = &job.bits;
    int64_t capacity = 0;
    FC_NEW_ZEROED(run, bits->starts, side);
    FC_NEW_ZEROED(run, bits->lengths, side);
    for (int32_t slot = 0; slot < component->n_rows; slot++) {
        bits->starts[slot] = capacity;
        capacity += FC_MIN(rock_degree(component->graph, component->rows[slot]) + 1, bits->words);
    }
    FC_NEW(run, bits->nonzero, capacity);
    FC_NEW_ZEROED(run, bits->panels, side * bits->words);
    FC_NEW(run, job.marks, side * fc_workers(run));
    FC_NEW(run, table->counts, side * side);
    FC_TRY(fc_parallel_for(run, component->n_rows, LINK_TILE, fill_bits, &job));
    FC_TRY(fc_parallel_for(run, side * side, 2 << 20, touch_rows, table->counts));
    FC_TRY(fc_parallel_for(run, panels * (panels + 1) / 2, TILES_PER_CHUNK, count_tiles, &job));
    FC_FREE_ALL(run, bits->starts, bits->lengths, bits->nonzero, bits->panels, job.marks);
    return FC_OK;
}
