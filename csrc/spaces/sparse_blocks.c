/* Lists each block's values by column, with one sort of them all. See sparse_blocks.h. */
#include "spaces/sparse_blocks.h"

#include "base/sort.h"
#include "spaces/merge.h"
#include "spaces/sparse_tile.h"

enum { VALUES_PER_CHECK = 1 << 18 };

bool fc_sparse_blocks_suit(const fc_space *space) {
    return fc_is_sparse(space) && fc_sparse_norm(space->metric) != FC_NO_NORM;
}

/* `rows` has the row of each stored value, by block, column and row. */
typedef struct {
    const fc_sparse_blocks *blocks;
    const int32_t *rows;
} listing;

static fc_status list_block(void *context, int64_t first, int64_t last, int worker) {
    (void)worker;
    const listing *job = context;
    const fc_space *space = job->blocks->space;
    fc_cursor cursors[FC_BLOCK_ROWS];
    for (int64_t row = first; row < last; row++)
        cursors[row - first] = fc_cursor_of(space, row);
    fc_couple *next = fc_block_at(job->blocks, first), latest = {.column = -1};
    for (int64_t at = space->sparse.indptr[first]; at < space->sparse.indptr[last]; at++) {
        const int32_t place = (int32_t)(job->rows[at] - first);
        fc_cursor *c = &cursors[place];
        const int32_t column = c->rows.indices[c->at];
        if (column != latest.column || place / 2 != latest.couple)
            *next++ = latest = (fc_couple){column, place / 2, {0, 0}};
        next[-1].values[place % 2] = fc_take_if(c, true);
    }
    *next = (fc_couple){.column = FC_END_OF_BLOCK};
    return FC_OK;
}

fc_status fc_sparse_blocks_build(fc_run *run, fc_sparse_blocks *blocks, const fc_space *space) {
    const fc_sparse *sparse = &space->sparse;
    const int64_t n = space->n_rows, count = sparse->indptr[n];
    *blocks = (fc_sparse_blocks){space, fc_sparse_norm(space->metric), NULL};
    uint64_t *keys;
    int32_t *rows;
    FC_NEW(run, keys, count);
    FC_NEW(run, rows, count);
    for (int32_t row = 0; row < n; row++)
        FC_FOR_EACH_STORED(at, sparse, row) {
            keys[at] = (uint64_t)(row / FC_BLOCK_ROWS * sparse->n_columns + sparse->indices[at]);
            rows[at] = row;
            if (at % VALUES_PER_CHECK == 0)
                FC_TRY(fc_check(run));
        }
    FC_TRY(fc_sort_by_key(run, keys, rows, count));
    fc_free(run, keys);
    FC_NEW(run, blocks->couples, count + fc_ceil_div(n, FC_BLOCK_ROWS));
    FC_TRY(fc_parallel_for(run, n, FC_BLOCK_ROWS, list_block, &(listing){blocks, rows}));
    fc_free(run, rows);
    return FC_OK;
}

void fc_sparse_blocks_free(fc_run *run, fc_sparse_blocks *blocks) {
    fc_free(run, blocks->couples);
    *blocks = (fc_sparse_blocks){0};
}
