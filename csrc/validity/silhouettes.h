/* The mean silhouettes of many clusterings of the same few points. */
#ifndef FC_SILHOUETTES_H
#define FC_SILHOUETTES_H

#include "base/points.h"
#include "base/run.h"

/* `points` holds `n_sets` sets of as many rows each, and the labels, below `most_clusters`, go by
 * set, clustering and row. Rows that differ are rests[set] farther apart, in squared Euclidean
 * distance, than their columns say. A single cluster scores 0. `out` goes by set and clustering. */
fc_status fc_mean_silhouettes(fc_run *run, const fc_points *points, int64_t n_sets,
                              const double *rests, const int32_t *labels, int64_t n_clusterings,
                              int32_t most_clusters, double *out);

/* The rest is shared with silhouettes.simd.c. */

#define FC_SCORED_ROWS 32 /* at a time, and so the length of each line below */

FC_DECLARE_KERNEL(void, fc_finish_lines, (double *lines, int64_t count, double rest));
/* Adds each line to that of its label. */
FC_DECLARE_KERNEL(void, fc_add_by_label,
                  (const double *lines, const int32_t *labels, int64_t count, double *sums));

#endif
