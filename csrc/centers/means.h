/* Weighted means of labelled rows. Rows labelled -1 or of weight 0 are left out.
 *
 * Rows are cut into fixed chunks. A cell holds one cluster's sums over one chunk, relative to its
 * first row there, and a mean merges its cells in order. When labels change, the rows that moved
 * are taken out of one cell and added to another. A cell is summed afresh when its first row
 * changes, or when what has left it is so large that cancellation would cost digits. */
#ifndef FC_CENTERS_MEANS_H
#define FC_CENTERS_MEANS_H

#include "base/run.h"
#include "centers/model.h"

#define FC_SUM_BATCH 1024

typedef struct {
    const void *first_row; /* NULL for an empty cell */
    double weight;
    double lost_weight, lost_size; /* of the rows that left: size is weight x largest difference */
} fc_cell_head;

typedef struct {
    const fc_members *members;
    const int32_t *labels;
    int32_t *summed_labels; /* as the cells know them; NULL if the labels never change */
    int32_t k;
    int chunk_bits; /* a chunk has 2^chunk_bits rows */
    int64_t n_chunks;
    int64_t
        stride; /* cells to a chunk: k, padded so that no two chunks share a cache line of sums */
    uint8_t *chunk_states;
    /* By chunk, then cluster: */
    uint8_t *states;
    fc_cell_head *heads;
    double *sums; /* d for each cell */
} fc_cell_sums;

int fc_chunk_bits(int64_t n, int64_t k, int64_t d);

/* Labels that may change must not be -1. */
fc_status fc_cell_sums_open(fc_run *run, fc_cell_sums *cells, const fc_members *members,
                            const int32_t *labels, int32_t k, bool labels_change);
void fc_cell_sums_close(fc_run *run, fc_cell_sums *cells);

/* Does a chunk's share of the next fc_update_means now, while its rows are in the cache. */
fc_status fc_sum_chunk(fc_run *run, fc_cell_sums *cells, int64_t chunk);

/* Brings the mean and weight of each cluster up to date. An empty one keeps its centre. */
fc_status fc_update_means(fc_run *run, fc_cell_sums *cells, fc_centers *means, double *weights);

fc_status fc_cluster_means(fc_run *run, const fc_members *members, const int32_t *labels,
                           fc_centers *means, double *weights);

/* Adds rows of one chunk to the cells of their labels. */
FC_DECLARE_KERNEL(void, fc_add_to_cells,
                  (const fc_cell_sums *cells, int64_t chunk, const int32_t *positions, int count));
/* Takes rows of one chunk out of the cells of their summed labels. */
FC_DECLARE_KERNEL(void, fc_take_from_cells,
                  (const fc_cell_sums *cells, int64_t chunk, const int32_t *positions, int count));

#endif
