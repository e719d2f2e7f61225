"""Bindings for linkage and cuts."""

from libc.stdint cimport int32_t, int64_t

from fastclust._native.run cimport Run, fc_run, fc_status
from fastclust._native.space cimport fc_space, view_space

import numpy as np


cdef extern from "linkage/linkage.h" nogil:
    ctypedef enum fc_linkage_method:
        FC_SINGLE
        FC_COMPLETE
        FC_AVERAGE
        FC_WEIGHTED
        FC_CENTROID
        FC_MEDIAN
        FC_WARD
    ctypedef struct fc_connectivity:
        const int32_t *low_rows
        const int32_t *high_rows
        int64_t count
        bint along_edges
        int64_t n_pieces
    fc_status fc_linkage(fc_run *run, const fc_space *space, fc_linkage_method method,
                         const double *weights, fc_connectivity *graph, double *matrix)
    fc_status fc_genie_linkage(fc_run *run, const fc_space *space, const double *weights,
                               const double *thresholds, int64_t count, double *matrices)

cdef extern from "linkage/merges.h" nogil:
    ctypedef enum fc_merge_fault:
        FC_NO_SUCH_CLUSTER
        FC_MERGED_TWICE
        FC_BAD_HEIGHT
    fc_status fc_check_merges(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows,
                              fc_merge_fault *fault, int64_t *cell)
    fc_status fc_cut(fc_run *run, const double *matrix, int64_t n_merges, int64_t n_rows,
                     double limit, int32_t *labels, int64_t *nodes, int32_t *n_clusters)


METHODS = {
    "single": FC_SINGLE,
    "complete": FC_COMPLETE,
    "average": FC_AVERAGE,
    "weighted": FC_WEIGHTED,
    "centroid": FC_CENTROID,
    "median": FC_MEDIAN,
    "ward": FC_WARD,
}


def link(Run run, source, str method, const double[::1] weights, edges, bint along_edges):
    """The linkage matrix, and the number of pieces that the edges leave, if there are any."""
    cdef const int32_t[::1] low_rows, high_rows
    cdef fc_connectivity graph
    cdef fc_connectivity *given_graph = NULL
    graph.n_pieces = 1
    if edges is not None:
        low_rows, high_rows = edges
        graph.low_rows, graph.high_rows = &low_rows[0], &high_rows[0]
        graph.count, graph.along_edges = low_rows.shape[0], along_edges
        given_graph = &graph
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
        status = fc_linkage(run.c, &space, <fc_linkage_method>chosen, given, given_graph,
                            &out[0, 0])
    run.check(status)
    return matrix, graph.n_pieces


def link_by_genie(Run run, source, const double[::1] thresholds, const double[::1] weights):
    """One linkage matrix for each Gini threshold, from one spanning tree."""
    cdef fc_space space
    view_space(source, &space)
    matrices = np.empty((thresholds.shape[0], space.n_rows - 1, 4))
    cdef double[:, :, ::1] out = matrices
    cdef const double *given = NULL
    if weights is not None:
        given = &weights[0]
    cdef fc_status status
    with nogil:
        status = fc_genie_linkage(run.c, &space, given, &thresholds[0], thresholds.shape[0],
                                  &out[0, 0, 0])
    run.check(status)
    return matrices


def first_fault(Run run, const double[:, ::1] merges, int64_t n_rows):
    """The kind of the first fault in a linkage matrix, or None, and its row and column."""
    cdef fc_merge_fault fault
    cdef int64_t cell
    cdef fc_status status
    with nogil:
        status = fc_check_merges(run.c, &merges[0, 0], merges.shape[0], n_rows, &fault, &cell)
    run.check(status)
    kinds = {FC_NO_SUCH_CLUSTER: "unknown", FC_MERGED_TWICE: "twice", FC_BAD_HEIGHT: "height"}
    return kinds.get(fault), cell // 4, cell % 4


def flatten(Run run, const double[:, ::1] merges, int64_t n_rows, double limit):
    """The labels after the merges that stay within `limit`, and each cluster's top node."""
    labels, nodes = np.empty(n_rows, np.int32), np.empty(n_rows, np.int64)
    cdef int32_t[::1] out = labels
    cdef int64_t[::1] tops = nodes
    cdef int32_t count = 0
    cdef fc_status status
    with nogil:
        status = fc_cut(run.c, &merges[0, 0], merges.shape[0], n_rows, limit, &out[0], &tops[0],
                        &count)
    run.check(status)
    return labels, nodes[:count]
