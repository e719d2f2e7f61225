/* The distances of all pairs of sparse rows, with the bits of fc_distance.
 *
 * The rows are cut into blocks, and each block's values are listed by column. Two blocks meet in a
 * tile of running sums, which their lists update in column order. A vector holds two rows of one
 * block against two or more of the other, so a value of either block updates whole vectors. A pair
 * costs about one vector operation for every two values that its rows store. */
#ifndef FC_SPARSE_BLOCKS_H
#define FC_SPARSE_BLOCKS_H

#include "spaces/space.h"

enum { FC_BLOCK_ROWS = 56 }; /* so that a tile stays in the first-level cache */
#define FC_END_OF_BLOCK INT32_MAX

/* A column of rows 2 * couple and 2 * couple + 1 of a block, at least one of which stores it. */
typedef struct {
    int32_t column, couple;
    double values[2];
} fc_couple;

typedef struct {
    const fc_space *space;
    fc_norm norm;
    fc_couple *couples; /* by block and column. A block ends with the column FC_END_OF_BLOCK */
} fc_sparse_blocks;

/* `first` is the block's first row. */
FC_INLINE fc_couple *fc_block_at(const fc_sparse_blocks *blocks, int64_t first) {
    return blocks->couples + blocks->space->sparse.indptr[first] + first / FC_BLOCK_ROWS;
}

bool fc_sparse_blocks_suit(const fc_space *space);
fc_status fc_sparse_blocks_build(fc_run *run, fc_sparse_blocks *blocks, const fc_space *space);
void fc_sparse_blocks_free(fc_run *run, fc_sparse_blocks *blocks);

/* Writes the distance of rows i < j to values[starts[i] + j], for each i of the block at `first`.
 */
FC_DECLARE_KERNEL(fc_status, fc_sparse_block_lines,
                  (fc_run * run, const fc_sparse_blocks *blocks, int64_t first, double *values,
                   const int64_t *starts));

#endif
