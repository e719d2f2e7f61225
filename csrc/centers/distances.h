/* The Euclidean distances from wide dense rows to every centre. */
#ifndef FC_CENTERS_DISTANCES_H
#define FC_CENTERS_DISTANCES_H

#include "base/run.h"
#include "centers/model.h"

/* out[position * count + label]. Rounded to float, if asked, which is quicker. */
fc_status fc_center_distances(fc_run *run, const fc_members *members, const fc_centers *centers,
                              bool rounded, double *out);

/* The rest is shared with the kernel. */

enum { FC_MEASURED_ROWS = 16, FC_MEASURED_CENTERS = 8 }; /* at a time */

typedef struct {
    fc_run *run;
    const fc_members *members;
    const fc_centers *centers;
    const double *origin; /* that rows and centres are taken from, or NULL if not rounded */
    /* By group, column and centre. A last column has the least square that the position serves
     * for, or with an origin the centre's square. */
    double *groups;
    double *scratch; /* by worker, row and column */
    double *out;
    double offset_square; /* a bound on the offsets' squares, which add to the rounding */
} fc_center_layout;

FC_DECLARE_KERNEL(void, fc_distances_to_groups,
                  (const fc_center_layout *job, int64_t begin, int64_t end, int worker));

#endif
