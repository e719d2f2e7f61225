"""The all-pairs sums behind the validity measures."""

from libc.stdint cimport int32_t, int64_t

from fastclust._native.run cimport Run, fc_points, fc_run, fc_status, view_points
from fastclust._native.space cimport fc_space, view_space

import numpy as np


cdef extern from "validity/pair_sums.h" nogil:
    ctypedef struct fc_grouping:
        const int32_t *rows
        const int64_t *starts
        int64_t n_clusters

    ctypedef struct fc_pair_sums:
        double *own
        double *others
        double *nearest
        bint wants_others
        bint wants_squares
        double shift
        double squares

    fc_status fc_sum_pairs(fc_run *run, const fc_space *space, const fc_grouping *grouping,
                           fc_pair_sums *sums)

cdef extern from "validity/silhouettes.h" nogil:
    fc_status fc_mean_silhouettes(fc_run *run, const fc_points *points, int64_t n_sets,
                                  const double *rests, const int32_t *labels,
                                  int64_t n_clusterings, int32_t most_clusters, double *out)

cdef extern from "validity/cophenetic.h" nogil:
    fc_status fc_cophenetic_distances(fc_run *run, const double *linkage, int64_t n, double *out)
    fc_status fc_cophenetic_correlation(fc_run *run, const double *linkage, const fc_space *space,
                                        double *correlation)

cdef extern from "validity/sparse_scores.h" nogil:
    fc_status fc_sparse_score_matrix(fc_run *run, const fc_space *space, double *out)


def sum_pairs(Run run, source, const int32_t[::1] rows, const int64_t[::1] starts, bint others,
              bint squares):
    """Returns the three arrays of fc_pair_sums as one, then its shift and squares."""
    cdef fc_space space
    cdef fc_grouping grouping
    cdef fc_pair_sums sums
    cdef fc_status status
    view_space(source, &space)
    arrays = np.zeros((3, rows.shape[0]))
    cdef double[:, ::1] out = arrays
    grouping.rows, grouping.starts = &rows[0], &starts[0]
    grouping.n_clusters = starts.shape[0] - 1
    sums.own, sums.others, sums.nearest = &out[0, 0], &out[1, 0], &out[2, 0]
    sums.wants_others, sums.wants_squares = others or squares, squares
    with nogil:
        status = fc_sum_pairs(run.c, &space, &grouping, &sums)
    run.check(status)
    return arrays, sums.shift, sums.squares


def mean_silhouettes(
    Run run, sets, const double[::1] rests, const int32_t[:, :, ::1] labels, int32_t most_clusters
):
    """By set of points and clustering. The labels go by those, and then by row."""
    cdef fc_points points
    cdef fc_status status
    rows = sets.reshape(-1, sets.shape[2])
    view_points(rows, &points)
    scores = np.empty((labels.shape[0], labels.shape[1]))
    cdef double[:, ::1] out = scores
    with nogil:
        status = fc_mean_silhouettes(
            run.c, &points, labels.shape[0], &rests[0], &labels[0, 0, 0], labels.shape[1],
            most_clusters, &out[0, 0],
        )
    run.check(status)
    return scores


def cophenetic_distances(Run run, const double[:, ::1] linkage):
    cdef int64_t n = linkage.shape[0] + 1
    cdef fc_status status
    run.require(8 * (<object>n * (n - 1) // 2))
    distances = np.empty(n * (n - 1) // 2)
    cdef double[::1] out = distances
    with nogil:
        status = fc_cophenetic_distances(run.c, &linkage[0, 0], n, &out[0])
    run.check(status)
    return distances


def cophenetic_correlation(Run run, source, const double[:, ::1] linkage):
    cdef fc_space space
    cdef double correlation
    cdef fc_status status
    view_space(source, &space)
    with nogil:
        status = fc_cophenetic_correlation(run.c, &linkage[0, 0], &space, &correlation)
    run.check(status)
    return correlation


def sparse_score_matrix(Run run, source):
    """Euclidean or cosine distances of sparse rows, good to 9 digits: for sums of many."""
    cdef fc_space space
    cdef fc_status status
    view_space(source, &space)
    matrix = np.empty((space.n_rows, space.n_rows))
    cdef double[:, ::1] out = matrix
    with nogil:
        status = fc_sparse_score_matrix(run.c, &space, &out[0, 0])
    run.check(status)
    return matrix
