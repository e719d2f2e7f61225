/* From reduced distances to distances, and back. */
#include "spaces/space.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "spaces/right_angle.h"

double fc_finish(const fc_space *space, double reduced) {
    switch (space->metric->finishing) {
    case FC_AS_IS:
        return reduced;
    case FC_ROOT:
        return sqrt(reduced);
    case FC_HALF:
        return fabs(reduced - 2) <= FC_RIGHT_ANGLE_WIDTH ? 1 : FC_MIN(reduced, 4) / 2;
    case FC_ARC:
        return 2 * asin(sqrt(FC_MIN(reduced, 4)) / 2) * space->metric->radius;
    case FC_PER_COLUMN:
        return reduced / (double)space->points.n_columns;
    }
    FC_FALSE_CLAIM();
}

double fc_about_reduced(const fc_space *space, double distance) {
    switch (distance < INFINITY ? space->metric->finishing : FC_AS_IS) {
    case FC_AS_IS:
        return distance;
    case FC_ROOT:
        return distance * distance;
    case FC_HALF:
        return 2 * distance;
    case FC_ARC:
        return pow(2 * sin(FC_MIN(distance / space->metric->radius / 2, acos(0))), 2);
    case FC_PER_COLUMN:
        return distance * (double)space->points.n_columns;
    }
    FC_FALSE_CLAIM();
}

/* Bisection on the bits, which order as non-negative doubles do. */
double fc_reduced_limit(const fc_space *space, double radius) {
    double reduced = DBL_MAX;
    uint64_t within = 0, beyond;
    memcpy(&beyond, &reduced, sizeof beyond);
    for (beyond++; beyond - within > 1;) {
        uint64_t middle = within + (beyond - within) / 2;
        memcpy(&reduced, &middle, sizeof reduced);
        *(fc_finish(space, reduced) <= radius ? &within : &beyond) = middle;
    }
    memcpy(&reduced, &within, sizeof reduced);
    return reduced;
}
