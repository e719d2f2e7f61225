/* Chooses the prior from the clusters' own sums. */
#ifndef FC_MIXTURE_PRIOR_H
#define FC_MIXTURE_PRIOR_H

#include "mixture/maximize.h"

/* The counts of items in clusters. Entries of one item are cheapest if they follow each other. */
typedef struct {
    int64_t n_entries, n_columns, n_clusters;
    const double *counts, *frequencies; /* by entry: in the cluster, and the item's in all rows */
    const int64_t *columns;             /* by entry */
    const double *totals;               /* by column, then cluster */
} fc_item_counts;

/* For each column, the strength of the Dirichlet prior under which its counts are likeliest. */
fc_status fc_choose_strengths(fc_run *run, const fc_item_counts *counts, double *strengths);

/* Fills the prior's own arrays. */
fc_status fc_choose_prior(fc_run *run, const fc_family *family, const fc_expectation *sums,
                          fc_prior *prior);

#endif
