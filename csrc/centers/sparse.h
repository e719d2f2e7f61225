/* The steps of k-means for sparse rows. Centres are dense, and errors are squared.
 *
 * A row's error of record is its squared differences from the centre in the columns that it stores,
 * plus the centre's squares in all the others. Those are the centre's squared length less its
 * squares in the stored columns, worked out in twice the precision so that nothing cancels. */
#ifndef FC_CENTERS_SPARSE_H
#define FC_CENTERS_SPARSE_H

#include "base/run.h"
#include "centers/model.h"
#include "spaces/origin.h"

FC_INLINE fc_cursor fc_member_cursor(const fc_members *members, int64_t position) {
    const int64_t *span = members->sparse.indptr + fc_member_row(members, position);
    return (fc_cursor){members->sparse, span[0], span[1], 0};
}

typedef struct {
    double high, low; /* the squared length is their sum */
    int64_t n_nonzero;
} fc_center_size;

FC_INLINE void fc_add_exactly(double *high, double *low, double term) {
    const double sum = *high + term, taken = sum - *high;
    *low += (*high - (sum - taken)) + (term - taken);
    *high = sum;
}

FC_DECLARE_KERNEL(fc_center_size, fc_size_of_center,
                  (const double *anchor, const double *offset, int64_t d));
fc_status fc_size_centers(fc_run *run, const fc_centers *centers, int64_t d, fc_center_size *sizes);
double fc_sparse_error(const fc_members *members, int64_t position, const fc_centers *centers,
                       int64_t label, const fc_center_size *sizes);

/* As fc_row_errors. */
fc_status fc_sparse_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                           const fc_centers *centers, double *errors);
/* out[position * count + label]: every row's error against every centre. */
fc_status fc_sparse_error_matrix(fc_run *run, const fc_members *members, const fc_centers *centers,
                                 double *out);

/* As fc_update_means. `summed` is NULL, or the labels of the last update, and at first all -1. Only
 * clusters that have changed since are summed again. */
fc_status fc_sparse_means(fc_run *run, const fc_members *members, const int32_t *labels,
                          int32_t *summed, fc_centers *means, double *weights);

/* The centres in float32, by column, for a filter on products. */
typedef struct {
    fc_run *run;
    const fc_members *members;
    const fc_centers *centers;
    fc_center_size *sizes;
    fc_origin origin; /* that the filter's values count from */
    fc_isa isa;
    int64_t stride; /* the centres, in whole vectors */
    double scale;
    float *by_column;
    float *squares; /* infinite past the last centre */
    float *scores;  /* by worker */
} fc_sparse_search;

fc_status fc_sparse_search_open(fc_run *run, fc_sparse_search *search, const fc_members *members,
                                const fc_centers *centers);
/* For the members, in a copy of a search that has been released. */
fc_status fc_sparse_search_attach(fc_run *run, fc_sparse_search *search, const fc_members *members);
/* Frees what belongs to the workers. */
void fc_sparse_search_release(fc_run *run, fc_sparse_search *search);
/* Call this whenever the centres have moved. A failure stays in the run. */
void fc_sparse_search_prepare(fc_sparse_search *search);
void fc_sparse_search_close(fc_run *run, fc_sparse_search *search);

enum { FC_SCORES_APART = 64 }; /* keeps workers' scores off each other's cache lines */

/* As fc_nearest_batch. */
FC_DECLARE_KERNEL(void, fc_nearest_sparse,
                  (const fc_sparse_search *search, const int32_t *positions, int count, int worker,
                   int32_t *labels, double *leads));

#endif
