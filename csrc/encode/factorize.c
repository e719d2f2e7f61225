/* Hash tables with linear probing, at most half full. O(cells).
 * Columns are read side by side in blocks of rows, so a row-major table passes the cache once. */
#include "encode/factorize.h"

#include <string.h>

enum { FEW_SLOT_BITS = 11, GROUP_COLUMNS = 32, BLOCK_ROWS = 512, CELLS_PER_THREAD = 1 << 19 };

typedef struct {
    uint8_t slots[1 << FEW_SLOT_BITS]; /* a code plus one, or 0 when free */
    uint64_t words[FC_FEW_VALUES + 1]; /* by code plus one */
} few_table;

typedef struct {
    fc_run *run;
    const fc_column *columns;
    int64_t n_rows;
    uint8_t *codes;
    int32_t *first_rows, *n_values;
    few_table *tables; /* GROUP_COLUMNS for each worker */
} few_job;

FC_INLINE uint64_t load_word(const char *cell, int64_t width) {
    uint64_t word = 0;
    memcpy(&word, cell, (size_t)width);
    return word;
}

FC_INLINE void code_block(const few_job *job, int64_t c, few_table *table, int64_t begin,
                          int64_t end, int width) {
    const int64_t stride = job->columns[c].stride;
    const char *cells = job->columns[c].cells;
    uint8_t *codes = job->codes + c * job->n_rows;
    for (int64_t row = begin; row < end; row++) {
        uint64_t word = load_word(cells + row * stride, width), slot = word;
        if (width > 1)
            slot = (word ^ word >> 32) * 0x9e3779b97f4a7c15u >> (64 - FEW_SLOT_BITS);
        uint8_t entry = table->slots[slot];
        while (width > 1 && table->words[entry] != word && entry) {
            slot = (slot + 1) % sizeof table->slots;
            entry = table->slots[slot];
        }
        if (!entry) {
            if (job->n_values[c] == FC_FEW_VALUES) {
                job->n_values[c] = -1;
                return;
            }
            job->first_rows[c * FC_FEW_VALUES + job->n_values[c]] = (int32_t)row;
            entry = table->slots[slot] = (uint8_t)++job->n_values[c];
            table->words[entry] = word;
        }
        codes[row] = entry - 1;
    }
}

static fc_status code_columns(void *context, int64_t first, int64_t last, int worker) {
    const few_job *job = context;
    few_table *tables = job->tables + worker * GROUP_COLUMNS;
    memset(tables, 0, (size_t)(last - first) * sizeof *tables);
    for (int64_t begin = 0; begin < job->n_rows; begin += BLOCK_ROWS) {
        int64_t end = FC_MIN(begin + BLOCK_ROWS, job->n_rows);
        for (int64_t c = first; c < last; c++) {
            if (job->n_values[c] < 0)
                continue;
            int64_t width = job->columns[c].width;
            if (width == 1)
                code_block(job, c, &tables[c - first], begin, end, 1);
            else if (width == 2)
                code_block(job, c, &tables[c - first], begin, end, 2);
            else if (width == 4)
                code_block(job, c, &tables[c - first], begin, end, 4);
            else
                code_block(job, c, &tables[c - first], begin, end, 8);
        }
        FC_TRY(fc_check(job->run));
    }
    return FC_OK;
}

fc_status fc_factorize_few(fc_run *run, const fc_column *columns, int64_t n_columns, int64_t n_rows,
                           uint8_t *codes, int32_t *first_rows, int32_t *n_values) {
    few_job job = {run, columns, n_rows, codes, first_rows, n_values, NULL};
    memset(n_values, 0, (size_t)n_columns * sizeof *n_values);
    FC_NEW(run, job.tables, fc_workers(run) * GROUP_COLUMNS);
    int64_t shares = FC_MIN(fc_workers(run), 1 + n_rows * n_columns / CELLS_PER_THREAD);
    int64_t group = FC_MIN(GROUP_COLUMNS, fc_ceil_div(n_columns, shares));
    FC_TRY(fc_parallel_for(run, n_columns, FC_MAX(group, 1), code_columns, &job));
    fc_free(run, job.tables);
    return FC_OK;
}

typedef struct {
    uint64_t hash;
    int32_t entry; /* a code plus one, or 0 when free */
} slot;

/* One to one for cells of up to 8 bytes, which therefore need no comparison. */
FC_INLINE uint64_t hash_cell(const fc_column *column, int64_t row) {
    const char *cell = column->cells + row * column->stride;
    uint64_t hash = 0;
    int64_t left = column->width;
    for (; left >= 8; left -= 8, cell += 8)
        hash = fc_mix(hash ^ load_word(cell, 8));
    if (left)
        hash = fc_mix(hash ^ (left == 4 ? load_word(cell, 4) : load_word(cell, left)));
    return hash;
}

static bool same_cells(const fc_column *column, int64_t a, int64_t b) {
    return column->width <= 8 || !memcmp(column->cells + a * column->stride,
                                         column->cells + b * column->stride, (size_t)column->width);
}

static fc_status grow_table(fc_run *run, slot **slots, int64_t n_slots, int64_t n_grown) {
    slot *grown;
    FC_NEW_ZEROED(run, grown, n_grown);
    for (int64_t old = 0; old < n_slots; old++) {
        if (old % 65536 == 0)
            FC_TRY(fc_check(run));
        if (!(*slots)[old].entry)
            continue;
        uint64_t at = (*slots)[old].hash;
        while (grown[at &= (uint64_t)n_grown - 1].entry)
            at++;
        grown[at] = (*slots)[old];
    }
    fc_free(run, *slots);
    *slots = grown;
    return FC_OK;
}

fc_status fc_factorize(fc_run *run, const fc_column *column, int64_t n_rows, int32_t *codes,
                       int32_t **first_rows, int64_t *n_values) {
    enum { BATCH = 128 };
    int64_t n_slots = 8 * BATCH;
    int32_t count = 0;
    slot *slots;
    FC_NEW_ZEROED(run, slots, n_slots);
    FC_NEW(run, *first_rows, n_slots / 2);
    for (int64_t begin = 0; begin < n_rows; begin += BATCH) {
        if ((int64_t)count + BATCH > n_slots / 2) {
            FC_TRY(grow_table(run, &slots, n_slots, 2 * n_slots));
            n_slots *= 2;
            FC_RESIZE(run, *first_rows, n_slots / 2);
        }
        const uint64_t mask = (uint64_t)n_slots - 1;
        const int64_t end = FC_MIN(begin + BATCH, n_rows);
        uint64_t hashes[BATCH];
        for (int64_t row = begin; row < end; row++) {
            hashes[row - begin] = hash_cell(column, row);
            FC_PREFETCH(&slots[hashes[row - begin] & mask]);
        }
        for (int64_t row = begin; row < end; row++) {
            uint64_t hash = hashes[row - begin], at = hash & mask;
            while (slots[at].entry &&
                   !(slots[at].hash == hash &&
                     same_cells(column, row, (*first_rows)[slots[at].entry - 1])))
                at = (at + 1) & mask;
            if (!slots[at].entry) {
                (*first_rows)[count] = (int32_t)row;
                slots[at] = (slot){hash, ++count};
            }
            codes[row] = slots[at].entry - 1;
        }
        FC_TRY(fc_check(run));
    }
    fc_free(run, slots);
    *n_values = count;
    return FC_OK;
}
