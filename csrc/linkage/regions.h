/* The clusters of connected linkage, and the distances between them by each method's definition.
 * A region is known by one of its rows. */
#ifndef FC_REGIONS_H
#define FC_REGIONS_H

#include "linkage/groups.h"
#include "spanning/sites.h"

typedef struct {
    const fc_space *space;
    fc_linkage_method method;
    fc_sites sites; /* one for each row, with coordinates only for a method on centres */
    /* The other methods keep each region's rows in a ring. */
    int32_t *next_rows;
    double *portions; /* by row: its part of its region's weight */
    int32_t *listed;  /* scratch, as are the rest */
    double *joined;
    fc_panel *panels;
} fc_regions;

fc_status fc_regions_init(fc_run *run, fc_regions *regions, const fc_space *space,
                          fc_linkage_method method, const double *weights);
void fc_regions_free(fc_run *run, fc_regions *regions);
void fc_regions_merge(fc_regions *regions, int32_t kept, int32_t joining);

/* For a method on centres. See fc_height_of. */
double fc_centre_cost(const fc_regions *regions, int32_t a, int32_t b);

typedef struct {
    int32_t region;
    double distances[2]; /* to each of a merging pair, or negative if not known */
} fc_bordering;

/* For the other methods: fills in each unknown distances[side], which is to the region `from`. */
fc_status fc_measure_borderings(fc_run *run, const fc_regions *regions, int32_t from, int side,
                                fc_bordering *around, int64_t count);

/* Adds the merges of the remaining regions, any two of which may merge. */
fc_status fc_merge_regions_freely(fc_run *run, fc_regions *regions, fc_edges *merges);

#endif
