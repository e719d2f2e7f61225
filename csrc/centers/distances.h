/* The Euclidean distances from wide dense rows to every centre. */
#ifndef FC_CENTERS_DISTANCES_H
#define FC_CENTERS_DISTANCES_H

#include "base/run.h"
#include "centers/model.h"

/* out[position * count + label]. */
fc_status fc_center_distances(fc_run *run, const fc_members *members, const fc_centers *centers,
                              double *out);

/* The rest is shared with the kernel. */

enum { FC_MEASURED_ROWS = 16, FC_MEASURED_CENTERS = 8 }; /* at a time */

typedef struct {
    fc_run *run;
    const fc_members *members;
    const fc_centers *centers;
    /* By group, column and centre. A last column has the least square that the position serves for.
     */
    double *groups;
    double *scratch; /* by worker, row and column */
    double *out;
} fc_center_layout;

FC_DECLARE_KERNEL(void, fc_distances_to_groups,
                  (const fc_center_layout *job, int64_t begin, int64_t end, int worker));

#endif
