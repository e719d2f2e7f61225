/* Places for the rows of a graph, which are close together within a community. */
#ifndef FC_COMMUNITIES_SMOOTH_H
#define FC_COMMUNITIES_SMOOTH_H

#include "communities/ranks.h"

enum { FC_PLACE = 32 }; /* the columns of a place */

/* From `start`, FC_PLACE floats for each row, takes n_steps > 0. Allocates `places`. */
fc_status fc_smooth(fc_run *run, const fc_ties *graph, int64_t n_steps, float spread,
                    const float *start, float **places);

typedef struct {
    const fc_ties *graph;
    const float *old;
    float *fresh;
    const float *push; /* by row: the spread that is taken off */
    float mean[FC_PLACE];
} fc_smoothing;

/* One step for rows [begin, end). Sets `sum` to that of their new places, weighted by degree. */
FC_DECLARE_KERNEL(void, fc_smooth_rows,
                  (const fc_smoothing *step, int64_t begin, int64_t end, float *sum));
/* The sum of the outer products of `count` places. */
FC_DECLARE_KERNEL(void, fc_place_moments, (const float *places, int64_t count, float *moments));
/* Each of `count` places times a matrix of FC_PLACE rows and `width` columns, a multiple of it. */
FC_DECLARE_KERNEL(void, fc_places_times,
                  (const float *places, int64_t count, const float *matrix, int64_t width,
                   float *products));

#endif
