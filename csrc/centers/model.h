/* The rows and centres that all of this folder works on.
 *
 * A centre is an anchor (a nearby row) plus an offset, and a row differs from it by
 * (x - anchor) - offset. So a shift that leaves the rows exact changes no distance by a bit. */
#ifndef FC_CENTERS_MODEL_H
#define FC_CENTERS_MODEL_H

#include <string.h>

#include "base/points.h"
#include "base/sparse.h"

/* From this many columns, rows are measured one pair at a time: see record.h. */
#define FC_WIDE 32

/* Weights, labels and all other per-row arrays go by position in the subset. */
typedef struct {
    fc_points points;
    const int32_t *subset; /* NULL for every row */
    const double *weights; /* NULL for ones */
    int64_t count;
    fc_sparse sparse; /* if it has rows, `points` has only their shape: see sparse.h */
} fc_members;

typedef struct {
    double *anchors, *offsets; /* count x columns */
    int32_t count;
    bool manhattan; /* a row's error is its Manhattan, not its squared Euclidean, distance */
} fc_centers;

/* A view of `count` centres from `first` on. */
FC_INLINE fc_centers fc_some_centers(const fc_centers *all, int64_t first, int32_t count,
                                     int64_t d) {
    return (fc_centers){all->anchors + first * d, all->offsets + first * d, count, all->manhattan};
}

FC_INLINE void fc_copy_centers(fc_centers *to, int64_t place, const fc_centers *from, int64_t first,
                               int64_t count, int64_t d) {
    size_t bytes = (size_t)(count * d) * sizeof(double);
    memmove(to->anchors + place * d, from->anchors + first * d, bytes);
    memmove(to->offsets + place * d, from->offsets + first * d, bytes);
}

FC_INLINE int64_t fc_member_bytes(const fc_members *members) {
    return members->points.n_columns * fc_value_size(&members->points);
}

FC_INLINE bool fc_are_sparse(const fc_members *members) { return members->sparse.indptr; }

FC_INLINE int64_t fc_member_row(const fc_members *members, int64_t position) {
    return members->subset ? members->subset[position] : position;
}

FC_INLINE const void *fc_member(const fc_members *members, int64_t position) {
    int64_t row = fc_member_row(members, position);
    return (const char *)members->points.values + row * fc_member_bytes(members);
}

FC_INLINE double fc_member_weight(const fc_members *members, int64_t position) {
    return members->weights ? members->weights[position] : 1.0;
}

FC_INLINE void fc_copy_member(const fc_members *members, int64_t position, double *out) {
    if (fc_are_sparse(members)) {
        memset(out, 0, (size_t)members->points.n_columns * sizeof *out);
        FC_FOR_EACH_STORED(at, &members->sparse, fc_member_row(members, position)) {
            out[members->sparse.indices[at]] = fc_stored_value(&members->sparse, at);
        }
        return;
    }
    const void *row = fc_member(members, position);
    for (int64_t column = 0; column < members->points.n_columns; column++)
        out[column] = fc_cell(row, column, members->points.storage);
}

FC_INLINE void fc_center_at_member(fc_centers *centers, int64_t label, const fc_members *members,
                                   int64_t position) {
    int64_t d = members->points.n_columns;
    fc_copy_member(members, position, centers->anchors + label * d);
    memset(centers->offsets + label * d, 0, (size_t)d * sizeof *centers->offsets);
}

FC_INLINE void fc_prefetch_member(const fc_members *members, int64_t position) {
    const char *row = (const char *)fc_member(members, position);
    for (int64_t at = 0; at < fc_member_bytes(members); at += 64)
        FC_PREFETCH(row + at);
    FC_PREFETCH(row + fc_member_bytes(members) - 1);
}

/* How far ahead to fetch scattered rows: enough lines in flight to cover the wait for memory. */
FC_INLINE int fc_rows_ahead(const fc_members *members) {
    return (int)(3072 / FC_MAX(fc_member_bytes(members), 64)) + 4;
}

#endif
