"""The view of a Space, what its metrics need of the rows, and plain distances."""

from libc.string cimport memset

from fastclust._native.run cimport Run, fc_run, fc_status, view_points, view_sets

import numpy as np


cdef extern from "spaces/copies.h" nogil:
    fc_status fc_count_distinct(fc_run *run, const fc_space *space, int64_t *count)
    fc_status fc_first_copies(fc_run *run, const fc_space *space, int32_t *firsts)

cdef extern from "spaces/directions.h" nogil:
    fc_status fc_row_lengths(fc_run *run, const fc_points *points, double *lengths)
    fc_status fc_sparse_lengths(fc_run *run, const fc_sparse *rows, double *lengths)
    fc_status fc_unit_vectors(fc_run *run, const fc_points *angles, bint in_degrees,
                              double *vectors)

cdef extern from "spaces/matrix.h" nogil:
    fc_status fc_all_distances(fc_run *run, const fc_space *a, const fc_space *b, double *out)


EARTH_RADIUS = fc_metric_named(b"geographic").radius

cdef dict LAYOUTS = {
    "full": FC_FULL, "upper": FC_UPPER, "condensed": FC_CONDENSED, "sparse": FC_SPARSE
}


cdef int view_graph(object source, fc_graph *graph) except -1:
    cdef const int64_t[::1] indptr = source.indptr
    cdef const int32_t[::1] indices = source.indices
    cdef const double[::1] data = source.data
    graph.n_rows = indptr.shape[0] - 1
    graph.indptr = <int64_t *>&indptr[0]
    graph.indices = <int32_t *>&indices[0]
    graph.data = <double *>&data[0]
    return 0


cdef int view_sparse(object source, fc_sparse *rows) except -1:
    cdef const int64_t[::1] indptr = source.indptr
    cdef const int32_t[::1] indices = source.indices
    cdef const float[::1] narrow
    cdef const double[::1] wide
    rows[0] = fc_sparse(len(source), source.n_columns, &indptr[0], &indices[0], NULL, NULL)
    if source.dtype == np.float32:
        narrow = source.data
        rows.narrow = &narrow[0]
    else:
        wide = source.data
        rows.wide = &wide[0]
    return 0


cdef int view_space(object source, fc_space *space) except -1:
    cdef const double[::1] lengths = source.lengths
    cdef const double[::1] ranges = source.ranges
    cdef const int32_t[::1] ids = source.ids
    memset(space, 0, sizeof(fc_space))
    if source.sparse is None:
        space.metric = fc_metric_named(source.metric.encode())
    else:
        space.metric = fc_sparse_metric_named(source.metric.encode())
        view_sparse(source.sparse, &space.sparse)
        space.points.n_rows, space.points.n_columns = source.sparse.shape
    if space.metric == NULL:
        raise ValueError(f"the C core has no metric {source.metric!r}")
    space.n_rows = len(source)
    space.parameter = source.p or 1
    space.layout = <fc_layout><int>LAYOUTS[source.layout]
    space.n_lines = source.n_columns
    if source.values is not None:
        view_points(source.values, &space.points)
    if source.sets is not None:
        view_sets(source.sets, &space.sets)
    if source.graph is not None:
        view_graph(source.graph, &space.graph)
    if lengths is not None:
        space.lengths = &lengths[0]
    if ranges is not None:
        space.ranges = &ranges[0]
    if ids is not None:
        space.ids = &ids[0]
    return 0


def metric_names():
    """The names in the C core's table of metrics."""
    names = []
    while fc_metric_at(len(names)) != NULL:
        names.append(fc_metric_at(len(names)).name.decode("ascii"))
    return tuple(names)


def row_lengths(Run run, values):
    cdef fc_points points
    cdef fc_status status
    view_points(values, &points)
    lengths = np.empty(points.n_rows)
    cdef double[::1] out = lengths
    with nogil:
        status = fc_row_lengths(run.c, &points, &out[0])
    run.check(status)
    return lengths


def sparse_lengths(Run run, source):
    cdef fc_sparse rows
    cdef fc_status status
    view_sparse(source, &rows)
    lengths = np.empty(rows.n_rows)
    cdef double[::1] out = lengths
    with nogil:
        status = fc_sparse_lengths(run.c, &rows, &out[0])
    run.check(status)
    return lengths


def unit_vectors(Run run, angles, bint in_degrees):
    cdef fc_points points
    cdef fc_status status
    view_points(angles, &points)
    vectors = np.empty((points.n_rows, 3))
    cdef double[:, ::1] out = vectors
    with nogil:
        status = fc_unit_vectors(run.c, &points, in_degrees, &out[0, 0])
    run.check(status)
    return vectors


def first_copies(Run run, space):
    """For each row, the first that is equal to it."""
    cdef fc_space view
    cdef fc_status status
    view_space(space, &view)
    firsts = np.empty(view.n_rows, np.int32)
    cdef int32_t[::1] out = firsts
    with nogil:
        status = fc_first_copies(run.c, &view, &out[0])
    run.check(status)
    return firsts


def count_distinct(Run run, space):
    """How many rows differ in their stored values or items. All those of a matrix do."""
    cdef fc_space view
    cdef int64_t count = 0
    cdef fc_status status
    view_space(space, &view)
    with nogil:
        status = fc_count_distinct(run.c, &view, &count)
    run.check(status)
    return count


def distances(Run run, a, b):
    """The matrix of distances from each row of one space to each row of another."""
    cdef fc_space first, second
    cdef const fc_space *other = &first if b is a else &second
    cdef fc_status status
    view_space(a, &first)
    view_space(b, &second)
    run.require(8 * len(a) * len(b))
    matrix = np.empty((len(a), len(b)))
    cdef double[:, ::1] out = matrix
    with nogil:
        status = fc_all_distances(run.c, &first, other, &out[0, 0])
    run.check(status)
    return matrix
