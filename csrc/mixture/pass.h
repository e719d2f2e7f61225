/* What the files of one pass share. Vectors run across clusters, so that no sum crosses lanes and
 * rows with different gaps need no sorting. Clusters are stored in blocks of 8: a block is a run of
 * lines, and a line holds one figure of each of its clusters. */
#ifndef FC_MIXTURE_PASS_H
#define FC_MIXTURE_PASS_H

#include "mixture/expect.h"

enum { FC_LINE = 8, FC_MIXTURE_TILE = 32, FC_MIXTURE_ROWS = 4 /* that are measured at once */ };
enum { FC_MIXTURE_NARROW = 8 /* numbers, up to which loops are unrolled */ };
enum { FC_LEAST_PART_ROWS = 256 /* unless there are only two parts */ };

typedef struct {
    fc_run *run;
    const fc_mixture *model;
    const fc_mixture_rows *rows;
    fc_expectation *out;
    int64_t width;     /* the clusters, rounded up to whole lines */
    int64_t depth;     /* the numbers, rounded up to whole pairs */
    int64_t most_gaps; /* in one row */
    int64_t gap_words; /* for each row of `gap_bits`; 0 if the rows are known to have no gaps */
    uint64_t *gap_bits;
    int64_t n_factors; /* the lines of a triangle, or of a diagonal */
    /* Each block of the model has these lines, and each block of a part's sums those after. */
    int64_t model_lines, sum_lines;
    bool is_foregone;  /* each row has one cluster, and needs no score */
    bool keeps_fills;  /* whether filled gaps stay from the scores to the sums */
    int64_t own_cells; /* if not 0, each cluster has its deviations and scatter to itself */
    double *blocks;
    double *log_chances; /* in blocks, with a line for each item */
} fc_pass;

/* A block of the model: the log-density at the mean; the means; what a gap gives back of the first
 * line; the inverse of the Cholesky factor, or of the variances; and with gaps the precision. */
FC_INLINE int64_t fc_means_line(void) { return 1; }
FC_INLINE int64_t fc_refunds_line(const fc_pass *pass) { return 1 + pass->depth; }
FC_INLINE int64_t fc_factors_line(const fc_pass *pass) { return 1 + 2 * pass->depth; }
FC_INLINE int64_t fc_precision_line(const fc_pass *pass) {
    return fc_factors_line(pass) + pass->n_factors;
}
/* A block of sums has the sizes, deviations, gaps and scatters in the first four of those places. A
 * part is its blocks, then blocks with a line of counts for each item, then the log-likelihood. */
FC_INLINE int64_t fc_part_size(const fc_pass *pass) {
    return (pass->sum_lines + (pass->out->sizes ? pass->model->n_items : 0)) * pass->width +
           FC_LINE;
}

/* Where a cluster's first line lies, among blocks of this many lines. */
FC_INLINE int64_t fc_cluster_at(int64_t cluster, int64_t n_lines) {
    return cluster / FC_LINE * n_lines * FC_LINE + cluster % FC_LINE;
}

/* The line of cell (i, j <= i) of a triangle, whose rows are interleaved in pairs. */
FC_INLINE int64_t fc_triangle_line(int64_t i, int64_t j) {
    return 2 * (i / 2) * (i / 2 + 1) + 2 * j + i % 2;
}

/* The same cell where a cluster has a triangle to itself, whose rows are padded to whole lines. */
FC_INLINE int64_t fc_banded_cell(int64_t i, int64_t j) {
    const int64_t band = i / FC_LINE;
    return (band + 1) * FC_LINE * (band * FC_LINE / 2 + i % FC_LINE) + j;
}

/* Those cells follow the block's sizes: the deviations, padded likewise, and then the triangle. */
FC_INLINE int64_t fc_own_sums_at(const fc_pass *pass, int64_t cluster) {
    return (cluster / FC_LINE * pass->sum_lines + 1) * FC_LINE +
           cluster % FC_LINE * pass->own_cells;
}

/* For each row of a tile, the few that are read past its end, and each number. */
FC_INLINE int64_t fc_deviation_lines(const fc_pass *pass) {
    return (FC_MIXTURE_TILE + FC_MIXTURE_ROWS) * pass->depth;
}
FC_INLINE int64_t fc_inverse_lines(const fc_pass *pass) {
    return pass->model->is_diagonal ? 0 : pass->most_gaps * (pass->most_gaps + FC_MIXTURE_ROWS);
}

/* A worker's own space. */
typedef struct {
    /* By cluster that starts a vector: rows of the tile, their number, and a vector for each. */
    uint8_t *listed, *n_listed;
    double *scores;
    /* With `keeps_fills`, each such cluster has its own of these too. */
    double *deviations, *inverse;
    int8_t *inverted; /* the pattern that the inverse is of, or -1 */
    int32_t *columns; /* by pattern of gaps, then number */
} fc_pass_scratch;

/* Fills the model's block. */
FC_DECLARE_KERNEL(fc_status, fc_prepare_block,
                  (const fc_pass *pass, int64_t block, const fc_pass_scratch *scratch));
/* Scores up to a tile of listed rows, and adds them to `part`. */
FC_DECLARE_KERNEL(void, fc_expect_tile,
                  (const fc_pass *pass, const int32_t *listed, int count,
                   const fc_pass_scratch *scratch, double *part));

#endif
