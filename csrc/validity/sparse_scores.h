/* Score tiles of sparse points under a sum of squares. See score_tile.h. */
#ifndef FC_SPARSE_SCORES_H
#define FC_SPARSE_SCORES_H

#include "spaces/origin.h"
#include "spaces/tile.h"

typedef struct {
    int32_t column, place; /* the place counts from the start of the block */
    double value;
} fc_block_entry;

typedef struct {
    fc_origin origin; /* that the products count from */
    double *squares;  /* by place */
    double doubt;     /* a square below this share of two rows' own is measured again */
    int n_bits;       /* of a bucket's number */
    int64_t capacity;
    int64_t *starts;          /* by worker, then bucket */
    fc_block_entry *postings; /* by worker, or NULL where the space doesn't suit */
} fc_sparse_scores;

/* For blocks of up to `width` places. */
fc_status fc_sparse_scores_build(fc_run *run, fc_sparse_scores *scores, const fc_panel *panel,
                                 int64_t width);
void fc_sparse_scores_free(fc_run *run, fc_sparse_scores *scores);
void fc_index_places(const fc_sparse_scores *scores, const fc_panel *panel, int64_t begin,
                     int64_t end, int worker);
/* From one place to those that this worker indexed last. */
void fc_sparse_score_line(const fc_sparse_scores *scores, const fc_panel *panel, int64_t place,
                          int64_t begin, int64_t end, int worker, double *out);

/* The whole square matrix, for a space with FC_HAS_POSTINGS. It is exactly symmetric. */
fc_status fc_sparse_score_matrix(fc_run *run, const fc_space *space, double *out);

#endif
