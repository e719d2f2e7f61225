/* The nearest centre of each row, by the distance of record. A tie goes to the first centre. */
#ifndef FC_CENTERS_NEAREST_H
#define FC_CENTERS_NEAREST_H

#include "centers/coarse.h"
#include "centers/floors.h"
#include "centers/sparse.h"
#include "centers/sweep.h"

#define FC_NEAREST_BATCH 2048
#define FC_FEW_CENTERS 4
/* On fewer columns, a tile of products is cheaper than any way to spare it. */
#define FC_VERY_WIDE 256
/* The relative room that bounds on distances leave for float64 rounding. */
#define FC_BOUND_MARGIN 1e-6

typedef struct {
    const fc_members *members;
    const fc_centers *centers;
    fc_filter filter;
    fc_coarse_filter coarse;
    fc_sweep sweep;          /* for a few columns */
    fc_floors floors;        /* for wide rows */
    fc_sparse_search sparse; /* in place of those four */
    fc_isa isa;
    int64_t grain; /* the rows of a task, at most FC_NEAREST_BATCH */
} fc_center_search;

FC_INLINE bool fc_has_few_centers(const fc_center_search *search) {
    return search->centers->count <= FC_FEW_CENTERS &&
           search->members->points.n_columns >= FC_VERY_WIDE;
}

/* A `lasting` search keeps bounds for the steps to come. */
fc_status fc_center_search_open(fc_run *run, fc_center_search *search, const fc_members *members,
                                const fc_centers *centers, bool lasting);
/* Call this whenever the centres have moved, with a bound on each one's distance. */
void fc_center_search_prepare(fc_center_search *search, const double *moves);
void fc_center_search_close(fc_run *run, fc_center_search *search);

/* For each of at most FC_NEAREST_BATCH rising positions: its label, and a lower bound on how much
 * farther (as a distance, not squared) every other centre is. */
void fc_nearest_batch(const fc_center_search *search, const int32_t *positions, int count,
                      int worker, int32_t *labels, double *leads);
FC_DECLARE_KERNEL(void, fc_nearest_narrow,
                  (const fc_center_search *search, const int32_t *positions, int count, int worker,
                   int32_t *labels, double *leads));
FC_DECLARE_KERNEL(void, fc_nearest_wide,
                  (const fc_center_search *search, const int32_t *positions, int count, int worker,
                   int32_t *labels, double *leads));

/* Prepares the search and does the same for every row. `leads` may be NULL. */
fc_status fc_search_all(fc_run *run, fc_center_search *search, bool reports, int32_t *labels,
                        double *leads);

/* A prepared search without scratch, for any rows that are stored like these: sparse, in float64,
 * or narrower. The centres must outlive it. */
fc_status fc_center_search_build(fc_run *run, fc_center_search *search, const fc_members *members,
                                 const fc_centers *centers);
/* This only reads the search, so runs of one instruction set may share it. */
fc_status fc_search_built(fc_run *run, const fc_center_search *built, const fc_members *members,
                          bool reports, int32_t *labels);

fc_status fc_nearest_centers(fc_run *run, const fc_members *members, const fc_centers *centers,
                             bool reports, int32_t *labels);

#endif
