"""The neighbour search and DBSCAN."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fastclust._native.run cimport Kept, Run, fc_graph, fc_run, fc_status
from fastclust._native.space cimport fc_space, view_space

import numpy as np


cdef extern from "base/pages.h" nogil:
    fc_status fc_touch_pages(fc_run *run, void *data, int64_t bytes)

cdef extern from "neighbors/queries.h" nogil:
    ctypedef enum fc_method:
        FC_ANY_METHOD
        FC_GRID
        FC_TREE
        FC_PIVOTS
        FC_SCAN
        FC_LISTS
        FC_BYTES
        FC_HALVES

    ctypedef struct fc_rows:
        const fc_space *space
        const int32_t *rows
        int64_t count

    ctypedef struct fc_ranked:
        int64_t k
        double *distances
        int32_t *rows

    fc_status fc_radius_graph(fc_run *run, const fc_space *queries, const fc_space *space,
                              double radius, bint with_distances, fc_method method, fc_graph *graph)
    fc_status fc_nearest(fc_run *run, const fc_space *queries, const fc_space *space,
                         fc_method method, fc_ranked ranked)
    fc_status fc_k_distances(fc_run *run, fc_rows rows, int64_t k, fc_method method,
                             double *distances)

cdef extern from "neighbors/descent.h" nogil:
    ctypedef struct fc_recall:
        int64_t k
        double goal
        uint64_t seed
        double recall
        bint is_exact

    fc_status fc_nearly_nearest(fc_run *run, const fc_space *space, fc_method method,
                                fc_ranked ranked, fc_recall *recall)

cdef extern from "neighbors/leaders.h" nogil:
    fc_status fc_count_within(fc_run *run, const fc_space *space, double radius, int64_t *counts)
    fc_status fc_is_crowded(fc_run *run, fc_rows rows, double radius, int64_t most,
                            uint8_t *crowded)
    fc_status fc_choose_leaders(fc_run *run, const fc_graph *graph, const int32_t *order,
                                uint8_t *leads)

cdef extern from "dbscan/dbscan.h" nogil:
    ctypedef struct fc_dbscan_result:
        int32_t *labels
        uint8_t *is_core
        int32_t n_clusters
        fc_method method

    fc_status fc_dbscan(fc_run *run, const fc_space *space, double eps, int64_t min_samples,
                        const double *weights, fc_method method, fc_dbscan_result *result)
    fc_status fc_dbscan_by_lists(fc_run *run, const fc_space *space, double eps, fc_ranked lists,
                                 const int32_t *searched, const fc_graph *found,
                                 fc_dbscan_result *result)

cdef extern from "dbscan/cores.h" nogil:
    ctypedef struct fc_targets:
        pass

    ctypedef struct fc_cores:
        pass

    fc_rows fc_likely_queries(const fc_space *space, const fc_space *first, fc_space *stand_in)
    fc_status fc_targets_for_lists(fc_run *run, fc_targets *targets, const fc_space *space,
                                   fc_rows queries, int64_t k)
    fc_status fc_nearest_targets(fc_run *run, const fc_space *queries, const fc_targets *targets,
                                 fc_ranked ranked)
    fc_status fc_cores_build(fc_run *run, fc_cores *cores, const fc_space *space, fc_rows queries,
                             double eps, fc_method method)
    fc_status fc_search_cores(fc_run *run, const fc_space *queries, const fc_cores *cores,
                              int32_t *nearest)


# Tests and benchmarks force a method. One that doesn't suit the space counts as "auto".
METHODS = {
    "auto": FC_ANY_METHOD,
    "grid": FC_GRID,
    "tree": FC_TREE,
    "pivots": FC_PIVOTS,
    "scan": FC_SCAN,
    "lists": FC_LISTS,
    "bytes": FC_BYTES,
    "halves": FC_HALVES,
}


def radius_graph(Run run, queries, space, double radius, bint with_distances, method="auto"):
    """Returns (indptr, indices, distances or None). Within one space there are no self edges."""
    cdef fc_space asking, indexed
    cdef const fc_space *first = &indexed if queries is space else &asking
    cdef int chosen = METHODS[method]
    cdef fc_graph graph
    cdef fc_status status
    view_space(queries, &asking)
    view_space(space, &indexed)
    with nogil:
        status = fc_radius_graph(
            run.c, first, &indexed, radius, with_distances, <fc_method>chosen, &graph
        )
    run.check(status)
    cdef int64_t n_edges = graph.indptr[graph.n_rows]
    return (
        run.adopt(graph.indptr, graph.n_rows + 1, np.int64),
        run.adopt(graph.indices, n_edges, np.int32),
        run.adopt(graph.data, n_edges, np.float64) if with_distances else None,
    )


def nearest(Run run, queries, space, int64_t k, method="auto"):
    """Returns (indices, distances), k for each query. Within one space a row is its own first."""
    cdef fc_space asking, indexed
    cdef const fc_space *first = &indexed if queries is space else &asking
    cdef int chosen = METHODS[method]
    cdef fc_status status
    view_space(queries, &asking)
    view_space(space, &indexed)
    indices, distances = _empty_lists(run, len(queries), k)
    cdef fc_ranked ranked = _view_lists(indices, distances)
    with nogil:
        status = fc_nearest(run.c, first, &indexed, <fc_method>chosen, ranked)
    run.check(status)
    return indices, distances


def nearly_nearest(Run run, space, int64_t k, int64_t n_judged, double goal, uint64_t seed,
                   method="auto"):
    """Returns (indices, distances, the recall of the first n_judged or None if it is exact)."""
    cdef fc_space view
    cdef fc_recall recall = fc_recall(n_judged, goal, seed, 0, False)
    cdef int chosen = METHODS[method]
    cdef fc_status status
    view_space(space, &view)
    indices, distances = _empty_lists(run, len(space), k)
    cdef fc_ranked ranked = _view_lists(indices, distances)
    with nogil:
        status = fc_nearly_nearest(run.c, &view, <fc_method>chosen, ranked, &recall)
    run.check(status)
    return indices, distances, None if recall.is_exact else recall.recall


cdef tuple _empty_lists(Run run, int64_t count, int64_t k):
    run.require(12.0 * count * k)
    indices, distances = np.empty((count, k), np.int32), np.empty((count, k))
    cdef fc_ranked ranked = _view_lists(indices, distances)
    cdef fc_status status
    with nogil:
        status = fc_touch_pages(run.c, ranked.rows, count * k * sizeof(int32_t))
    run.check(status)
    with nogil:
        status = fc_touch_pages(run.c, ranked.distances, count * k * sizeof(double))
    run.check(status)
    return indices, distances


cdef fc_ranked _view_lists(int32_t[:, ::1] indices, double[:, ::1] distances) noexcept:
    if not indices.shape[0]:
        return fc_ranked(indices.shape[1], NULL, NULL)
    return fc_ranked(indices.shape[1], &distances[0, 0], &indices[0, 0])


def k_distances(Run run, space, int64_t k, rows=None, method="auto"):
    """The k-distances of these distinct rows, or of all."""
    cdef fc_space view
    cdef const int32_t[::1] listed = rows
    cdef fc_rows asking = fc_rows(&view, NULL, len(space))
    cdef int chosen = METHODS[method]
    cdef fc_status status
    view_space(space, &view)
    if rows is not None:
        asking.rows, asking.count = &listed[0], listed.shape[0]
    distances = np.empty(len(space))
    cdef double[::1] out = distances
    if rows is None:
        with nogil:
            status = fc_touch_pages(run.c, &out[0], out.shape[0] * sizeof(double))
        run.check(status)
    with nogil:
        status = fc_k_distances(run.c, asking, k, <fc_method>chosen, &out[0])
    run.check(status)
    return distances if rows is None else distances[rows]


def count_within(Run run, space, double radius):
    """For each row, how many others lie within the radius."""
    cdef fc_space view
    cdef fc_status status
    view_space(space, &view)
    counts = np.empty(len(space), np.int64)
    cdef int64_t[::1] out = counts
    with nogil:
        status = fc_count_within(run.c, &view, radius, &out[0])
    run.check(status)
    return counts


def is_crowded(Run run, space, const int32_t[::1] rows, double radius, int64_t most):
    """Whether these rows seem to have over `most` of each other within the radius, on average."""
    cdef fc_space view
    cdef fc_rows listed = fc_rows(&view, &rows[0], rows.shape[0])
    cdef uint8_t crowded = 0
    cdef fc_status status
    view_space(space, &view)
    with nogil:
        status = fc_is_crowded(run.c, listed, radius, most, &crowded)
    run.check(status)
    return crowded != 0


def choose_leaders(Run run, space, double radius, const int32_t[::1] order):
    """Which rows lead when all are taken in this order. It holds their graph for a while."""
    cdef int64_t[::1] indptr
    cdef int32_t[::1] indices
    indptr, indices, _ = radius_graph(run, space, space, radius, False)
    leads = np.ones(len(space), np.bool_)
    if not indices.shape[0]:
        return leads
    cdef uint8_t[::1] out = leads.view(np.uint8)
    cdef fc_graph graph = fc_graph(len(space), &indptr[0], &indices[0], NULL)
    cdef fc_status status
    with nogil:
        status = fc_choose_leaders(run.c, &graph, &order[0], &out[0])
    run.check(status)
    return leads


def dbscan(Run run, space, double eps, int64_t min_samples, const double[::1] weights,
           method="auto"):
    """Returns (labels by first core row, is_core, the number of clusters, the method used)."""
    cdef fc_space view
    cdef const double *weighing = NULL
    cdef int chosen = METHODS[method]
    cdef fc_status status
    view_space(space, &view)
    if weights is not None:
        weighing = &weights[0]
    labels, is_core = np.empty(len(space), np.int32), np.empty(len(space), np.bool_)
    cdef int32_t[::1] labels_out = labels
    cdef uint8_t[::1] is_core_out = is_core.view(np.uint8)
    cdef fc_dbscan_result result = fc_dbscan_result(&labels_out[0], &is_core_out[0], 0, FC_SCAN)
    with nogil:
        status = fc_dbscan(run.c, &view, eps, min_samples, weighing, <fc_method>chosen, &result)
    run.check(status)
    used = {number: name for name, number in METHODS.items()}[<int>result.method]
    return labels, is_core, result.n_clusters, used


def dbscan_by_lists(Run run, space, double eps, indices, distances, more=None):
    """Returns (labels, is_core, the number of clusters) by the links in `nearest`'s lists, and in
    `more`: some core rows, and the indptr and indices of their neighbours."""
    cdef fc_space view
    cdef fc_ranked lists = _view_lists(indices, distances)
    cdef int32_t[::1] rows, neighbors
    cdef int64_t[::1] indptr
    cdef const int32_t *searched = NULL
    cdef fc_graph found = fc_graph(0, NULL, NULL, NULL)
    cdef fc_status status
    view_space(space, &view)
    if more is not None:
        rows, indptr, neighbors = more
        searched, found = &rows[0], fc_graph(rows.shape[0], &indptr[0], &neighbors[0], NULL)
    labels, is_core = np.empty(len(space), np.int32), np.empty(len(space), np.bool_)
    cdef int32_t[::1] labels_out = labels
    cdef uint8_t[::1] is_core_out = is_core.view(np.uint8)
    cdef fc_dbscan_result result = fc_dbscan_result(&labels_out[0], &is_core_out[0], 0, FC_LISTS)
    with nogil:
        status = fc_dbscan_by_lists(run.c, &view, eps, lists, searched, &found, &result)
    run.check(status)
    return labels, is_core, result.n_clusters


cdef class KeptCores(Kept):
    """Finds the nearest of one or more core rows within eps, or -1, for queries stored as these."""

    cdef fc_space space
    cdef fc_cores cores

    def __cinit__(self, Run run, queries, cores, double eps, method="auto"):
        cdef int chosen = METHODS[method]
        cdef fc_space asking, stand_in
        cdef fc_status status
        view_space(queries, &asking)
        view_space(cores, &self.space)
        cdef fc_rows likely = fc_likely_queries(&self.space, &asking, &stand_in)
        with nogil:
            status = fc_cores_build(run.c, &self.cores, &self.space, likely, eps, <fc_method>chosen)
        self.take(run, status, cores)

    def nearest(self, Run run, queries):
        cdef fc_space asking
        cdef fc_status status
        view_space(queries, &asking)
        nearest = np.empty(asking.n_rows, np.int32)
        cdef int32_t[::1] out = nearest
        with nogil:
            status = fc_search_cores(run.c, &asking, &self.cores, &out[0])
        run.check(status)
        return nearest


cdef class KeptTargets(Kept):
    """`nearest` with k up to `most`, for any queries that are stored like these."""

    cdef fc_space space
    cdef fc_targets targets

    def __cinit__(self, Run run, queries, space, int64_t most):
        cdef fc_space asking, stand_in
        cdef fc_status status
        view_space(queries, &asking)
        view_space(space, &self.space)
        cdef fc_rows likely = fc_likely_queries(&self.space, &asking, &stand_in)
        with nogil:
            status = fc_targets_for_lists(run.c, &self.targets, &self.space, likely, most)
        self.take(run, status, space)

    def nearest(self, Run run, queries, int64_t k):
        cdef fc_space asking
        cdef fc_status status
        view_space(queries, &asking)
        indices, distances = _empty_lists(run, asking.n_rows, k)
        cdef fc_ranked ranked = _view_lists(indices, distances)
        with nogil:
            status = fc_nearest_targets(run.c, &asking, &self.targets, ranked)
        run.check(status)
        return indices, distances
