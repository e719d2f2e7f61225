/* Weighted means of labelled rows, and their errors. Rows labelled -1 or of weight 0 are left out.
 *
 * Rows are cut into fixed chunks. A cell holds one cluster's sums over one chunk, relative to its
 * first row there, and a mean merges its cells in order. So a mean depends on the labels alone, and
 * when some labels change, only their cells are summed again. */
#ifndef FC_CENTERS_MEANS_H
#define FC_CENTERS_MEANS_H

#include "base/run.h"
#include "centers/model.h"

#define FC_SUM_BATCH 1024

enum { FC_CELL_MERGED, FC_CELL_SUMMED, FC_CELL_STALE };

typedef struct {
    const fc_members *members;
    const int32_t *labels;
    int32_t k;
    int chunk_bits; /* a chunk has 2^chunk_bits rows */
    int64_t n_chunks;
    /* By chunk, then cluster: */
    atomic_uchar *states;
    const void **first_rows; /* NULL for an empty cell */
    double *sums;            /* d sums, then the weight */
} fc_cell_sums;

/* Every cell starts stale. */
fc_status fc_cell_sums_open(fc_run *run, fc_cell_sums *cells, const fc_members *members,
                            const int32_t *labels, int32_t k);
void fc_cell_sums_close(fc_run *run, fc_cell_sums *cells);

/* Call this for the old and the new label of a row that moves. */
FC_INLINE void fc_cell_sums_touch(fc_cell_sums *cells, int64_t position, int32_t label) {
    atomic_store_explicit(&cells->states[(position >> cells->chunk_bits) * cells->k + label],
                          FC_CELL_STALE, memory_order_relaxed);
}

/* Sums a chunk's stale cells. fc_update_means would, but by then its rows have left the cache. */
fc_status fc_sum_chunk(fc_run *run, fc_cell_sums *cells, int64_t chunk);

/* Brings the mean and weight of each touched cluster up to date. An empty one keeps its centre. */
fc_status fc_update_means(fc_run *run, fc_cell_sums *cells, fc_centers *means, double *weights);

fc_status fc_cluster_means(fc_run *run, const fc_members *members, const int32_t *labels,
                           fc_centers *means, double *weights);

/* Each row's error against its centre (0 for label -1), and each cluster's weighted sum of them.
 * Either output may be NULL. */
fc_status fc_center_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                           const fc_centers *centers, double *row_errors, double *cluster_errors);

/* Adds rows of one chunk to their cells. */
FC_DECLARE_KERNEL(void, fc_add_to_cells,
                  (const fc_cell_sums *cells, int64_t chunk, const int32_t *positions, int count));

#endif
