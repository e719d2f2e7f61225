"""The bindings for communities."""

from libc.stdint cimport int32_t, int64_t

from fastclust._native.run cimport Run, fc_run, fc_status

import numpy as np


cdef extern from "communities/ranks.h" nogil:
    ctypedef struct fc_ties:
        int64_t n_rows
        int64_t *indptr
        int32_t *others
        float *weights
        double *degrees
    fc_status fc_tie_by_rank(fc_run *run, const int32_t *lists, int64_t n_rows, int64_t k,
                             fc_ties *graph)
    const double FC_LEAST_WEIGHT
    ctypedef struct fc_weights:
        int64_t n_rows
        const int64_t *indptr
        const int32_t *columns
        const float *floats
        const double *doubles
    fc_status fc_tie_by_weight(fc_run *run, const fc_weights *matrix, int64_t least, int32_t *nodes,
                               fc_ties *graph)
    fc_status fc_renumber_ties(fc_run *run, const fc_ties *graph, const int32_t *numbers,
                               fc_ties *fresh)

cdef extern from "communities/halve.h" nogil:
    fc_status fc_halve_ties(fc_run *run, const fc_ties *graph, int32_t *numbers, fc_ties *coarse)

cdef extern from "communities/smooth.h" nogil:
    enum: FC_PLACE
    fc_status fc_smooth(fc_run *run, const fc_ties *graph, int64_t n_steps, float spread,
                        const float *start, float **places)

cdef extern from "communities/moves.h" nogil:
    fc_status fc_settle(fc_run *run, const fc_ties *graph, int64_t k, int64_t max_sweeps,
                        int32_t *labels, double *leak)
    fc_status fc_settle_each(fc_run *run, const fc_ties *graph, int64_t k, int64_t max_sweeps,
                             int64_t count, int32_t *labels, double *tables)
    fc_status fc_weights_between(fc_run *run, const fc_ties *graph, int64_t k,
                                 const int32_t *labels, double *table)

cdef extern from "communities/branches.h" nogil:
    ctypedef struct fc_branch:
        pass
    fc_status fc_weigh_branches(fc_run *run, const fc_ties *graph, const int32_t *leaves,
                                const double *merges, int64_t n_leaves, fc_branch *branches)

cdef extern from "communities/ladder.h" nogil:
    ctypedef struct fc_leaves:
        int64_t n_leaves
        const double *centers
        const double *sizes
        const int32_t *leaves
    ctypedef struct fc_cuts:
        int64_t n_cuts
        const int64_t *counts
        const int32_t *clusters
    fc_status fc_cut_silhouettes(fc_run *run, const float *places, int64_t n_places,
                                 const fc_leaves *leaves, const fc_cuts *cuts, double *scores)


PLACE, LEAST_WEIGHT = FC_PLACE, FC_LEAST_WEIGHT


cdef fc_ties _view_ties(source) except *:
    cdef const int64_t[::1] indptr = source.indptr
    cdef const int32_t[::1] others = source.others
    cdef const float[::1] weights = source.weights
    cdef const double[::1] degrees = source.degrees
    return fc_ties(
        len(degrees),
        <int64_t *>&indptr[0],
        <int32_t *>&others[0],
        <float *>&weights[0],
        <double *>&degrees[0],
    )


def tie_by_rank(Run run, const int32_t[:, ::1] lists):
    """Returns (indptr, others, weights, degrees)."""
    cdef fc_ties graph
    cdef fc_status status
    with nogil:
        status = fc_tie_by_rank(run.c, &lists[0, 0], lists.shape[0], lists.shape[1], &graph)
    run.check(status)
    return _adopt_ties(run, graph)


def tie_by_weight(Run run, matrix, int64_t least):
    """Returns what `tie_by_rank` does, and each row's node."""
    cdef const int64_t[::1] indptr = matrix.indptr
    cdef const int32_t[::1] columns = matrix.indices
    cdef const float[::1] floats
    cdef const double[::1] doubles
    cdef fc_weights view = fc_weights(len(indptr) - 1, &indptr[0], &columns[0], NULL, NULL)
    cdef fc_ties graph
    cdef fc_status status
    if matrix.data.dtype == np.float32:
        floats = matrix.data
        view.floats = &floats[0]
    else:
        doubles = matrix.data
        view.doubles = &doubles[0]
    nodes = np.empty(view.n_rows, np.int32)
    cdef int32_t[::1] out = nodes
    with nogil:
        status = fc_tie_by_weight(run.c, &view, least, &out[0], &graph)
    run.check(status)
    return _adopt_ties(run, graph), nodes


def renumber_ties(Run run, graph, const int32_t[::1] numbers):
    """Returns what `tie_by_rank` does."""
    cdef fc_ties view = _view_ties(graph), fresh
    cdef fc_status status
    with nogil:
        status = fc_renumber_ties(run.c, &view, &numbers[0], &fresh)
    run.check(status)
    return _adopt_ties(run, fresh)


def halve_ties(Run run, graph):
    """Returns what `tie_by_rank` does, and each node's number there."""
    cdef fc_ties view = _view_ties(graph), coarse
    cdef fc_status status
    numbers = np.empty(view.n_rows, np.int32)
    cdef int32_t[::1] out = numbers
    with nogil:
        status = fc_halve_ties(run.c, &view, &out[0], &coarse)
    run.check(status)
    return _adopt_ties(run, coarse), numbers


cdef tuple _adopt_ties(Run run, fc_ties graph):
    cdef int64_t n_ties = graph.indptr[graph.n_rows]
    return (
        run.adopt(graph.indptr, graph.n_rows + 1, np.int64),
        run.adopt(graph.others, n_ties, np.int32),
        run.adopt(graph.weights, n_ties, np.float32),
        run.adopt(graph.degrees, graph.n_rows, np.float64),
    )


def smooth(Run run, graph, const float[:, ::1] start, int64_t n_steps, float spread):
    """The places after at least one step."""
    cdef float *places = NULL
    cdef fc_ties view = _view_ties(graph)
    cdef fc_status status
    with nogil:
        status = fc_smooth(run.c, &view, n_steps, spread, &start[0, 0], &places)
    run.check(status)
    return run.adopt(places, view.n_rows * PLACE, np.float32).reshape(-1, PLACE)


def settle(Run run, graph, int32_t[::1] labels, int64_t k, int64_t max_sweeps):
    """Changes the labels in place, and returns their leak."""
    cdef fc_ties view = _view_ties(graph)
    cdef double leak = 0
    cdef fc_status status
    with nogil:
        status = fc_settle(run.c, &view, k, max_sweeps, &labels[0], &leak)
    run.check(status)
    return leak


def settle_each(Run run, graph, int32_t[:, ::1] labels, int64_t k, int64_t max_sweeps):
    """Changes each line of labels in place, and returns its `weights_between`."""
    cdef fc_ties view = _view_ties(graph)
    cdef fc_status status
    tables = np.zeros((len(labels), k, k))
    cdef double[:, :, ::1] out = tables
    with nogil:
        status = fc_settle_each(
            run.c, &view, k, max_sweeps, labels.shape[0], &labels[0, 0], &out[0, 0, 0]
        )
    run.check(status)
    return tables


def weights_between(Run run, graph, const int32_t[::1] labels, int64_t k):
    cdef fc_ties view = _view_ties(graph)
    cdef fc_status status
    table = np.zeros((k, k))
    cdef double[:, ::1] out = table
    with nogil:
        status = fc_weights_between(run.c, &view, k, &labels[0], &out[0, 0])
    run.check(status)
    return table


def weigh_branches(Run run, graph, const int32_t[::1] leaves, const double[:, ::1] merges):
    """A line for each leaf and then each merge, with the fields of `fc_branch`."""
    cdef fc_ties view = _view_ties(graph)
    cdef int64_t n_merges = merges.shape[0]
    cdef fc_status status
    branches = np.zeros((2 * n_merges + 1, 4))
    cdef double[:, ::1] out = branches
    with nogil:
        status = fc_weigh_branches(run.c, &view, &leaves[0], &merges[0, 0] if n_merges else NULL,
                                   n_merges + 1, <fc_branch *>&out[0, 0])
    run.check(status)
    return branches


def cut_silhouettes(Run run, const float[:, ::1] places, const int32_t[::1] leaves,
                    const double[:, ::1] centers, const double[::1] sizes,
                    const int32_t[:, ::1] clusters, const int64_t[::1] counts):
    """Of some places, with the leaf of each. The other arrays go by leaf, for falling counts."""
    cdef fc_leaves view = fc_leaves(len(sizes), &centers[0, 0], &sizes[0], &leaves[0])
    cdef fc_cuts cuts = fc_cuts(len(counts), &counts[0], &clusters[0, 0])
    cdef fc_status status
    scores = np.empty(len(counts))
    cdef double[::1] out = scores
    with nogil:
        status = fc_cut_silhouettes(run.c, &places[0, 0], places.shape[0], &view, &cuts, &out[0])
    run.check(status)
    return scores
