/* Rows made ready for other rows' searches: rounded for the join, or else indexed. Searches only
 * read them, so any number of runs of the same instruction set may share one set of targets. */
#ifndef FC_TARGETS_H
#define FC_TARGETS_H

#include "neighbors/postings.h"
#include "neighbors/queries.h"

typedef struct {
    fc_rows rows; /* without the copies that no search can want */
    double radius;
    fc_frame frame; /* has an origin if the join serves */
    fc_prepared prepared;
    fc_index index;       /* has blocks if it serves */
    fc_postings postings; /* for the k nearest sparse points */
} fc_targets;

/* What stands for the queries to come when targets are built to last: the first ones, or if those
 * are fewer the rows themselves, stored alike. `stand_in` is room for their space. */
FC_INLINE fc_rows fc_likely_queries(const fc_space *space, const fc_space *first,
                                    fc_space *stand_in) {
    *stand_in = first->n_rows > space->n_rows ? *first : *space;
    stand_in->layout = first->layout;
    return fc_all_rows(stand_in);
}

/* Lists the first k copies of each row, and picks the join or an index for them, which *method then
 * names. The space must outlive the targets. */
fc_status fc_targets_plan(fc_run *run, fc_targets *targets, const fc_space *space, fc_rows queries,
                          int64_t k, double radius, fc_method *method);

/* For lists of up to k, to queries like these. */
fc_status fc_targets_for_lists(fc_run *run, fc_targets *targets, const fc_space *space,
                               fc_rows queries, int64_t k);
/* As fc_nearest. */
fc_status fc_nearest_targets(fc_run *run, const fc_space *queries, const fc_targets *targets,
                             fc_ranked ranked);

#endif
