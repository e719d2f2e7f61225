/* The distances between clusters that linkage knows. */
#ifndef FC_METHOD_H
#define FC_METHOD_H

#include <math.h>

#include "base/common.h"

typedef enum {
    FC_SINGLE,
    FC_COMPLETE,
    FC_AVERAGE,
    FC_WEIGHTED,
    FC_CENTROID,
    FC_MEDIAN,
    FC_WARD
} fc_linkage_method;

/* These measure between one point for each cluster. The others join distances between rows. */
FC_INLINE bool fc_uses_centres(fc_linkage_method method) {
    return method == FC_CENTROID || method == FC_MEDIAN || method == FC_WARD;
}

/* Methods on centres compare squares: for Ward, the rise in the sum of squares. */
FC_INLINE double fc_height_of(fc_linkage_method method, double cost) {
    return !fc_uses_centres(method) ? cost : sqrt(method == FC_WARD ? 2 * cost : cost);
}

/* What a part of weight `part` counts for in a cluster of weight `total`. See fc_join_distances. */
FC_INLINE double fc_share(fc_linkage_method method, double part, double total) {
    if (method == FC_COMPLETE)
        return -1;
    return method == FC_WEIGHTED || method == FC_MEDIAN ? 0.5 : part / total;
}

#endif
