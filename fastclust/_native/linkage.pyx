"""Bindings for linkage, cuts and CURE."""

from libc.stdint cimport int32_t, int64_t

from fastclust._native.run cimport Run, fc_points, fc_run, fc_status, view_points
from fastclust._native.space cimport fc_space, view_space

import numpy as np


cdef extern from "linkage/linkage.h" nogil:
    ctypedef enum fc_linkage_method:
        FC_SINGLE
        FC_COMPLETE
        FC_AVERAGE
        FC_CENTROID
        FC_WARD
    fc_status fc_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                         const double *weights, double *matrix)

cdef extern from "linkage/merges.h" nogil:
    fc_status fc_cut(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows,
                     double limit, int32_t *labels, int32_t *n_clusters)

cdef extern from "cure/cure.h" nogil:
    ctypedef struct fc_cure_options:
        int64_t n_clusters
        int64_t n_representatives
        double shrink
        bint drop_outliers
        int64_t n_partitions
        const int32_t *partitions
    ctypedef struct fc_cure_result:
        int32_t *labels
        int64_t n_representatives
        int64_t n_merges
        int32_t *scattered_rows
        double *offsets
        double *merges
    fc_status fc_cure(fc_run *run, const fc_points *sample, const fc_cure_options *options,
                      fc_cure_result *result)


METHODS = {
    "single": FC_SINGLE,
    "complete": FC_COMPLETE,
    "average": FC_AVERAGE,
    "centroid": FC_CENTROID,
    "ward": FC_WARD,
}


def link(Run run, source, str method, const double[::1] weights):
    cdef fc_space space
    view_space(source, &space)
    matrix = np.empty((space.n_rows - 1, 4))
    cdef double[:, ::1] out = matrix
    cdef int chosen = METHODS[method]
    cdef const double *given = NULL
    if weights is not None:
        given = &weights[0]
    cdef fc_status status
    with nogil:
        status = fc_linkage(run.c, &space, <fc_linkage_method>chosen, given, &out[0, 0])
    run.check(status)
    return matrix


def flatten(Run run, const double[:, ::1] merges, int64_t n_rows, double limit):
    """The labels after the merges that stay within `limit`, and how many clusters there are."""
    labels = np.empty(n_rows, np.int32)
    cdef int32_t[::1] out = labels
    cdef int32_t n_clusters = 0
    cdef fc_status status
    with nogil:
        status = fc_cut(run.c, &merges[0, 0], merges.shape[0], n_rows, limit, &out[0], &n_clusters)
    run.check(status)
    return labels, n_clusters


def represent(Run run, values, const int32_t[::1] partitions, settings):
    """CURE on a sample: its labels, scattered rows, their offsets and the merges."""
    cdef fc_points sample
    view_points(values, &sample)
    cdef fc_cure_options options
    options.n_clusters = settings.n_clusters
    options.n_representatives = settings.n_representatives
    options.shrink = settings.shrink
    options.drop_outliers = settings.drop_outliers
    options.n_partitions = settings.n_partitions
    options.partitions = &partitions[0]
    cdef fc_cure_result found
    cdef fc_status status
    with nogil:
        status = fc_cure(run.c, &sample, &options, &found)
    run.check(status)
    offsets = run.adopt(found.offsets, found.n_representatives * sample.n_columns, np.float64)
    return (
        run.adopt(found.labels, sample.n_rows, np.int32),
        run.adopt(found.scattered_rows, found.n_representatives, np.int32),
        offsets.reshape(-1, sample.n_columns),
        run.adopt(found.merges, 4 * found.n_merges, np.float64).reshape(-1, 4),
    )
