"""The spanning tree by mutual reachability, and HDBSCAN's steps on it."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclust._native.run cimport Run, fc_run, fc_status
from fastclust._native.space cimport fc_space, view_space

import numpy as np

from fastclust._native.neighbors import METHODS


cdef extern from "spanning/tree.h" nogil:
    ctypedef enum fc_method:
        FC_ANY_METHOD

    ctypedef struct fc_edge:
        pass

    ctypedef struct fc_edges:
        fc_edge *list
        int64_t count
        int64_t n_rows

    ctypedef struct fc_reachability:
        double *cores
        int64_t min_samples
        bint prefers_dense

    fc_status fc_reachability_tree(fc_run *run, const fc_space *space, fc_reachability reach,
                                   fc_method method, fc_edges *edges)

cdef extern from "linkage/merges.h" nogil:
    fc_status fc_merges_to_matrix(fc_run *run, const fc_edges *merges, double *matrix)

cdef extern from "hdbscan/condensed.h" nogil:
    ctypedef struct fc_condensed:
        int64_t n_clusters
        int64_t n_rows
        int32_t *parents
        double *deaths
        double *floors
        double *sizes
        double *stabilities
        int32_t *row_clusters
        double *row_levels

    ctypedef struct fc_selection:
        bint takes_leaves
        bint takes_root
        double greatest_size
        double epsilon

    fc_status fc_condense(fc_run *run, const fc_edges *edges, const double *cores,
                          const double *weights, double least_size, fc_condensed *tree)
    fc_status fc_select_clusters(fc_run *run, const fc_condensed *tree, const fc_selection *how,
                                 uint8_t *selected)
    fc_status fc_count_at_size(fc_run *run, const fc_condensed *tree, double least_size,
                               int64_t *count)
    fc_status fc_label_rows(fc_run *run, const fc_condensed *tree, const uint8_t *selected,
                            double limit, int32_t *labels, int32_t *tops, int32_t *n_labels)
    fc_status fc_assign_noise(fc_run *run, const fc_space *space, const fc_edges *edges,
                              double limit, int32_t *labels)

cdef extern from "hdbscan/all_points.h" nogil:
    fc_status fc_all_points_cores(fc_run *run, const fc_space *space, int64_t dimensions,
                                  double *cores)


cdef void *address(array) except? NULL:
    cdef const uint8_t[::1] raw = array.reshape(-1).view(np.uint8)
    return <void *>&raw[0]


# An edge is one line of float64: the bits of its two int32 rows, then its length.
cdef fc_edges view_edges(const double[:, ::1] edges) noexcept:
    return fc_edges(<fc_edge *>&edges[0, 0], edges.shape[0], edges.shape[0] + 1)


cdef fc_condensed view_tree(tree) except *:
    return fc_condensed(
        len(tree.parents), len(tree.row_levels), <int32_t *>address(tree.parents),
        <double *>address(tree.deaths), <double *>address(tree.floors),
        <double *>address(tree.sizes), <double *>address(tree.stabilities),
        <int32_t *>address(tree.row_clusters), <double *>address(tree.row_levels),
    )


def spanning_tree(Run run, space, cores, int64_t min_samples=0, method="auto",
                  bint prefers_dense=False):
    """The sorted edges. With `min_samples`, `cores` are written; None gives plain distances."""
    cdef fc_space view
    cdef fc_reachability reach = fc_reachability(NULL, min_samples, prefers_dense)
    cdef int chosen = METHODS[method]
    cdef fc_status status
    view_space(space, &view)
    if cores is not None:
        reach.cores = <double *>address(cores)
    packed = np.empty((len(space), 2))
    cdef fc_edges edges = fc_edges(<fc_edge *>address(packed), 0, len(space))
    with nogil:
        status = fc_reachability_tree(run.c, &view, reach, <fc_method>chosen, &edges)
    run.check(status)
    return packed[:edges.count]


def merges(Run run, edges):
    cdef fc_edges view = view_edges(edges)
    cdef fc_status status
    matrix = np.empty((view.count, 4))
    cdef double[:, ::1] out = matrix
    with nogil:
        status = fc_merges_to_matrix(run.c, &view, &out[0, 0])
    run.check(status)
    return matrix


def condense(Run run, edges, const double[::1] cores, const double[::1] weights, double least_size):
    """The fields of a condensed tree."""
    cdef fc_edges view = view_edges(edges)
    cdef const double *weighing = NULL
    cdef fc_condensed tree
    cdef fc_status status
    if weights is not None:
        weighing = &weights[0]
    with nogil:
        status = fc_condense(run.c, &view, &cores[0], weighing, least_size, &tree)
    run.check(status)
    return {
        "parents": run.adopt(tree.parents, tree.n_clusters, np.int32),
        "deaths": run.adopt(tree.deaths, tree.n_clusters, np.float64),
        "floors": run.adopt(tree.floors, tree.n_clusters, np.float64),
        "sizes": run.adopt(tree.sizes, tree.n_clusters, np.float64),
        "stabilities": run.adopt(tree.stabilities, tree.n_clusters, np.float64),
        "row_clusters": run.adopt(tree.row_clusters, tree.n_rows, np.int32),
        "row_levels": run.adopt(tree.row_levels, tree.n_rows, np.float64),
    }


def select(Run run, tree, bint takes_leaves, bint takes_root, double greatest_size, double epsilon):
    cdef fc_condensed view = view_tree(tree)
    cdef fc_selection how = fc_selection(takes_leaves, takes_root, greatest_size, epsilon)
    cdef fc_status status
    selected = np.empty(view.n_clusters, np.bool_)
    cdef uint8_t *out = <uint8_t *>address(selected)
    with nogil:
        status = fc_select_clusters(run.c, &view, &how, out)
    run.check(status)
    return selected


def count_at_size(Run run, tree, double least_size):
    cdef fc_condensed view = view_tree(tree)
    cdef int64_t count = 0
    cdef fc_status status
    with nogil:
        status = fc_count_at_size(run.c, &view, least_size, &count)
    run.check(status)
    return count


def label(Run run, tree, selected, double limit):
    """The labels, in the order of their first rows, and each one's cluster in the tree."""
    cdef fc_condensed view = view_tree(tree)
    cdef const uint8_t[::1] marks = selected.view(np.uint8)
    cdef int32_t n_labels = 0
    cdef fc_status status
    labels, tops = np.empty(view.n_rows, np.int32), np.empty(view.n_clusters, np.int32)
    cdef int32_t[::1] labels_out = labels, tops_out = tops
    with nogil:
        status = fc_label_rows(
            run.c, &view, &marks[0], limit, &labels_out[0], &tops_out[0], &n_labels
        )
    run.check(status)
    return labels, tops[:n_labels]


def assign_noise(Run run, space, edges, double limit, int32_t[::1] labels):
    cdef fc_space rows
    cdef fc_edges view = view_edges(edges)
    cdef fc_status status
    view_space(space, &rows)
    with nogil:
        status = fc_assign_noise(run.c, &rows, &view, limit, &labels[0])
    run.check(status)


def all_points_cores(Run run, space, int64_t dimensions):
    cdef fc_space view
    cdef fc_status status
    view_space(space, &view)
    cores = np.empty(len(space))
    cdef double[::1] out = cores
    with nogil:
        status = fc_all_points_cores(run.c, &view, dimensions, &out[0])
    run.check(status)
    return cores
