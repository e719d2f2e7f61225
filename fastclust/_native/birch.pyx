"""The CF tree of the C core. The caller's lock keeps other threads out."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclust._native.run cimport Run, fc_points, fc_pool, fc_run, fc_status, view_points

import numpy as np


cdef extern from "birch/tree.h" nogil:
    ctypedef struct fc_cf_options:
        int64_t n_columns
        int64_t max_entries
        int64_t memory
        int32_t branching
        int32_t leaf_size
        int distance
        bint by_diameter
        bint has_guards

    ctypedef struct fc_cf_tree:
        fc_cf_options options
        double threshold
        double firm_weight
        double heavy_weight
        int64_t n_rows
        int64_t n_rebuilds
        int64_t n_entries
        fc_pool pool

    ctypedef struct fc_cf_flat:
        int64_t height
        int64_t n_nodes
        int64_t n_features
        int64_t n_outliers
        int32_t *counts
        double *features

    int64_t fc_cf_least_memory(const fc_cf_options *options)
    int64_t fc_cf_outlier_capacity(const fc_cf_options *options)
    fc_status fc_cf_open(fc_run *run, fc_cf_tree *tree, const fc_cf_options *options,
                         double threshold)
    void fc_cf_close(fc_cf_tree *tree)
    fc_status fc_cf_insert(fc_run *run, fc_cf_tree *tree, const fc_points *points,
                           const double *weights)
    fc_status fc_cf_settle(fc_run *run, fc_cf_tree *tree)
    fc_status fc_cf_merge(fc_run *run, fc_cf_tree *tree, fc_cf_tree *other)
    fc_status fc_cf_flatten(fc_run *run, fc_cf_tree *tree, bint offer, fc_cf_flat *flat)
    fc_status fc_cf_unflatten(fc_run *run, fc_cf_tree *tree, const fc_cf_flat *flat)

cdef extern from "birch/table.h" nogil:
    ctypedef struct fc_cf_table:
        const double *features
        int64_t n_columns
        int64_t count

    fc_status fc_cf_sum_by(fc_run *run, fc_cf_table table, const int32_t *labels, double *sums)
    fc_status fc_cf_gaps(fc_run *run, fc_cf_table table, const double *others,
                         const int64_t *partners, double *gaps)
    fc_status fc_cf_centres(fc_run *run, fc_cf_table table, const double *origin,
                            double *centres, double *sizes)

cdef extern from "birch/scatter.h" nogil:
    ctypedef bint flag "bool"
    fc_status fc_cf_drops_scatter(fc_run *run, fc_cf_table entries, const int32_t *labels,
                                  fc_cf_table clusters, flag *answer)

cdef extern from "birch/groups.h" nogil:
    void fc_fold_groups(const double *merges, int64_t n, bint takes_greater, double *values)
    void fc_find_holders(const double *merges, int64_t n, const uint8_t *chosen, bint outermost,
                         int32_t *holders)

cdef extern from "birch/both_linkages.h" nogil:
    fc_status fc_link_both(fc_run *run, fc_points points, const double *weights, double *matrices)

cdef extern from "linkage/guided.h" nogil:
    ctypedef struct fc_ward_guide:
        const double *values
        const double *weights
        int64_t n_rows
        int64_t n_columns
        const uint8_t *left_out
        const double *merges

    fc_status fc_ward_without(fc_run *run, const fc_ward_guide *guide, const uint8_t *left_out,
                              int64_t count, int64_t n_clusters, int32_t *labels)


cdef fc_cf_table view_table(const double[:, ::1] features):
    return fc_cf_table(&features[0, 0], (features.shape[1] - 3) // 2, features.shape[0])


def sum_by(Run run, features, const int32_t[::1] labels, n_groups):
    sums = np.zeros((n_groups, features.shape[1]))
    cdef double[:, ::1] out = sums
    cdef fc_cf_table table = view_table(features)
    cdef fc_status status
    with nogil:
        status = fc_cf_sum_by(run.c, table, &labels[0], &out[0, 0])
    run.check(status)
    return sums


def drops_scatter(Run run, features, const int32_t[::1] labels, sums):
    cdef fc_cf_table entries = view_table(features), clusters = view_table(sums)
    cdef flag answer = False
    cdef fc_status status
    with nogil:
        status = fc_cf_drops_scatter(run.c, entries, &labels[0], clusters, &answer)
    run.check(status)
    return bool(answer)


def fold_groups(const double[:, ::1] merges, values, bint takes_greater):
    """A value for every group, from one for each entry."""
    folded = np.empty(2 * merges.shape[0] + 1)
    folded[: merges.shape[0] + 1] = values
    cdef double[::1] out = folded
    with nogil:
        fc_fold_groups(&merges[0, 0], merges.shape[0] + 1, takes_greater, &out[0])
    return folded


def find_holders(const double[:, ::1] merges, const uint8_t[::1] chosen, bint outermost):
    """For each entry, the outermost or innermost chosen group that holds it, or -1."""
    holders = np.empty(chosen.shape[0], np.int32)
    cdef int32_t[::1] out = holders
    with nogil:
        fc_find_holders(&merges[0, 0], merges.shape[0] + 1, &chosen[0], outermost, &out[0])
    return holders[: merges.shape[0] + 1]


def link_both(Run run, values, const double[::1] weights):
    """The matrices of Ward's linkage with these weights, and of single linkage."""
    matrices = np.empty((2, len(values) - 1, 4))
    cdef double[:, :, ::1] out = matrices
    cdef fc_points points
    cdef fc_status status
    view_points(values, &points)
    with nogil:
        status = fc_link_both(run.c, points, &weights[0], &out[0, 0, 0])
    run.check(status)
    return matrices


def ward_without(Run run, const double[:, ::1] values, const double[::1] weights,
                 const uint8_t[::1] unlinked, const double[:, ::1] merges,
                 const uint8_t[:, ::1] left_out, int64_t n_clusters):
    """Labels for each line of `left_out`, given the merges of all rows but the `unlinked`."""
    labels = np.empty((left_out.shape[0], left_out.shape[1]), np.int32)
    cdef int32_t[:, ::1] out = labels
    cdef fc_ward_guide guide = fc_ward_guide(
        &values[0, 0], &weights[0], values.shape[0], values.shape[1], &unlinked[0], &merges[0, 0]
    )
    cdef fc_status status
    with nogil:
        status = fc_ward_without(
            run.c, &guide, &left_out[0, 0], left_out.shape[0], n_clusters, &out[0, 0]
        )
    run.check(status)
    return labels


def gaps(Run run, features, const double[:, ::1] others, const int64_t[::1] partners):
    found = np.empty(partners.shape[0])
    cdef double[::1] out = found
    cdef fc_cf_table table = view_table(features)
    cdef fc_status status
    with nogil:
        status = fc_cf_gaps(run.c, table, &others[0, 0], &partners[0], &out[0])
    run.check(status)
    return found


def centers_about(Run run, features, const double[::1] origin):
    """The means less the origin, and the greatest size of any of their values."""
    cdef fc_cf_table table = view_table(features)
    centers, sizes = np.empty((len(features), table.n_columns)), np.empty(len(features))
    cdef double[:, ::1] out = centers
    cdef double[::1] greatest = sizes
    cdef fc_status status
    with nogil:
        status = fc_cf_centres(run.c, table, &origin[0], &out[0, 0], &greatest[0])
    run.check(status)
    return centers, float(sizes.max())


def least_memory(fc_cf_options options):
    return fc_cf_least_memory(&options)


def outlier_capacity(fc_cf_options options):
    return fc_cf_outlier_capacity(&options)


cdef class Tree:
    cdef fc_cf_tree c
    cdef bint is_busy

    def __cinit__(self, Run run, fc_cf_options options, double threshold):
        run.check(fc_cf_open(run.c, &self.c, &options, threshold))

    def __dealloc__(self):
        fc_cf_close(&self.c)

    @property
    def threshold(self):
        return self.c.threshold

    @property
    def guards(self):
        """(firm weight, heavy weight), or None while there are none."""
        if self.c.heavy_weight == INFINITY:
            return None
        return self.c.firm_weight, self.c.heavy_weight

    @property
    def n_rows(self):
        return self.c.n_rows

    @property
    def n_rebuilds(self):
        return self.c.n_rebuilds

    @property
    def peak_bytes(self):
        return self.c.pool.peak

    cdef int refuse_reentry(self) except -1:
        if self.is_busy:
            raise RuntimeError(
                "a progress callback or signal handler can't use the tree that it interrupted"
            )
        return 0

    def insert(self, Run run, values, const double[::1] weights):
        cdef fc_points points
        cdef const double *row_weights = NULL
        cdef fc_status status
        view_points(values, &points)
        if weights is not None:
            row_weights = &weights[0]
        self.refuse_reentry()
        self.is_busy = True
        with nogil:
            status = fc_cf_insert(run.c, &self.c, &points, row_weights)
        self.is_busy = False
        run.check(status)

    def merge(self, Run run, Tree other):
        cdef fc_status status
        self.refuse_reentry()
        other.refuse_reentry()
        self.is_busy = other.is_busy = True
        with nogil:
            status = fc_cf_merge(run.c, &self.c, &other.c)
        self.is_busy = other.is_busy = False
        run.check(status)

    def count_entries(self, Run run):
        cdef fc_status status
        self.refuse_reentry()
        self.is_busy = True
        with nogil:
            status = fc_cf_settle(run.c, &self.c)
        self.is_busy = False
        run.check(status)
        return self.c.n_entries

    def flatten(self, Run run, bint offer):
        """(height, entries in each node, features, how many of the last of these are outliers)"""
        cdef fc_cf_flat flat
        cdef fc_status status
        cdef int64_t width = 3 + 2 * self.c.options.n_columns
        self.refuse_reentry()
        self.is_busy = True
        with nogil:
            status = fc_cf_flatten(run.c, &self.c, offer, &flat)
        self.is_busy = False
        run.check(status)
        counts = run.adopt(flat.counts, flat.n_nodes, np.int32)
        features = run.adopt(flat.features, flat.n_features * width, np.float64)
        return flat.height, counts, features.reshape(-1, width), flat.n_outliers

    def unflatten(self, Run run, snapshot):
        """Fill a new tree from a snapshot that has been validated."""
        cdef const int32_t[::1] counts = snapshot.counts
        cdef const double[:, ::1] table = snapshot.table
        cdef fc_cf_flat flat = fc_cf_flat(
            snapshot.height, counts.shape[0], table.shape[0], snapshot.n_outliers,
            <int32_t *>&counts[0], <double *>&table[0, 0],
        )
        cdef fc_status status
        self.c.n_rows, self.c.n_rebuilds = snapshot.n_rows, snapshot.n_rebuilds
        if snapshot.guards is not None:
            self.c.firm_weight, self.c.heavy_weight = snapshot.guards
        with nogil:
            status = fc_cf_unflatten(run.c, &self.c, &flat)
        run.check(status)


cdef extern from "birch/sketch.h" nogil:
    enum: FC_SKETCH_COLUMNS
    fc_status fc_sketch(fc_run *run, const fc_points *points, const double *origin, double most,
                        double *out)


def fold_columns(Run run, values, const double[::1] origin, double most):
    """A few columns with about the distances of these rows."""
    cdef fc_points points
    view_points(values, &points)
    folded = np.empty((points.n_rows, FC_SKETCH_COLUMNS))
    cdef double[:, ::1] out = folded
    cdef fc_status status
    with nogil:
        status = fc_sketch(run.c, &points, &origin[0], most, &out[0, 0])
    run.check(status)
    return folded
